/* The CPU's constant-rate counter: a cheaper clock, for timing every operation. Not cycles. */
#ifndef SB_WORKLOADS_TICKS_H
#define SB_WORKLOADS_TICKS_H

#include <stdint.h>

/* The barrier keeps the read from overtaking the work before it, which would count as waiting. */
static inline int64_t sb_ticks(void) {
#if defined(__x86_64__)
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
    return (int64_t)((uint64_t)high << 32 | low);
#else
    int64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
#endif
}

/* One moment by both clocks: sb_ticks() and sb_now(). */
typedef struct {
    int64_t ticks, nanoseconds;
} sb_instant;

sb_instant sb_instant_now(void);

double sb_ns_per_tick_between(sb_instant start, sb_instant end);

/* Nanoseconds a tick, measured against sb_now() in about a millisecond. */
double sb_ticks_calibrate(void);

#endif
