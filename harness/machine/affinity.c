#include "harness/machine/affinity.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { WORD_BITS = 8 * sizeof(unsigned long) };

bool sb_affinity_read(pid_t thread, sb_affinity *affinity) {
    return sched_getaffinity(thread, sizeof *affinity, (cpu_set_t *)affinity) == 0;
}

bool sb_affinity_restore(const sb_affinity *affinity) {
    return sched_setaffinity(0, sizeof *affinity, (const cpu_set_t *)affinity) == 0;
}

const char *sb_affinity_bind(const int *cpus, unsigned count) {
    sb_affinity wanted = {0}, actual;
    for (unsigned i = 0; i < count; i++)
        if (cpus[i] < SB_MAX_CPUS)
            wanted.words[cpus[i] / WORD_BITS] |= 1UL << cpus[i] % WORD_BITS;
    if (!sb_affinity_restore(&wanted) || !sb_affinity_read(0, &actual))
        return strerror(errno);
    return memcmp(&actual, &wanted, sizeof wanted) ? "the kernel reports another affinity" : NULL;
}

bool sb_thread_start_on(pthread_t *thread, int cpu, void *(*body)(void *), void *argument) {
    pthread_attr_t attributes;
    if (cpu < 0 || cpu >= SB_MAX_CPUS || pthread_attr_init(&attributes) != 0)
        return false;
    sb_affinity only = {0};
    only.words[cpu / WORD_BITS] = 1UL << cpu % WORD_BITS;
    sigset_t all;
    sigfillset(&all);
    bool started = pthread_attr_setaffinity_np(&attributes, sizeof only, (cpu_set_t *)&only) == 0 &&
                   pthread_attr_setsigmask_np(&attributes, &all) == 0 &&
                   pthread_create(thread, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

void sb_affinity_add(sb_affinity *total, const sb_affinity *more) {
    /* Relaxed: the total is read only after the process that adds to it has been reaped. */
    for (size_t i = 0; i < SB_MAX_CPUS / WORD_BITS; i++)
        if (more->words[i])
            __atomic_fetch_or(&total->words[i], more->words[i], __ATOMIC_RELAXED);
}

void sb_affinity_format(const sb_affinity *affinity, char *text, size_t size) {
    size_t used = 0;
    text[0] = '\0';
    for (int cpu = 0; cpu < SB_MAX_CPUS; cpu++) {
        if (!(affinity->words[cpu / WORD_BITS] >> cpu % WORD_BITS & 1))
            continue;
        if (size - used < sizeof ",8191,...") {
            snprintf(text + used, size - used, ",...");
            return;
        }
        used += (size_t)snprintf(text + used, size - used, "%s%d", used ? "," : "", cpu);
    }
}
