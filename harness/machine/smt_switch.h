/*
 * The kernel's switch for SMT, which takes every core's second hardware thread offline.
 *
 * From sb_smt_take_over to sb_smt_restore, SMT is on unless sb_smt_set has switched it off. A
 * restorer process restores the setting if this one dies first, by any signal.
 */
#ifndef SB_HARNESS_SMT_SWITCH_H
#define SB_HARNESS_SMT_SWITCH_H

#include "harness/base/text.h"

/* True if it is off and could be switched on. Neither of these two needs root. */
bool sb_smt_is_off(void);
/* While it is off, a guess from how many CPUs are offline: the kernel hides whose they are. */
unsigned sb_smt_threads_per_core(void);

/* Refuses, with nothing changed, where the setting could not be both switched and put back. */
bool sb_smt_take_over(sb_error *error);

/* Returns 0 or -errno, and says on standard error what went wrong. */
int sb_smt_set(bool on);

/* Does nothing unless this process has taken over; also runs at exit. False, with a message on
 * standard error, if the kernel refused. */
bool sb_smt_restore(void);

bool sb_cpu_is_offline(int cpu);

#endif
