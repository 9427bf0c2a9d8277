/* The CPU's constant-rate counter: a cheaper clock, for timing every operation. Not cycles. */
#ifndef SB_WORKLOADS_TICKS_H
#define SB_WORKLOADS_TICKS_H

#include <stealbench/base.h>

/* Whether the kernel vouches that the counter is steady and agrees between CPUs. Otherwise a tick
 * is a nanosecond of sb_now(). It is set before `main`. */
extern bool sb_ticks_use_counter;

/* `root` goes before /sys, and is empty for this machine. */
bool sb_kernel_trusts_counter(const char *root);

/* The barrier keeps the read from overtaking the work before it, which would count as waiting. */
static inline int64_t sb_ticks(void) {
    if (__builtin_expect(!sb_ticks_use_counter, false))
        return sb_now();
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
