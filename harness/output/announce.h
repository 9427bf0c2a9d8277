/* What a study says on standard error as it starts, when a trial fails, and as it ends. */
#ifndef SB_HARNESS_ANNOUNCE_H
#define SB_HARNESS_ANNOUNCE_H

#include "harness/output/progress.h"
#include "harness/output/run.h"

/* Points out arms that are the same configuration. */
void sb_announce_twins(const sb_run *run);

/* The first three describe the rounds that every cell is expected to get. `follow_up_ns` is the
 * budget if open questions get more, 0 if they get more without a limit, and -1 if not. */
void sb_announce_plan(const sb_run *run, size_t trials, unsigned rounds, double cost_ns,
                      int64_t follow_up_ns);

/* Silent after a study's first few. */
void sb_announce_failure(const sb_run *run, sb_progress *progress, const sb_planned_trial *trial,
                         const sb_trial_row *row);

void sb_announce_shortened(const sb_run *run, unsigned planned_rounds, int64_t budget_ns);

/* `open` of the `tests` are still in doubt. */
void sb_announce_follow_up(size_t open, size_t tests, bool budget_spent);

/* `done` and `elapsed_ns` are this process's. `error` is shown if the study has failed. */
void sb_announce_end(const sb_run *run, size_t done, int64_t elapsed_ns, const sb_error *error);

#endif
