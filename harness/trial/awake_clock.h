/* A clock that stands still while the user has the harness suspended with Ctrl-Z. Budgets, costs
 * and timeouts are kept by it, so that a study goes on after `fg` as if nothing had happened. */
#ifndef SB_HARNESS_AWAKE_CLOCK_H
#define SB_HARNESS_AWAKE_CLOCK_H

#include <stdint.h>

/* Installs a handler for SIGTSTP, in a program with one thread. Until then it is sb_now's clock. */
void sb_awake_clock_start(void);

/* In nanoseconds. */
int64_t sb_awake_now(void);

#endif
