/* Runs a plan round by round, and records each trial as it ends. */
#ifndef SB_HARNESS_STUDY_H
#define SB_HARNESS_STUDY_H

#include "harness/machine/machine.h"
#include "harness/study/schedule.h"
#include "harness/study/shard.h"
#include "harness/trial/trial.h"

typedef enum {
    SB_STUDY_RUNNING,
    SB_STUDY_COMPLETE,
    SB_STUDY_SHORTENED, /* by the budget, after a whole round */
    SB_STUDY_INTERRUPTED,
    SB_STUDY_FAILED /* a file could not be written, or no process started */
} sb_study_state;

typedef struct {
    /* Set by the command. */
    sb_experiments experiments;
    sb_schedule schedule;
    const sb_profile *profile;
    const sb_topology *topology;
    sb_events events;
    sb_strings counters; /* the events' columns: the usual ones, then those asked for */
    int64_t timeout_ns;  /* 0: the profile's, beyond what each trial is known to need */
    int64_t budget_ns;   /* 0: none */
    const char *folder;  /* NULL: none */
    sb_shard shard;
    bool csv_to_stdout;
    void (*observe)(void *observer, const sb_turn *turn, const sb_trial_row *row); /* optional */
    void *observer;

    /* Set when the folder is claimed. A sitting is one process's share of a study. */
    int claim;    /* resume.txt, open and locked */
    bool resumed; /* an earlier sitting has set `started`, the calibration and `by_status` */
    size_t earlier_trials;
    unsigned earlier_rounds; /* the last one that has a row */

    /* Set while it runs. */
    sb_study_state state;
    char started[sizeof "2000-01-01T00:00:00Z"];
    sb_machine machine; /* only with a folder */
    double work_steps_per_ns;
    unsigned rounds_done;
    size_t by_status[SB_STATUS_WRONG + 1];
    int signal; /* that interrupted it */
} sb_study;

/* `folder` has been claimed. Sets `state`, and says on standard error what went wrong. */
void sb_study_run(sb_study *study);

/* Trials that crashed, timed out or were wrong. */
size_t sb_study_failures(const sb_study *study);

#endif
