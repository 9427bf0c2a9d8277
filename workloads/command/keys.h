/* The keys of the workload `command`, and what can be said of their values before a trial. */
#ifndef SB_WORKLOADS_COMMAND_KEYS_H
#define SB_WORKLOADS_COMMAND_KEYS_H

#include "workloads/command/interposer.h"
#include "workloads/command/words.h"

/* A row's note, if the variable OMP_DISPLAY_ENV has made an OpenMP runtime announce itself. */
#define SB_OPENMP_NOTE "the program uses OpenMP"

extern const sb_param *const sb_command_params[];

/* The words of a key that holds a command, or the variables of `env`. They last until the next call
 * for the same key. */
const sb_words *sb_command_words(const sb_trial *trial, const char *key);

/* Whether a key that holds text is more than blank. */
bool sb_command_has(const sb_trial *trial, const char *key);

/* Whether "{threads}" stands in any command, or in `env`. */
bool sb_command_uses_threads(const sb_trial *trial);

sb_interposer_choice sb_command_interposer(const sb_trial *trial);

/* The hooks of sb_workload. */
const char *sb_command_check(const sb_trial *trial);
bool sb_command_ignores(const sb_trial *trial, const char *key);
void sb_command_print(const sb_trial *trial, const char *indent,
                      const char *(*quoted)(const char *));

#endif
