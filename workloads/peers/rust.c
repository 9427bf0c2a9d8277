/* How to start the Rust peer, whose sources are in rust/. */
#include "workloads/peers/peer.h"

#include <stddef.h>

static const sb_peer_program program = {.name = "Rust",
                                        .sources = "rust",
                                        .needs = "cargo",
                                        .file = "rust-peer",
                                        .arguments = (const char *const[]){NULL},
                                        .start_ns = 4000000};

const sb_peer sb_peer_rust = {.program = &program};
