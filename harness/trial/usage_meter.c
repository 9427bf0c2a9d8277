#include "harness/trial/usage_meter.h"

#include "workloads/measure/kernel_file.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { PATH_SIZE = 64 };

static const char *proc_path(char *path, pid_t process, const char *name) {
    if (process)
        snprintf(path, PATH_SIZE, "/proc/%d/%s", process, name);
    else
        snprintf(path, PATH_SIZE, "/proc/self/%s", name);
    return path;
}

bool sb_each_thread(pid_t process, void (*visit)(void *context, pid_t thread), void *context) {
    char path[PATH_SIZE];
    DIR *threads = opendir(proc_path(path, process, "task"));
    if (!threads)
        return false;
    for (const struct dirent *entry; (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            visit(context, (pid_t)strtol(entry->d_name, NULL, 10));
    closedir(threads);
    return true;
}

/* -1 if it is missing. */
static int64_t status_field(pid_t thread, const char *field) {
    char path[PATH_SIZE];
    return sb_kernel_number(field, "%s", proc_path(path, thread, "status"));
}

int64_t sb_resident_bytes(pid_t process) {
    int64_t kib = status_field(process, "VmRSS:");
    return kib < 0 ? 0 : kib * 1024;
}

static sb_thread_usage read_switches(pid_t thread) {
    return (sb_thread_usage){thread, status_field(thread, "voluntary_ctxt_switches:"),
                             status_field(thread, "nonvoluntary_ctxt_switches:")};
}

static void remember_thread(void *context, pid_t thread) {
    sb_usage_meter *meter = context;
    sb_thread_usage *grown = reallocarray(meter->threads, meter->thread_count + 1, sizeof *grown);
    if (!grown)
        abort(); /* the row says `crashed`, which is better than a wrong figure */
    meter->threads = grown;
    grown[meter->thread_count++] =
        meter->process ? read_switches(thread) : (sb_thread_usage){.id = thread};
}

static bool reset_peak_memory(pid_t process) {
    char path[PATH_SIZE];
    int fd = open(proc_path(path, process, "clear_refs"), O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool done = write(fd, "5", 1) == 1;
    close(fd);
    return done;
}

void sb_usage_prepare(sb_usage_meter *meter) {
    meter->thread_count = 0;
    sb_each_thread(meter->process, remember_thread, meter);
    if (!meter->begun && !reset_peak_memory(meter->process))
        meter->used.max_rss_kb = -1;
    meter->begun = true;
}

/* The kernel adds a running thread's time to its process's only at a tick, or when that thread's
 * own clock is read. This is the id that pthread_getcpuclockid would give. */
static void settle_cpu_time(pid_t thread) {
    enum { THREAD_SCHEDULER_CLOCK = 6 };
    struct timespec ignored;
    clock_gettime((clockid_t)(~(unsigned)thread << 3 | THREAD_SCHEDULER_CLOCK), &ignored);
}

static sb_usage read_totals(const sb_usage_meter *meter) {
    sb_usage totals = {.cpu_ns = -1};
    struct rusage own;
    if (!meter->process && getrusage(RUSAGE_SELF, &own) == 0) {
        totals.voluntary = own.ru_nvcsw;
        totals.involuntary = own.ru_nivcsw;
        for (size_t i = 0; i < meter->thread_count; i++)
            settle_cpu_time(meter->threads[i].id);
    }
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(meter->process, &clock) == 0 && clock_gettime(clock, &time) == 0)
        totals.cpu_ns = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
    return totals;
}

void sb_usage_start(sb_usage_meter *meter) {
    meter->start = read_totals(meter);
}

void sb_usage_stop(sb_usage_meter *meter) {
    sb_usage now = read_totals(meter), *used = &meter->used;
    bool lost = now.cpu_ns < 0 || meter->start.cpu_ns < 0 || used->cpu_ns < 0;
    used->cpu_ns = lost ? -1 : used->cpu_ns + now.cpu_ns - meter->start.cpu_ns;
    used->voluntary += now.voluntary - meter->start.voluntary;
    used->involuntary += now.involuntary - meter->start.involuntary;
}

/* getrusage knows nothing of a child that still runs, so its switches are summed by thread. */
static void add_switches(void *context, pid_t thread) {
    sb_usage_meter *meter = context;
    sb_thread_usage now = read_switches(thread), before = {0};
    if (now.voluntary < 0 || now.involuntary < 0)
        return;
    for (size_t i = 0; i < meter->thread_count; i++)
        if (meter->threads[i].id == thread) {
            before = meter->threads[i];
            meter->threads[i] = meter->threads[--meter->thread_count];
            break;
        }
    meter->used.voluntary += now.voluntary - before.voluntary;
    meter->used.involuntary += now.involuntary - before.involuntary;
}

void sb_usage_finish(sb_usage_meter *meter) {
    if (meter->process) {
        if (!sb_each_thread(meter->process, add_switches, meter))
            meter->used.voluntary = meter->used.involuntary = -1;
        meter->lost_threads |= meter->thread_count > 0;
    }
    if (meter->used.max_rss_kb >= 0)
        meter->used.max_rss_kb = status_field(meter->process, "VmHWM:");
    free(meter->threads);
    meter->threads = NULL;
}
