/*
 * Starts a program under the interposer (locks/preload/), and tells whether that reached its locks.
 *
 *     sb_interposer_obstacle(program, why)         before: can it be reached at all?
 *     sb_tally_open(&tally, sizeof(sb_tally))
 *     sb_interposer_environment(&choice, ...)      then putenv each variable, and run the program
 *     sb_interposer_missed(&tally)                 after: was it reached?
 *
 * With lock=native none of this is needed, and the environment is empty.
 */
#ifndef SB_WORKLOADS_COMMAND_INTERPOSER_H
#define SB_WORKLOADS_COMMAND_INTERPOSER_H

#include "locks/preload/protocol.h"
#include "workloads/workload.h"

#include <limits.h>

enum { SB_INTERPOSER_TEXT_SIZE = PATH_MAX + 256, SB_INTERPOSER_MAX_VARIABLES = 7 };

/* The key `lock`: native, passthrough, mutex, barging, fair or plugin. */
extern const sb_param sb_param_program_lock;

/* Whether the key `wait` has any effect with this value of `lock`. */
bool sb_interposer_uses_wait(const char *lock);

/* A tally in a file without a name, which vanishes with the process that opened it. */
typedef struct {
    sb_tally *counts;
    size_t size;
    int descriptor;
    char path[48]; /* by which other processes open it */
} sb_tally_file;

/* `size` is at least sizeof(sb_tally). Returns 0 or -errno. */
int sb_tally_open(sb_tally_file *tally, size_t size);
void sb_tally_close(sb_tally_file *tally);

typedef struct {
    const char *lock;           /* a value of the key `lock`, or SB_PRELOAD_PROFILE */
    const char *wait;           /* a value of the key `wait`, or NULL for the default */
    const char *plugin;         /* the plug-in's file, for lock=plugin */
    const sb_tally_file *tally; /* or NULL */
} sb_interposer_choice;

typedef struct {
    char *variables[SB_INTERPOSER_MAX_VARIABLES + 1]; /* "NAME=value"; ends with NULL */
    char complaint[SB_INTERPOSER_TEXT_SIZE];
} sb_interposer_variables;

/* The variables to set for the program. They keep what the caller's own environment preloads.
 * Returns false with a complaint, and nothing to free, if the library or the plug-in is unfit. */
bool sb_interposer_environment(const sb_interposer_choice *choice, sb_interposer_variables *result);
void sb_interposer_variables_free(sb_interposer_variables *variables);

/* Whether execvp would find a file that it may execute. */
bool sb_program_exists(const char *program);

/* Why the interposer cannot reach a program, judging by its file, or NULL. `program` is looked up
 * as execvp does. A script, or a file that is missing, has no obstacle. Returns `text`. */
const char *sb_interposer_obstacle(const char *program, char text[SB_INTERPOSER_TEXT_SIZE]);

/* After the program has run: why the choice of lock made no difference to it, or NULL. */
const char *sb_interposer_missed(const sb_tally_file *tally);

#endif
