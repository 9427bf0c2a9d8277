/* Runs a fork/join problem on a peer. */
#ifndef SB_WORKLOADS_PEER_RUNTIME_H
#define SB_WORKLOADS_PEER_RUNTIME_H

#include "workloads/forkjoin/forkjoin.h"
#include "workloads/peers/module.h"

const sb_runtime *sb_peer_runtime(const sb_peer *peer);

/* The module of the peer that `impl` names. If that is NULL, the note says why to skip the trial.
 */
const sb_peer_library *sb_peer_load(sb_trial *trial);

#endif
