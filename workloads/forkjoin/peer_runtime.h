/* Runs a fork/join problem on a peer. */
#ifndef SB_WORKLOADS_PEER_RUNTIME_H
#define SB_WORKLOADS_PEER_RUNTIME_H

#include "workloads/forkjoin/forkjoin.h"

const sb_runtime *sb_peer_runtime(const sb_peer *peer);

#endif
