/* Runs one block of a study, and records its rows. */
#ifndef SB_HARNESS_RUNNER_H
#define SB_HARNESS_RUNNER_H

#include "harness/machine/pair_search.h"
#include "harness/output/recorder.h"
#include "harness/study/study.h"

#include <signal.h>

typedef struct {
    sb_study *study;
    const volatile sig_atomic_t *caught_signal;
    sb_recorder recorder;
    sb_progress progress;
    size_t done; /* trials that this process has recorded */
    int64_t simulation_left_ns;
    sb_pair_search search;
    int64_t sibling_wait_ns; /* of the next block's part SB_ON_SIBLINGS, if they slip away */
    sb_error error;
} sb_runner;

typedef enum { SB_WHOLE_BLOCK, SB_ON_SIBLINGS, SB_OFF_SIBLINGS } sb_block_part;

/* Leaves out the trials that were done before a resume. Returns SB_STUDY_RUNNING, or why the study
 * must end. */
sb_study_state sb_runner_run_block(sb_runner *runner, sb_cell *cell, unsigned rep,
                                   sb_block_part part);

void sb_runner_show_progress(sb_runner *runner, double left_ns, const sb_cell *next);

/* Negative once it is spent, and INT64_MAX without a budget. */
int64_t sb_runner_budget_left_ns(const sb_runner *runner);

#endif
