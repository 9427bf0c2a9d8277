/* The one list of peers. The values of `impl`, and the code that runs each, follow from it. */
#ifndef SB_WORKLOADS_PEERS_REGISTRY_H
#define SB_WORKLOADS_PEERS_REGISTRY_H

#include "workloads/peers/peer.h"
#include "workloads/workload.h"

/*
 * One line a peer. Each entry gives a value of `impl`, and the peer's sb_peer_NAME, to workloads:
 *
 *     FORK_JOIN   fib, nqueens, skynet, flat, chain
 *     UTS         uts
 *     REGIONS     regions
 *     THREADS     spawn, yield, pingpong, pipeline, parked, serve, server
 *     STARVE      starve
 *     LOCK        lock
 */
// clang-format off
#define SB_PEERS(FORK_JOIN, UTS, THREADS, STARVE, LOCK, REGIONS) \
    FORK_JOIN("tbb", tbb) UTS("tbb", tbb) REGIONS("tbb", tbb) \
    FORK_JOIN("openmp", openmp) REGIONS("openmp", openmp) \
    FORK_JOIN("java", java) THREADS("java", java) STARVE("java", java) \
    FORK_JOIN("rayon", rust) \
    THREADS("go", go) \
    LOCK("pthread", pthread) \
    LOCK("pthread-adaptive", pthread_adaptive) \
    LOCK("ck-clh", ck_clh) \
    LOCK("ck-mcs", ck_mcs) \
    LOCK("nsync", nsync) \
    LOCK("parking-lot", rust) \
    LOCK("java-fair", java) \
    LOCK("java-barging", java)

/* For the end of a list of choices: those values of `impl`, and then NULL. */
#define SB_FORK_JOIN_PEERS SB_PEERS(SB_TAKE, SB_OMIT, SB_OMIT, SB_OMIT, SB_OMIT, SB_OMIT) NULL
#define SB_UTS_PEERS       SB_PEERS(SB_OMIT, SB_TAKE, SB_OMIT, SB_OMIT, SB_OMIT, SB_OMIT) NULL
#define SB_THREAD_PEERS    SB_PEERS(SB_OMIT, SB_OMIT, SB_TAKE, SB_OMIT, SB_OMIT, SB_OMIT) NULL
#define SB_STARVE_PEERS    SB_PEERS(SB_OMIT, SB_OMIT, SB_OMIT, SB_TAKE, SB_OMIT, SB_OMIT) NULL
#define SB_LOCK_PEERS      SB_PEERS(SB_OMIT, SB_OMIT, SB_OMIT, SB_OMIT, SB_TAKE, SB_OMIT) NULL
#define SB_REGION_PEERS    SB_PEERS(SB_OMIT, SB_OMIT, SB_OMIT, SB_OMIT, SB_OMIT, SB_TAKE) NULL
#define SB_TAKE(impl, peer) impl,
#define SB_OMIT(impl, peer)
// clang-format on

/* The peer that the trial's `impl` names, or NULL if that is one of ours. */
const sb_peer *sb_peer_of(const sb_trial *trial);

/* What that peer takes to start, warm up and stop; 0 unless it is a program. */
int64_t sb_peer_overhead_ns(const sb_trial *trial);

/* Each peer that is a program, once, and then NULL. */
const sb_peer_program *sb_peer_program_at(size_t index);

#endif
