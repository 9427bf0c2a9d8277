/* Where the kernel says that threads may run. hwloc is not asked, because it can be deceived. */
#ifndef SB_HARNESS_AFFINITY_H
#define SB_HARNESS_AFFINITY_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { SB_MAX_CPUS = 8192 /* the most that Linux can be built for */ };

typedef struct {
    unsigned long words[SB_MAX_CPUS / (8 * sizeof(unsigned long))];
} sb_affinity;

/* `thread` is 0 for the caller. Both return false on failure. */
bool sb_affinity_read(pid_t thread, sb_affinity *affinity);
bool sb_affinity_restore(const sb_affinity *affinity);

/* Confines the calling thread to `cpus`, and reads that back. Returns NULL, or why it failed. */
const char *sb_affinity_bind(const int *cpus, unsigned count);

/* Starts a thread that is confined to `cpu` and takes no signal. False on failure. */
bool sb_thread_start_on(pthread_t *thread, int cpu, void *(*body)(void *), void *argument);

/* Several threads may add to one `total` at once. */
void sb_affinity_add(sb_affinity *total, const sb_affinity *more);

/* Ascending, such as "0,2,4". Ends in "..." if that does not fit. */
void sb_affinity_format(const sb_affinity *affinity, char *text, size_t size);

#endif
