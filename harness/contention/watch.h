/*
 * What `contention` knows of a running program. It is kept up to date as the program runs, in
 * memory that does not grow with the length of the run.
 *
 *   waits.c      follows the profiler's events: who waited for whom, and what that cost the end.
 *   threads.c    reads from /proc how long each thread ran, and waited for a CPU.
 *   idle.c       shares out the CPU time that lay idle between two such readings, an interval.
 *   causes.c     turns all that into causes with gains, for text.c and json.c.
 *
 *   suspect      The objects of one origin (locks/preload/profile.h) on which threads have waited.
 *   saving       How much sooner something would happen without a suspect.
 *   hand-over    A wait that ends because another thread has finished a piece of work.
 */
#ifndef SB_HARNESS_CONTENTION_WATCH_H
#define SB_HARNESS_CONTENTION_WATCH_H

#include "harness/base/json.h"
#include "locks/preload/profile.h"
#include "workloads/measure/histogram.h"

#include <signal.h>

enum {
    SB_WATCH_THREADS = 8192,
    SB_WATCH_FOLLOWED = 32, /* suspects for which savings are kept: those most waited on */
    SB_WATCH_SHARES = 8,
    SB_WATCH_OBJECT_BITS = 14
};

typedef struct sb_suspect sb_suspect;

typedef struct {
    pid_t tid, pid; /* 0 while the entry is free */
    char name[SB_PROFILE_NAME_SIZE];
    uint16_t start;       /* the place of its start function */
    uint16_t first_place; /* at which it waited or woke another */
    unsigned merged;      /* like threads that have ended, and whose times were added to these */
    bool is_listed, has_ended, was_joined, ended_when_joined;
    bool is_gone; /* from /proc too, so its id may be used again */
    int64_t born, last_seen, merged_life_ns;
    int64_t running_ns, runnable_ns;
    int64_t shared_running_ns, shared_runnable_ns; /* the parts that intervals have used */

    bool is_waiting;
    sb_profile_event wait; /* the event that began its latest wait */
    sb_suspect *suspect;   /* of that wait, or NULL */
    int64_t wait_ended, given_up_ns, working_since;
    int64_t spun_ns, slept_ns; /* in this interval */

    /* While it worked and CPUs lay idle: the time, what the idle CPUs could have saved, and the
     * part of that which suspects claim too. */
    double alone_ns, alone_saving_ns, claimed_ns;
    int64_t waited_ns[SB_WATCH_FOLLOWED], saving_ns[SB_WATCH_FOLLOWED];
} sb_watched_thread;

/* A part of some waiting. A list of them keeps the largest. */
typedef struct {
    uint16_t place;
    pid_t tid; /* 0 if the place says enough */
    const sb_watched_thread *thread;
    uint64_t count, ns;
} sb_share;

struct sb_suspect {
    sb_wait_kind kind;
    uint16_t origin;
    int column;       /* among those that are followed, or -1 */
    const char *name; /* NULL until it is asked for */
    unsigned waiters, most_waiters;
    int64_t counted_until;
    int64_t waited_ns, awaited_ns; /* summed over the threads; while any of them waited */
    int64_t shared_ns;             /* the part of waited_ns that intervals have used */
    int64_t unblamed_ns;           /* of a lock: waited since its last release */
    /* Parts of waited_ns: for a holder that runs the same code, for a waker that waits its turn
     * too, and in hand-overs. */
    int64_t for_equals_ns, in_turns_ns, handed_over_ns;

    int64_t held_ns;       /* of a spin lock */
    double spare_ns;       /* idle CPU time that its waiters could have used */
    double idle_saving_ns; /* had they shared the work that was being done */
    double crowded_ns;     /* the part of that with more threads ready to run than CPUs */
    sb_share culprits[SB_WATCH_SHARES], victims[SB_WATCH_SHARES];
};

typedef struct {
    sb_watched_thread *thread;
    int64_t time;
    uint16_t place;
} sb_wake;

