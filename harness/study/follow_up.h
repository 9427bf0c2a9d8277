/*
 * Spends the time that the rounds left on the questions that are still open.
 *
 * It works in waves. A wave picks open questions, those first that promise most for their cost, and
 * takes their cells to the next look. The blocks of a wave's cells are interleaved, so that one
 * cell's blocks do not all meet the same passing state of the machine. Data can stop a cell only at
 * its looks, which is what keeps the error rate. The budget may stop it anywhere, but that takes
 * the place of its later looks.
 */
#ifndef SB_HARNESS_FOLLOW_UP_H
#define SB_HARNESS_FOLLOW_UP_H

#include "harness/study/runner.h"

/* Returns the state in which the study ends. */
sb_study_state sb_follow_up(sb_runner *runner);

#endif
