/* The files of a run folder. Creating study.json is what makes a folder one study's own. */
#ifndef SB_HARNESS_RUN_FOLDER_H
#define SB_HARNESS_RUN_FOLDER_H

#include "harness/study.h"

#include <stdio.h>

/* results/ and the time in UTC, made unique. */
const char *sb_folder_default(void);

/* Creates the folder, with its parents. Refuses one that cannot be written, that holds a run, or
 * that holds a file which this study would replace. */
bool sb_folder_claim(const char *folder, sb_experiments experiments, sb_error *error);

bool sb_folder_open_csv(const char *folder, const char *experiment, int *descriptor,
                        sb_error *error);

/* Each replaces its file whole, or leaves it as it was. */
bool sb_folder_write_study(const sb_study *study, sb_error *error);
bool sb_folder_write_machine(const sb_study *study, sb_error *error);

/* The text of study.json. */
void sb_study_write(FILE *out, const sb_study *study);

#endif
