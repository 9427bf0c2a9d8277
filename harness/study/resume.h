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

/* Whether this trial of the cell was finished before the resume. */
bool sb_trial_was_done(const sb_cell *cell, const sb_planned_trial *trial);

/* Whether any trial of a block was. */
bool sb_block_was_begun(const sb_cell *cell, unsigned rep);

#endif
