/* One trial: one workload with one set of values, measured in a fresh process. This is what is
 * asked of it, and what comes back. block.h runs it. */
#ifndef SB_HARNESS_TRIAL_H
#define SB_HARNESS_TRIAL_H

#include "harness/machine/counters.h"
#include "harness/machine/pair_probe.h"
#include "harness/machine/topology.h"
#include "workloads/workload.h"

enum { SB_CPU_LIST_SIZE = 8192, SB_SIDE_FILES_SIZE = 1024, SB_ROW_NOTE_SIZE = 1024 };

typedef enum {
    SB_STATUS_OK,
    SB_STATUS_SKIPPED,
    SB_STATUS_TIMEOUT,
    SB_STATUS_CRASHED,
    SB_STATUS_WRONG,
} sb_status;

enum { SB_STATUS_COUNT = SB_STATUS_WRONG + 1 };

/* Called right before and after each slice, while every trial is stopped. */
typedef struct sb_slice_watch {
    void (*before)(struct sb_slice_watch *watch), (*after)(struct sb_slice_watch *watch);
} sb_slice_watch;

typedef struct {
    const sb_workload *workload;
    sb_value values[SB_MAX_PARAMS]; /* in the order of workload->params */
    uint64_t seed;
    double work_steps_per_ns;
    int64_t window_ns;  /* how long a repeated workload's window should be */
    int64_t timeout_ns; /* for the process; the time in which it waits for a request is free */
    /* If not 0, the window has so many iterations, however long they take. */
    uint64_t iterations;
    const sb_topology *topology; /* NULL places nothing */
    const sb_events *events;     /* NULL counts nothing */
    sb_slice_watch *watch;       /* may be NULL */
    /* Its lines start with KEY, in the side files FOLDER/KIND/STEM.txt. `folder` may be NULL. */
    const char *folder;
    const char *side_stem, *side_key;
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
    int64_t cost_ns;                     /* what the trial took of the study's time */
    bool skipped_for_now;                /* a later repetition may run */

    /* The rest holds only if `measured`, which is so for SB_STATUS_OK alone. */
    bool measured;
    int64_t result;
    uint64_t iterations, ops, slices;
    int64_t wall_ns, cpu_ns, ctx_voluntary, ctx_involuntary, max_rss_kb; /* -1: not measured */
    sb_counts counts;                                                    /* in the events' order */
    double metrics[SB_MAX_METRICS]; /* in the order of workload->metrics; NAN: not measured */
    uint32_t lower_bounds;          /* as in sb_trial */
    sb_simulated simulated;
    double clock_ghz; /* estimated beside the slices */
    sb_probe probe;   /* from before and after the trial */
} sb_trial_row;

/* As in the `status` column. */
const char *sb_status_name(sb_status status);
/* Such as "3 ok, 1 skipped"; empty if there are no trials. */
const char *sb_status_tally(const size_t by_status[SB_STATUS_COUNT]);

/* What a workload's hooks need in order to answer before the trial runs: its values. */
sb_trial sb_spec_trial(const sb_trial_spec *spec);

sb_placement sb_spec_placement(const sb_trial_spec *spec);

/* Whether its `result` must be the baseline's. */
bool sb_spec_must_agree(const sb_trial_spec *spec);

/* Makes a measured row `wrong` unless it has this result. */
void sb_row_expect_result(sb_trial_row *row, int64_t result);

/* Writes the CPUs of the trial's placement, at most SB_MAX_THREADS. Returns how many there are, 0
 * if it is not placed, or -1 if this machine has none for it. */
int sb_spec_place(const sb_trial_spec *spec, int *cpus);

#endif
