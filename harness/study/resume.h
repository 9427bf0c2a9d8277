/*
 * Going on with a study that stopped. The rows on disk are the only record of what is done: a trial
 * is finished once its row has its line end. Its side-file lines are written before that, so
 * whatever no row accounts for stands at the end of a file, and is cut off.
 */
#ifndef SB_HARNESS_RESUME_H
#define SB_HARNESS_RESUME_H

#include "harness/study/study.h"

/* For a claimed folder that holds a run. Marks and counts the finished trials. A refusal leaves the
 * folder as it was. */
bool sb_resume(sb_study *study, bool seed_given, sb_error *error);

/* Whether an earlier sitting finished this trial. */
bool sb_turn_is_done(const sb_turn *turn);

/* Whether an earlier sitting finished any trial of its block. */
bool sb_turn_block_is_begun(const sb_turn *turn);

#endif
