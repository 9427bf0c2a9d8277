/* A trial's lines in the side files, as docs/run-folder.md describes them. */
#ifndef SB_WORKLOADS_SIDE_FILE_H
#define SB_WORKLOADS_SIDE_FILE_H

#include "workloads/workload.h"

#include <stdio.h>

/* Folds what `write_rows` writes, lines of fields between commas and without ';', into this trial's
 * line in the side file of that kind. Once a trial and kind. Does nothing without a run folder. */
sb_outcome sb_side_file_write(sb_trial *trial, const char *kind,
                              void (*write_rows)(FILE *file, const void *data), const void *data);

#endif
