/* Which events really count: one can open, and then stay 0 or count something else. */
#ifndef SB_HARNESS_COUNTER_CHECK_H
#define SB_HARNESS_COUNTER_CHECK_H

#include "harness/machine/counters.h"

/* Tries the events on work that misses caches and branches, and on a loop of known length. */
sb_counts sb_counters_check(const sb_events *events);

/* Counts the cycles of the chain that estimates the clock, and divides them by the cycles that the
 * estimate takes it to have. NAN if the event does not count. */
double sb_counters_check_clock(const sb_event *cycles);

#endif
