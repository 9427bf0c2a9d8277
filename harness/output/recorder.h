/* Writes a study's rows: to each experiment's CSV file, to standard output, or to both. */
#ifndef SB_HARNESS_RECORDER_H
#define SB_HARNESS_RECORDER_H

#include "harness/output/columns.h"
#include "harness/output/progress.h"
#include "harness/output/run.h"

/* All zeroes is a closed one. */
typedef struct {
    const sb_run *run;
    sb_progress *progress; /* is erased before a row goes to a terminal */
    sb_columns *columns;   /* by experiment */
    SB_LIST(int) files;    /* the same; empty without a folder */
    sb_csv record;
} sb_recorder;

/* Writes each header that is not there yet. Close it even after a failure. */
bool sb_recorder_open(sb_recorder *recorder, const sb_run *run, sb_progress *progress,
                      sb_error *error);
bool sb_recorder_add(sb_recorder *recorder, const sb_planned_trial *trial, const sb_trial_row *row,
                     sb_error *error);
bool sb_recorder_close(sb_recorder *recorder, sb_error *error);

#endif
