/*
 * The blocks outside the rounds: they go to imprecise cells, one at a time.
 *
 * The headline experiments together get twice the time of the rest. Within each of these two groups
 * the experiment that has had the least time comes next, so what one cannot use goes to the others.
 *
 * A cell that awaits siblings is in no round, because the host of a virtual machine decides when
 * two CPUs are siblings. Every trial is probed anyway, and the cell runs once a probe has seen
 * them.
 */
#ifndef SB_HARNESS_REPEATS_H
#define SB_HARNESS_REPEATS_H

#include "harness/study/runner.h"

typedef enum { SB_ANY_CELL, SB_AWAITING_SIBLINGS, SB_NOT_AWAITING_SIBLINGS } sb_cell_choice;

/* The imprecise cell whose turn it is, among those whose block fits in `left_ns`; or NULL. */
sb_cell *sb_next_cell(const sb_schedule *schedule, sb_cell_choice choice, double left_ns);

/* Each returns SB_STUDY_RUNNING, or why the study must end. */

/* Between two blocks: uses siblings if they have turned up. */
sb_study_state sb_use_siblings(sb_runner *runner);

/* After the rounds: repeats cells until all are precise, or the budget is spent. */
sb_study_state sb_repeat_until_precise(sb_runner *runner);

/* Last: gives a cell that had too few chances the rows that say so. */
sb_study_state sb_give_up_on_siblings(sb_runner *runner);

#endif
