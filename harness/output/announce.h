/* What a study says on standard error as it starts, when a trial fails, and as it ends. */
#ifndef SB_HARNESS_ANNOUNCE_H
#define SB_HARNESS_ANNOUNCE_H

#include "harness/output/progress.h"
#include "harness/study/study.h"

/* `last` is the last round that is expected to run. */
void sb_announce_plan(const sb_study *study, unsigned last);

/* Silent after a study's first few. */
void sb_announce_failure(const sb_study *study, sb_progress *progress, const sb_turn *turn,
                         const sb_trial_row *row);

/* `done` and `elapsed_ns` are of this sitting. `error` is shown if the study has failed. */
void sb_announce_end(const sb_study *study, size_t done, int64_t elapsed_ns, const sb_error *error);

#endif
