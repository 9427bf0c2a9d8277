/* What is recorded about a study, beside its rows. */
#ifndef SB_HARNESS_RUN_H
#define SB_HARNESS_RUN_H

#include "harness/machine/machine.h"
#include "harness/plan/plan.h"
#include "harness/trial/trial.h"

/* Of the run folder: see docs/run-folder.md. */
enum { SB_FORMAT = 3 };

typedef enum {
    SB_STUDY_RUNNING,
    SB_STUDY_COMPLETE,
    SB_STUDY_SHORTENED, /* the budget ended it before every cell had the blocks that all get */
    SB_STUDY_INTERRUPTED,
    SB_STUDY_FAILED /* a file could not be written, or no process started */
} sb_study_state;

typedef struct {
    /* Set by the command. */
    sb_experiments experiments;
    const sb_profile *profile;
    const sb_topology *topology;
    sb_strings counters; /* the events' columns: the usual ones, then those asked for */
    sb_strings command;  /* the words that repeat it, from inside its folder */
    uint64_t seed;
    unsigned shard_index, shard_count; /* the index is from 1; both are 0 for a whole study */
    const char *folder;                /* NULL: none */
    bool csv_to_stdout;

    /* Set when the folder is claimed. */
    int claim;    /* resume.txt, open and locked */
    bool resumed; /* an earlier process has set `started`, the calibration and `by_status` */
    size_t earlier_trials;

    /* Set while it runs. */
    sb_study_state state;
    char started[sizeof "2000-01-01T00:00:00Z"];
    sb_machine machine; /* only with a folder */
    double work_steps_per_ns;
    unsigned rounds_done;
    size_t by_status[SB_STATUS_COUNT];
    size_t excused; /* failures of peers that the study does not need */
} sb_run;

/* Trials that crashed, timed out or were wrong, unless they are excused. */
static inline size_t sb_run_failures(const sb_run *run) {
    return run->by_status[SB_STATUS_TIMEOUT] + run->by_status[SB_STATUS_CRASHED] +
           run->by_status[SB_STATUS_WRONG] - run->excused;
}

#endif
