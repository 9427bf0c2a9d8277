/* Simulated work: a chain of dependent multiplications, the same in every arm and language. */
#ifndef SB_WORKLOADS_WORK_H
#define SB_WORKLOADS_WORK_H

#include "workloads/workload.h"

#include <math.h>

/* The shift keeps a compiler from folding several steps into one. */
static inline uint64_t sb_work(uint64_t value, uint64_t steps) {
    for (; steps > 0; steps--)
        value = (value ^ (value >> 29)) * 0xbf58476d1ce4e5b9U + 1;
    return value;
}

/* For a result that nothing else uses. */
static inline void sb_work_keep(uint64_t value) {
    __asm__ volatile("" : : "r"(value) : "memory");
}

static inline uint64_t sb_work_steps(const sb_trial *trial, int64_t nanoseconds) {
    return (uint64_t)llround((double)nanoseconds * trial->work_steps_per_ns);
}

/* Steps a nanosecond on this machine. Takes a few tens of milliseconds. */
double sb_work_calibrate(void);

#endif
