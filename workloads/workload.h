/*
 * The one contract between a workload and the harness. Option checks, `list`, help and the CSV
 * columns all derive from an sb_workload.
 *
 * A trial is one fresh process. The harness calls
 *
 *     setup   { begin  [ run ] }...   verify   teardown
 *
 * and [ ] is a timed window: wall time, CPU time and counters cover exactly that call, over all
 * threads. A repeated workload gets several windows (warm-up and calibration); the last counts.
 */
#ifndef SB_WORKLOADS_WORKLOAD_H
#define SB_WORKLOADS_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { SB_MAX_PARAMS = 24, SB_MAX_METRICS = 32, SB_MAX_THREADS = 4096, SB_NOTE_SIZE = 256 };
enum { SB_WHOLE_PLACEMENT = INT32_MAX };

typedef enum {
    SB_PARAM_INTEGER,
    SB_PARAM_REAL,
    SB_PARAM_DURATION, /* held in nanoseconds */
    SB_PARAM_CHOICE    /* held as an index into `choices` */
} sb_param_kind;

typedef struct {
    const char *name;
    const char *help;
    sb_param_kind kind;
    const char *fallback;       /* the default, as a user would type it */
    double min, max;            /* inclusive */
    const char *const *choices; /* ends with NULL */
} sb_param;

typedef union {
    int64_t integer;
    double real;
} sb_value;

/* The harness acts on these keys too. `threads` is how many CPUs the placement has to supply. */
extern const sb_param sb_param_threads, sb_param_placement;

typedef enum { SB_OK, SB_SKIPPED, SB_WRONG, SB_FAILED /* the row says `crashed` */ } sb_outcome;

typedef struct sb_trial sb_trial;

typedef struct {
    const char *name;
    const char *summary;
    const char *op;                /* what `ops` counts; the same for every impl */
    const sb_param *const *params; /* ends with NULL */
    const char *const *metrics;    /* the columns that it may report; ends with NULL */

    /* False: `run` is repeated until the window is long enough. True: it is called once, with one
     * iteration, and lasts for the key `duration` if there is one. `setup` then warms up. */
    bool once;

    /* Optional, and called before any trial: why these values cannot go together, or NULL. */
    const char *(*check)(const sb_trial *trial);
    /* Optional: nanoseconds that a trial takes beyond its window, such as a JVM's warm-up. */
    int64_t (*overhead_ns)(const sb_trial *trial);

    /* Optional, and called before `setup`: starts processes that the counters must not follow. */
    sb_outcome (*fork_bystanders)(sb_trial *trial);

    sb_outcome (*setup)(sb_trial *trial);
    void (*begin)(sb_trial *trial); /* optional: note where running totals stand */
    sb_outcome (*run)(sb_trial *trial, uint64_t iterations);
    sb_outcome (*verify)(sb_trial *trial); /* sets `result` and `ops`, and reports the metrics */
    void (*teardown)(sb_trial *trial);     /* only after a setup that returned SB_OK */
} sb_workload;

struct sb_trial {
    /* Set by the harness. */
    const sb_workload *workload;
    sb_value values[SB_MAX_PARAMS]; /* in the order of workload->params */
    uint64_t seed;                  /* the same for every arm of a block */
    uint64_t iterations;            /* of the latest window */
    double work_steps_per_ns;       /* for support/work.h; calibrated once a study */
    const int *cpus;                /* the placement: thread i belongs on cpus[i % cpu_count] */
    unsigned cpu_count;             /* 0 with placement=none */
    /* Binds the calling thread as thread `index` and reads the binding back, for the `cpus`
     * column. Ends the trial if that fails. Every measured thread calls it first. With
     * SB_WHOLE_PLACEMENT, the thread may use any of the CPUs. */
    void (*place_thread)(sb_trial *trial, unsigned index);
    /* For support/side_file.h: begins this trial's line in the side file of a kind ("histograms",
     * "series", "traces"), and names it in the row. Returns a descriptor for the rest of the line,
     * or -1 where there is no run folder. */
    int (*open_side_file)(sb_trial *trial, const char *kind);

    /* Set by the workload. */
    void *state;
    int64_t result;
    uint64_t ops;                   /* over the latest window */
    double metrics[SB_MAX_METRICS]; /* in the order of workload->metrics; NAN if not measured */
    char note[SB_NOTE_SIZE];
    int write_error; /* errno of a side file, as on a full disk: the study stops, with no row */

    /* Set by a workload whose work runs in a child process, such as a JVM. */
    pid_t peer;           /* its CPU time, switches, memory and affinity then go into the row */
    int64_t peer_wall_ns; /* the latest window by the peer's own clock, without the pipe's delay */
};

/* Ends with NULL. */
extern const sb_workload *const sb_workloads[];

/* -1 if the workload has no such key. */
int sb_param_index(const sb_workload *workload, const char *key);

/* A key that the workload does not declare is a bug, and aborts. */
int64_t sb_trial_integer(const sb_trial *trial, const char *key);
double sb_trial_real(const sb_trial *trial, const char *key);
const char *sb_trial_choice(const sb_trial *trial, const char *key);
bool sb_trial_is(const sb_trial *trial, const char *key, const char *choice);

void sb_trial_report(sb_trial *trial, const char *metric, double value);

/* Appends to the row's note and returns `outcome`: return sb_trial_note(t, SB_WRONG, "..."). */
sb_outcome sb_trial_note(sb_trial *trial, sb_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