/* The latest news of an object, by the hash of its address. */
typedef struct {
    uint64_t address;
    sb_suspect *suspect;
    sb_wake wake, arrival;
} sb_watched_object;

typedef struct {
    uint64_t wait_ns;
    sb_share sites[SB_WATCH_SHARES];
    sb_histogram waits, holds;
} sb_watched_mutex;

typedef struct {
    sb_profile_file *file;
    unsigned cpus;
    int64_t began, interval_began, ended;
    int64_t cpu_ns;     /* so far, and in the end that of all the program's processes */
    bool was_stopped;   /* by the user */
    const char *unseen; /* why the profiler saw no waits, or NULL */

    size_t thread_count, next_free, threads_since_merge;
    sb_watched_thread threads[SB_WATCH_THREADS];
    void *threads_by_id;
    bool omits_threads;

    size_t suspect_count;
    sb_suspect suspects[SB_PROFILE_PLACES], *by_origin[SB_PROFILE_PLACES][SB_ON_OPENMP_WORK];
    sb_suspect *followed[SB_WATCH_FOLLOWED];
    sb_watched_object objects[1 << SB_WATCH_OBJECT_BITS];
    int64_t stalled_since; /* at an event that its thread has not finished writing, or 0 */

    /* The exit of the process that did the most work. */
    int64_t end_cpu_ns, end_saving_ns[SB_WATCH_FOLLOWED];

    double work_ns;                       /* CPU time without spinning */
    double active_ns;                     /* the intervals in which the program had work */
    double starved_ns, starved_saving_ns; /* for want of CPUs that it did not use itself */

    uint64_t mutex_waits, mutex_wait_ns;
    sb_watched_mutex mutexes[SB_PROFILE_RECORDS]; /* by record */

    sb_json timeline; /* its `out` is NULL unless one is wanted */
    uint64_t timeline_waits;
} sb_watch;

/* NULL, with errno set, if there is no memory. */
sb_watch *sb_watch_create(sb_profile_file *file);

/* Watches a child that was started at `watch->began`, and returns its status as wait does. The
 * caller has blocked `awaited`: SIGCHLD, and the signals by which the user stops the program. */
int sb_watch_until_exit(sb_watch *watch, pid_t program, const sigset_t *awaited);

/* NULL for a thread past the limit. `time` is its birth, if it is new. */
sb_watched_thread *sb_watch_thread(sb_watch *watch, pid_t pid, pid_t tid, int64_t time);
void sb_watch_name_thread(sb_watched_thread *thread, const char *name);

/* Reads the times of every thread that descends from this process, and the events so far. */
void sb_watch_read_threads(sb_watch *watch);

/* Takes the events that the profiler has left. */
void sb_watch_read_events(sb_watch *watch);

/* Ends the wait of a thread that was cancelled or killed, or that outlives the program. */
void sb_watch_cut_wait_off(sb_watch *watch, sb_watched_thread *thread, int64_t time);

/* Brings the times of a suspect, or the time that a thread has waited, up to `now`. */
void sb_suspect_advance(sb_suspect *suspect, int64_t now);
void sb_watch_count_waiting(const sb_watch *watch, sb_watched_thread *thread, int64_t now);

/* Whether threads take turns on it, as on a lock, or on a futex or condition that serves as one. */
static inline bool sb_suspect_is_lock(const sb_suspect *suspect) {
    return suspect->kind <= SB_ON_SPIN_LOCK || suspect->in_turns_ns > suspect->handed_over_ns;
}

static inline bool sb_is_barrier(sb_wait_kind kind) {
    return kind == SB_ON_BARRIER || kind == SB_ON_OPENMP_BARRIER;
}

/* `unread_ns` is CPU time in this interval that no thread has shown. */
void sb_watch_end_interval(sb_watch *watch, int64_t now, int64_t unread_ns);

#endif
