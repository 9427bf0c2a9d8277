/*
 * The questions that a sequential study asks of its data: each expect and require line in each
 * cell, which arm to choose, and how our arms stand against peers. The report gives the verdicts.
 * Here only one thing matters: whether more blocks are needed.
 */
#ifndef SB_HARNESS_QUESTIONS_H
#define SB_HARNESS_QUESTIONS_H

#include "harness/study/estimate.h"
#include "harness/study/schedule.h"

typedef struct {
    sb_cell *cell;
    sb_cell *other_cell;   /* for a `gains` line; otherwise the same */
    size_t arm, other_arm; /* the same for a bound */
    sb_estimate estimate;
    double threshold, margin; /* on the estimate's scale */
    double importance;        /* its claim on the budget, relative to others */
} sb_question;

typedef SB_LIST(sb_question) sb_questions;

/* Those that have data. One that needs an arm or a counter which this machine lacks has none. */
sb_questions sb_questions_of(const sb_schedule *schedule);

#endif
