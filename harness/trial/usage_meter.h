/* What one process consumes over the slices of a window, across all its threads. */
#ifndef SB_HARNESS_USAGE_METER_H
#define SB_HARNESS_USAGE_METER_H

#include "workloads/workload.h"

typedef struct {
    pid_t id;
    int64_t voluntary, involuntary;
} sb_thread_usage;

typedef struct {
    pid_t process; /* 0 for this one */
    sb_usage start, used;
    sb_thread_usage *threads; /* as of sb_usage_prepare */
    size_t thread_count;
    bool begun;        /* the first slice has reset the peak of memory */
    bool lost_threads; /* another process's threads ended, and took their switches with them */
} sb_usage_meter;

/* Call `prepare` and `start` before each slice and the other two after it, on a meter that starts
 * out zeroed. They add the slice to `used`. `start` and `stop` are quick; the others read /proc. */
void sb_usage_prepare(sb_usage_meter *meter);
void sb_usage_start(sb_usage_meter *meter);
void sb_usage_stop(sb_usage_meter *meter);
void sb_usage_finish(sb_usage_meter *meter);

/* 0 if it is unknown. `process` is 0 for this one. */
int64_t sb_resident_bytes(pid_t process);

/* Calls `visit` with each thread of `process` (0 for this one). False if they cannot be listed. */
bool sb_each_thread(pid_t process, void (*visit)(void *context, pid_t thread), void *context);

#endif
