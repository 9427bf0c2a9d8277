/*
 * The blocks outside the rounds: they go to imprecise cells, one at a time.
 *
 * The headline experiments together get twice the time of the rest. Within each of these two groups
 * the experiment that has had the least time comes next, so what one cannot use goes to the others.
 *
 * A cell that awaits siblings is in no round, because the host of a virtual machine decides when
 * two CPUs are siblings. Every trial is probed anyway, and such cells go first once a probe has
 * seen siblings. Those may not come again, so the arms that do not need them wait until they are
 * gone.
 */
#ifndef SB_HARNESS_REPEATS_H
#define SB_HARNESS_REPEATS_H

#include "harness/study/runner.h"

/* Among the imprecise cells that await siblings, or among the others: the one that is due, or
 * NULL. Its block must fit in `left_ns`, and its experiment be within its share of `budget_ns`. */
sb_cell *sb_next_cell(const sb_schedule *schedule, bool awaits_siblings, double left_ns,
                      double budget_ns);

/* Each returns SB_STUDY_RUNNING, or why the study must end. */

/* Between two blocks: uses siblings if they have turned up. */
sb_study_state sb_use_siblings(sb_runner *runner);

/* After the rounds: repeats cells until all are precise, or the budget is spent. */
sb_study_state sb_repeat_until_precise(sb_runner *runner);

#endif
