/* The core's clock rate without a hardware counter, from loops whose cost in cycles is known. */
#ifndef SB_HARNESS_CORE_CLOCK_H
#define SB_HARNESS_CORE_CLOCK_H

#include <stdint.h>

enum { SB_ADDS_A_LAP = 64 };

/* Each addition needs the result of the one before, so each takes one cycle. */
void sb_add_in_chain(uint64_t laps);

/* Eight such chains side by side. They fill the core's adders, so a sibling slows them, on
 * some CPUs even one that only pauses. */
void sb_add_in_parallel(uint64_t laps);

/* Eight chains of multiplications, as many a lap. They fill the multiplier but need little else of
 * the core, so only a sibling that multiplies too slows them. */
void sb_multiply_in_parallel(uint64_t laps);

/* Cycles a nanosecond of the core that runs the caller. Takes about 20 microseconds. */
double sb_core_clock_ghz(void);

#endif
