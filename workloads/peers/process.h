/*
 * A peer in a child process, such as a JVM. It is started in `setup` as
 *
 *     PROGRAM... WORKLOAD.v2 KEY=VALUE...
 *
 * with every key of the trial (durations in nanoseconds), `seed`, `work_steps_per_ns`,
 * `warm_up_ns` and the caller's extra keys. It then reads commands, one a line, and exits when its
 * input ends. Its start is answered like a command, once it has warmed up.
 * `.v2` is the version of this protocol: a peer built for another one skips the trial.
 *
 *     run ITERATIONS          the timed call; a contest is given its length in nanoseconds instead
 *     begin, end              only for a contest: line up before a `run`, and drain after it
 *     report                  what all the slices measured
 *
 * An answer is any number of these lines, from any of its threads,
 *
 *     note TEXT               for the row, such as its version
 *     place INDEX THREAD_ID   bind this thread as worker INDEX; -1 for anywhere in the placement
 *     metric NAME VALUE       one of the workload's metrics
 *     result VALUE, ops COUNT, wall_ns TIME
 *     count INDEX COUNT       the operations of one thread
 *     bucket INDEX COUNT      adds to a bucket of measure/histogram.h
 *     longest TIME            the histogram's exact maximum
 *     cut_off TIME            one of the histogram's waits, which the end of a slice cut off
 *
 * and then one of: done, skipped REASON, wrong REASON, failed REASON.
 */
#ifndef SB_WORKLOADS_PEERS_PROCESS_H
#define SB_WORKLOADS_PEERS_PROCESS_H

#include "workloads/measure/histogram.h"
#include "workloads/peers/peer.h"

#include <stdio.h>

typedef struct {
    const sb_peer_program *program;
    sb_trial *trial;
    FILE *channel;
    /* What it has sent. `ops`, the metrics and the length of a `run` go straight into the trial. */
    int64_t result;
    uint64_t counts[SB_MAX_THREADS];
    sb_histogram histogram, cut_off;
} sb_peer_process;

/* `extra_keys` ends with NULL. SB_SKIPPED where the program is not built. Only SB_OK leaves
 * something to stop. */
sb_outcome sb_peer_start(sb_peer_process **peer, sb_trial *trial, const sb_peer_program *program,
                         const char *const *extra_keys);
sb_outcome sb_peer_begin(sb_peer_process *peer);
sb_outcome sb_peer_run(sb_peer_process *peer, uint64_t iterations);
sb_outcome sb_peer_end(sb_peer_process *peer);
sb_outcome sb_peer_report(sb_peer_process *peer);
void sb_peer_stop(sb_peer_process *peer);

#endif
