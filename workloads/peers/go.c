/* How to start the Go peer, whose sources are in go/. */
#include "workloads/peers/peer.h"

#include <stddef.h>

static const sb_peer_program program = {.name = "Go",
                                        .sources = "go",
                                        .needs = "Go 1.19 or later",
                                        .file = "go-peer",
                                        .arguments = (const char *const[]){NULL},
                                        .start_ns = 10000000,
                                        .warm_up_ns = 50000000};

const sb_peer sb_peer_go = {.program = &program,
                            .bytes_per_thread = 3584,
                            .no_bulkhead =
                                "Go has no bulkhead: all goroutines share one scheduler"};
