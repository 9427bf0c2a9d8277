/* What a study says on standard error as it starts, when a trial fails, and as it ends. */
#ifndef SB_HARNESS_ANNOUNCE_H
#define SB_HARNESS_ANNOUNCE_H

#include "harness/output/progress.h"
#include "harness/output/run.h"

/* Points out arms that are the same configuration. */
void sb_announce_twins(const sb_run *run);

/* The plan of a study with a fixed number of rounds, and of one without. A budget of 0 is none. */
void sb_announce_rounds(const sb_run *run, size_t trials, unsigned rounds, double cost_ns);
void sb_announce_until_precise(const sb_run *run, size_t cells, int64_t budget_ns);

/* Silent after a study's first few. */
void sb_announce_failure(const sb_run *run, sb_progress *progress, const sb_planned_trial *trial,
                         const sb_trial_row *row);

void sb_announce_shortened(const sb_run *run, unsigned planned_rounds, int64_t budget_ns);

/* `done` and `elapsed_ns` are this process's. `error` is shown if the study has failed. */
void sb_announce_end(const sb_run *run, size_t done, int64_t elapsed_ns, const sb_error *error);

#endif
