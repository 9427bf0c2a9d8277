/*
 * The one contract between a workload and the harness. Option checks, `list`, help and the CSV
 * columns all derive from an sb_workload.
 *
 * A trial is one fresh process. The harness calls
 *
 *     setup   run...   { run?  begin  [ run ]  end }...   verify   teardown
 *
 * Each [ ] is a slice: wall time, CPU time and counters cover exactly that call, over all threads.
 * The window is all the slices together, and the row has their totals. Between two slices the whole
 * process may be stopped for a long time while other arms run, so nothing may be measured by the
 * clock from one slice to the next. The calls of `run` outside the brackets are warm-up,
 * calibration and lead-in. They must not count, and a workload that runs `once` gets none.
 */
#ifndef SB_WORKLOADS_WORKLOAD_H
#define SB_WORKLOADS_WORKLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { SB_MAX_PARAMS = 24, SB_MAX_METRICS = 32, SB_MAX_THREADS = 4096, SB_NOTE_SIZE = 256 };
enum { SB_WHOLE_PLACEMENT = INT32_MAX };
enum { SB_LINE_PAIR = 128 }; /* bytes that a CPU prefetches together */

typedef enum {
    SB_PARAM_INTEGER,
    SB_PARAM_REAL,
    SB_PARAM_DURATION, /* held in nanoseconds */
    SB_PARAM_CHOICE,   /* held as an index into `choices` */
    SB_PARAM_TEXT      /* held as in text_value.h */
} sb_param_kind;

typedef struct {
    const char *name;
    const char *help;
    sb_param_kind kind;
    const char *fallback;       /* the default, as a user would type it */
    double min, max;            /* inclusive */
    const char *const *choices; /* ends with NULL */
    bool is_list; /* of a text: commas outside quotes separate values, as they do for other kinds */
} sb_param;

/* In the initializer of an sb_param. */
#define SB_CHOICES(...)                                                                            \
    .kind = SB_PARAM_CHOICE, .choices = ((const char *const[]){__VA_ARGS__, NULL})

typedef union {
    int64_t integer;
    double real;
} sb_value;

/* The harness acts on these keys too. `threads` is how many CPUs the placement has to supply. */
extern const sb_param sb_param_threads, sb_param_placement, sb_param_memory;

typedef enum { SB_OK, SB_SKIPPED, SB_WRONG, SB_FAILED /* the row says `crashed` */ } sb_outcome;

typedef struct sb_trial sb_trial;

typedef struct {
    int64_t cpu_ns, voluntary, involuntary, max_rss_kb; /* -1: could not be read */
} sb_usage;

/* What a trial can bear of being cut into slices. */
typedef struct {
    bool allowed;
    /* Its speed depends on what the previous iteration left in the caches, so an iteration that
     * does not count must come before each slice. */
    bool cache_bound;
    int64_t shortest_ns; /* a shorter slice would measure its own start and end */
} sb_slicing;

typedef struct {
    const char *name;
    const char *summary;
    const char *op;                /* what `ops` counts; the same for every impl */
    const sb_param *const *params; /* ends with NULL */
    const char *const *metrics;    /* the columns that it may report; ends with NULL */

    /* False: `run` is repeated until the window is long enough. True: the trial has one iteration,
     * which lasts for the key `duration` if there is one. `setup` then warms up. */
    bool once;
    /* The counters count only the programs that it starts, each from its exec. */
    bool counts_from_exec;
    /* The default timeout is at least this, for a workload that cannot know what a trial needs. */
    int64_t least_timeout_ns;

    /* Optional, and called before any trial: why these values cannot go together, or NULL. */
    const char *(*check)(const sb_trial *trial);
    /* Optional: nanoseconds that a trial takes beyond its window, such as a JVM's warm-up. */
    int64_t (*overhead_ns)(const sb_trial *trial);
    /* Optional. Without it, slices are allowed unless the workload runs `once`. One that runs once
     * and allows them has a key `duration`, and each `run` lasts for trial->slice_ns. */
    sb_slicing (*slicing)(const sb_trial *trial);
    /* Optional: whether a key has no effect, given the other values. It shows which arms are the
     * same configuration. */
    bool (*ignores)(const sb_trial *trial, const char *key);
    /* Optional: whether `result` must be the same as that of the cell's baseline. */
    bool (*must_agree)(const sb_trial *trial);
    /* Optional, for --dry-run: prints each program that a trial would start, on a line that begins
     * with `indent`. `quoted` makes a word for a shell. */
    void (*print_commands)(const sb_trial *trial, const char *indent,
                           const char *(*quoted)(const char *));

    /* Optional, and called before `setup`: starts processes that the counters must not follow. */
    sb_outcome (*fork_bystanders)(sb_trial *trial);

    sb_outcome (*setup)(sb_trial *trial);
    void (*begin)(sb_trial *trial); /* optional: note where running totals stand */
    sb_outcome (*run)(sb_trial *trial, uint64_t iterations);
    sb_outcome (*end)(sb_trial *trial);    /* optional: add the slice to the window's totals */
    sb_outcome (*verify)(sb_trial *trial); /* sets `result` and `ops`, and reports the metrics */
    void (*teardown)(sb_trial *trial);     /* optional; only after a setup that returned SB_OK */
} sb_workload;

