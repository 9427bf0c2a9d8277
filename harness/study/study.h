/* Runs a plan, and records each trial as it ends. First come the rounds, in which every cell gets
 * one block. Then the time that is left goes to the cells whose figures are imprecise. */
#ifndef SB_HARNESS_STUDY_H
#define SB_HARNESS_STUDY_H

#include "harness/output/run.h"
#include "harness/study/schedule.h"

typedef struct {
    sb_run run;
    sb_schedule schedule;
    sb_events events;
    int64_t timeout_ns;    /* 0: the profile's, beyond what each trial is known to need */
    int64_t budget_ns;     /* 0: none */
    bool waits_out_budget; /* for siblings, once nothing else is left; or else only briefly */
    bool peers_are_extras; /* a peer that fails is left out, and does not fail the study */
    sb_probe (*probe)(const int cpus[2]);
    /* Optional: sees each row that is recorded. */
    void (*observe)(void *observer, const sb_planned_trial *trial, const sb_trial_row *row);
    void *observer;

    unsigned earlier_rounds; /* the last round that has a row from before a resume */
    int signal;              /* that interrupted it */
} sb_study;

/* Marks the cells that await siblings. Call it once the schedule is made. */
void sb_study_find_hidden_siblings(sb_study *study);

/* Counts a trial's row. */
void sb_study_count(sb_study *study, sb_cell *cell, size_t arm, sb_status status);

/* The folder has been claimed. Sets the state, and says on standard error what went wrong. */
void sb_study_run(sb_study *study);

/* For --dry-run: the plan, and how long it should take. */
void sb_dry_run_print(sb_study *study);

#endif
