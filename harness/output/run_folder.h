/* The files of a run folder. A lock on resume.txt makes a folder one process's own, and study.json,
 * which is written before any trial starts, makes it a run. */
#ifndef SB_HARNESS_RUN_FOLDER_H
#define SB_HARNESS_RUN_FOLDER_H

#include "harness/output/run.h"

#include <stdio.h>

/* results/ and the time in UTC, made unique. */
const char *sb_folder_default(void);

/* Creates the folder, with its parents, and holds it until the program ends. Refuses one that
 * cannot be written, is in use, or holds a file which this study would replace. One that holds a
 * run sets `resumed` if that is allowed, and is otherwise refused too. */
bool sb_folder_claim(sb_run *run, bool may_resume, sb_error *error);

bool sb_folder_write_identity(const sb_run *run, const char *text, sb_error *error);
const char *sb_folder_read_identity(const sb_run *run);

/* For appending. */
bool sb_folder_open_csv(const char *folder, const char *experiment, int *descriptor,
                        sb_error *error);

/* Keeps a copy of each experiment's file in experiments/. */
bool sb_folder_write_sources(const sb_run *run, sb_error *error);

/* Each replaces its file whole, or leaves it as it was. */
bool sb_folder_write_study(const sb_run *run, sb_error *error);
bool sb_folder_write_machine(const sb_run *run, sb_error *error);

/* The text of study.json. */
void sb_study_write(FILE *out, const sb_run *run);

#endif