struct sb_trial {
    /* Set by the harness. */
    const sb_workload *workload;
    sb_value values[SB_MAX_PARAMS]; /* in the order of workload->params */
    uint64_t seed;                  /* the same for every arm of a block */
    uint64_t iterations;            /* of the slices so far; 1 if the workload runs once */
    int64_t slice_ns;               /* the part of `duration` that is this slice's */
    double work_steps_per_ns;       /* for measure/work.h; calibrated once a study */
    const int *cpus;                /* the placement: thread i belongs on cpus[i % cpu_count] */
    unsigned cpu_count;             /* 0 with placement=none */
    /* Binds the calling thread as thread `index` and reads the binding back, for the `cpus`
     * column. Ends the trial if that fails. Every measured thread calls it first. With
     * SB_WHOLE_PLACEMENT, the thread may use any of the CPUs. */
    void (*place_thread)(sb_trial *trial, unsigned index);
    /* For measure/side_file.h: begins this trial's line in the side file of a kind ("histograms",
     * "series", "traces"), and names it in the row. Returns a descriptor for the rest of the line,
     * or -1 where there is no run folder. */
    int (*open_side_file)(sb_trial *trial, const char *kind);
    /* Ends the trial as `crashed`, with this note. It does not return. */
    void (*give_up)(const sb_trial *trial, const char *why);

    /* Set by the workload. */
    void *state;
    int64_t result;
    uint64_t ops;                   /* over the window */
    double metrics[SB_MAX_METRICS]; /* in the order of workload->metrics; NAN if not measured */
    uint32_t lower_bounds;          /* bit i: the true value of metric i is at least that */
    char note[SB_NOTE_SIZE];
    int write_error; /* errno of a side file, as on a full disk: the study stops, with no row */

    /* Set by a workload whose work runs in a child process, such as a JVM. */
    pid_t peer;           /* its CPU time, switches, memory and affinity then go into the row */
    int64_t peer_wall_ns; /* the latest `run` by the peer's own clock, without the pipe's delay */
    /* Set by a workload that accounts for its processes itself. It replaces the trial's usage. */
    const sb_usage *usage;
    /* If not 0: `ops` was rounded by this factor, so the row's times and counts are scaled alike.
     */
    double totals_scale;
};

/* Ends with NULL. */
extern const sb_workload *sb_workloads[];

/* Appends a plug-in's workload. There is room for one. */
void sb_workloads_add(const sb_workload *workload);

/* -1 if the workload has no such key. */
int sb_param_index(const sb_workload *workload, const char *key);

/* A key that the workload does not declare is a bug, and aborts. */
int64_t sb_trial_integer(const sb_trial *trial, const char *key);
double sb_trial_real(const sb_trial *trial, const char *key);
const char *sb_trial_choice(const sb_trial *trial, const char *key);
const char *sb_trial_text(const sb_trial *trial, const char *key);
bool sb_trial_is(const sb_trial *trial, const char *key, const char *choice);

/* Zeroed memory on cache lines of its own, which lasts as long as the trial's process. Its pages
 * may be untouched yet. Running out of it ends the trial. Only for the trial's main thread. */
void *sb_trial_allocate(const sb_trial *trial, size_t size) __attribute__((returns_nonnull));

void sb_trial_report(sb_trial *trial, const char *metric, double value);
bool sb_trial_has_reported(const sb_trial *trial, const char *metric);
/* For a wait that the end of the window cut off. */
void sb_trial_report_at_least(sb_trial *trial, const char *metric, double value);

/* Appends to the row's note and returns `outcome`: return sb_trial_note(t, SB_WRONG, "..."). */
sb_outcome sb_trial_note(sb_trial *trial, sb_outcome outcome, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
