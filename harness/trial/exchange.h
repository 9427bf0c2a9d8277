/*
 * The memory that the harness shares with one trial's process. It is a System V segment, because a
 * memory file would count against a user's limit on the size of files.
 * The two have different address spaces, so nothing here is a pointer. What the trial wrote before
 * a crash survives it.
 *
 * Requests are numbered. The harness writes `request`, raises `asked`, and sends
 * SIGCONT to the trial's process group. The trial does the work, sets `answered` to the same
 * number, and stops its group with SIGSTOP, which wakes the harness. So a trial that waits uses no
 * CPU, whatever its threads do when they are idle. Number 1 is the start, which asks nothing.
 *
 * Anybody may send SIGCONT. A trial that was woken in that way can look for a request just before
 * it comes, and stop again just after the harness's SIGCONT. So the trial sets `accepted` when it
 * has seen a request, and the harness continues one that it finds stopped before that.
 */
#ifndef SB_HARNESS_EXCHANGE_H
#define SB_HARNESS_EXCHANGE_H

#include "harness/machine/affinity.h"
#include "harness/trial/trial.h"

#include <limits.h>
#include <stdatomic.h>

/* The first argument of a trial's process. The second is the segment's identifier. */
#define SB_TRIAL_COMMAND "--trial"

typedef enum {
    SB_MODE_ON_REQUEST, /* it waits for requests */
    SB_MODE_STRAIGHT,   /* it runs one slice and ends, and is never stopped */
    SB_MODE_SIMULATED   /* the same, with the slice marked for Callgrind */
} sb_trial_mode;

typedef struct {
    uint64_t uncounted; /* iterations of warm-up, calibration or lead-in, which come first */
    uint64_t counted;   /* iterations of the slice; 0 for none */
    int64_t slice_ns;
    bool finish; /* nothing more runs: verify, and end */
} sb_request;

typedef struct {
    /* Set before the process starts. */
    char workload[NAME_MAX];
    char plugin[PATH_MAX]; /* empty without one */
    sb_value values[SB_MAX_PARAMS];
    uint64_t seed;
    double work_steps_per_ns;
    sb_trial_mode mode;
    sb_events events;
    char folder[PATH_MAX], side_stem[NAME_MAX], side_key[NAME_MAX];
    unsigned cpu_count;
    int cpus[SB_MAX_THREADS];

    /* Each side stores its number with release after its data, and loads the other's with acquire
     * before it reads the other's data. */
    sb_request request;
    atomic_uint asked, accepted, answered;
    int64_t run_ns;     /* of the request's last `run` */
    int64_t answer_ns;  /* from the request to its answer */
    int64_t held_bytes; /* resident after the start, with a peer process */

    sb_trial_row row;
    sb_affinity ran_on;
    bool concluded; /* row.status was set by the trial itself */

    char texts[]; /* of the values that are texts, one after another; set before the start */
} sb_exchange;

#endif
