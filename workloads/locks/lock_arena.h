/* What the threads of the workload `lock` share. */
#ifndef SB_WORKLOADS_LOCK_ARENA_H
#define SB_WORKLOADS_LOCK_ARENA_H

#include "locks/classic/table.h"
#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"

/* A lock, and on another cache line the count that it protects. */
typedef struct {
    _Alignas(SB_LINE_PAIR) unsigned char lock[SB_PLUGIN_LOCK_SIZE];
    /* Read as a critical section starts and written as it ends, so any overlap loses an update. */
    uint64_t count;
    int64_t released_at; /* in ticks; only a trace uses it */
} sb_locked_count;

typedef struct {
    sb_lock_type type;
    uint64_t cs_steps, think_steps;
    struct sb_lock_trace *trace; /* NULL without trace=on */
    /* For lock_service.h. */
    double mean_gap_ns; /* between the arrivals of one thread; 0 in a closed loop */
    int lengths;
    uint64_t seed;
    _Atomic uint64_t unserved;

    size_t lock_count;
    sb_locked_count locks[];
} sb_lock_arena;

/* The critical section. `value` chains it to the work before and after it. */
static inline uint64_t sb_lock_section(sb_locked_count *held, uint64_t value, uint64_t steps) {
    uint64_t count = held->count;
    value = sb_work(value ^ count, steps);
    sb_work_keep(value);
    held->count = count + 1;
    return value;
}

#endif
