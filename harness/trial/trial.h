/*
 * One trial: one workload with one set of values, measured in a fresh process.
 *
 * The child leads a process group of its own, which holds whatever it starts. However the trial
 * ends, and also if this process is killed, the whole group is killed and reaped.
 */
#ifndef SB_HARNESS_TRIAL_H
#define SB_HARNESS_TRIAL_H

#include "harness/machine/counters.h"
#include "harness/machine/topology.h"
#include "workloads/workload.h"

enum { SB_CPU_LIST_SIZE = 8192, SB_SIDE_FILES_SIZE = 1024, SB_ROW_NOTE_SIZE = 1024 };

typedef enum {
    SB_STATUS_OK,
    SB_STATUS_SKIPPED,
    SB_STATUS_TIMEOUT,
    SB_STATUS_CRASHED,
    SB_STATUS_WRONG
} sb_status;

typedef struct {
    const sb_workload *workload;
    const sb_value *values; /* in the order of workload->params */
    uint64_t seed;
    double work_steps_per_ns;
    int64_t window_ns;  /* how long a repeated workload's window should be */
    int64_t timeout_ns; /* for the whole process */
    /* If not 0, the window has so many iterations, however long they take. */
    uint64_t iterations;
    const sb_topology *topology;
    const sb_events *events; /* NULL counts nothing */
    /* Its lines start with KEY, in the side files FOLDER/KIND/STEM.txt. `folder` may be NULL. */
    const char *folder;
    const char *side_stem, *side_key;
    /* Set in a simulation, which has no topology and one window of one iteration. It is called at
     * both ends of that. */
    void (*mark_window)(void);
} sb_trial_spec;

typedef struct {
    uint64_t ops; /* 0: nothing was simulated */
    uint64_t l1d_misses, ll_misses;
    char cache[64];
} sb_simulated;

typedef struct {
    sb_status status;
    char note[SB_ROW_NOTE_SIZE];
    char cpus[SB_CPU_LIST_SIZE];         /* read back from the kernel: "0,2,4" */
    char side_files[SB_SIDE_FILES_SIZE]; /* each PATH#KEY, separated by spaces */
    int write_error;                     /* errno of a side file, or 0 */

    /* The rest holds only if `measured`, which is so for SB_STATUS_OK alone. */
    bool measured;
    int64_t result;
    uint64_t iterations, ops;
    int64_t wall_ns, cpu_ns, ctx_voluntary, ctx_involuntary, max_rss_kb; /* -1: not measured */
    sb_counts counts;                                                    /* in the events' order */
    double metrics[SB_MAX_METRICS]; /* in the order of workload->metrics; NAN: not measured */
    sb_simulated simulated;
} sb_trial_row;

/*
 * Runs the trial to its end. Call it from a process with one thread. Returns 0 with a row, whatever
 * became of the trial; -EINTR, without a row, if SIGINT, SIGTERM or SIGHUP arrived; or another
 * -errno if no process could be started. Such a signal is delivered as usual once the trial's
 * processes are gone: a handler of the caller's runs before this returns.
 */
int sb_trial_execute(const sb_trial_spec *spec, sb_trial_row *row);

/* Runs a program as it would a trial, with `input` as its standard input. Returns the same, or
 * -ETIMEDOUT. `status` is as from waitpid; a program that cannot be started exits with 127. */
int sb_trial_supervise(const char *const *words, int input, int64_t timeout_ns, int *status);

/* As in the `status` column. */
const char *sb_status_name(sb_status status);

#endif
