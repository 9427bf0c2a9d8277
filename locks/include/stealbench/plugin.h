/*
 * The interface of a plug-in: a shared object that stealbench loads with --plugin FILE.so.
 *
 *     static const sb_plugin_lock ticket = {.name = "ticket", .size = sizeof(ticket_lock), ...};
 *     const sb_plugin stealbench_plugin = {.version = SB_PLUGIN_VERSION, .lock = &ticket};
 *
 *     cc -O2 -shared -fPIC ticket.c -o ticket.so
 *
 * A plug-in links against nothing of stealbench. It is loaded into programs that have none of it.
 */
#ifndef STEALBENCH_PLUGIN_H
#define STEALBENCH_PLUGIN_H

#include <stealbench/wait.h>

/* A plug-in that was built with another number is refused. */
#define SB_PLUGIN_VERSION 2

/* The most bytes that a lock may have. They are aligned to SB_CACHE_LINE. */
#define SB_PLUGIN_LOCK_SIZE 256

/*
 * A lock that is not reentrant. The interposer calls it in place of a pthread mutex, perhaps from
 * inside malloc, so no function here may use a pthread mutex or allocate memory.
 */
typedef struct {
    const char *name;
    size_t size;
    /* Optional: prepares `size` bytes that are all zeros. A lock may ignore the wait policy. */
    void (*init)(void *lock, sb_wait_policy wait);
    void (*acquire)(void *lock);
    /* Never waits. Returns whether it acquired the lock, which it must if nobody else wants it. */
    bool (*try_acquire)(void *lock);
    void (*release)(void *lock);
} sb_plugin_lock;

/* The most keys that a workload may have, beside `threads` and `placement`, which all have. */
#define SB_PLUGIN_MAX_KEYS 16

/* A setting that users vary. Its value is a whole number, or else an index into `choices`. */
typedef struct {
    const char *name, *help;
    const char *fallback;       /* the default, as a user would type it */
    int64_t min, max;           /* of a number; inclusive */
    const char *const *choices; /* ends with NULL; NULL for a number */
} sb_plugin_key;

/* One measurement, which has a process to itself. */
typedef struct {
    const int64_t *values; /* in the order of the workload's keys */
    unsigned threads;
    uint64_t seed; /* for random data; the same for the arms that are compared */
    /* Pins the calling thread as thread `index` of the placement. See `starts_threads`. */
    void (*place_thread)(unsigned index);
    uint64_t ops;   /* the sum of what `run` has returned, with the warm-up */
    int64_t result; /* the plug-in may set it, for the column `result` */
} sb_plugin_trial;

/* Only `name` and `run` are required. `setup` and `verify` return NULL, or else what went wrong. */
typedef struct {
    const char *name, *summary;
    const char *op;            /* what `run` counts, such as "lookup" */
    const sb_plugin_key *keys; /* ends with a NULL name */
    /* False: `run` is called on trial->threads pinned threads at once. True: it is called on one,
     * and each thread that the plug-in starts first calls trial->place_thread. */
    bool starts_threads;
    const char *(*setup)(sb_plugin_trial *trial);
    /* The only function that is timed. It is called many times, does its work `iterations` times,
     * and returns how many operations that was. The process may be stopped between two calls. */
    uint64_t (*run)(const sb_plugin_trial *trial, unsigned thread, uint64_t iterations);
    const char *(*verify)(sb_plugin_trial *trial);
    void (*teardown)(sb_plugin_trial *trial);
} sb_plugin_workload;

typedef struct {
    uint32_t version;           /* SB_PLUGIN_VERSION; it is the first field in every version */
    const sb_plugin_lock *lock; /* or NULL */
    const sb_plugin_workload *workload; /* or NULL */
} sb_plugin;

/* The one symbol that a plug-in defines. */
#ifdef __cplusplus
extern "C" __attribute__((visibility("default"))) const sb_plugin stealbench_plugin;
#else
extern __attribute__((visibility("default"))) const sb_plugin stealbench_plugin;
#endif

#endif
