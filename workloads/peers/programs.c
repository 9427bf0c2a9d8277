#include "workloads/peers/process.h"

#define MS INT64_C(1000000)

/* The throughput collector has the cheapest write barrier. Without conditional marking, workers
 * whose queues lie close fight over one line of its card table. The young generation is touched
 * before the window. The JVM's own messages must stay out of the protocol. */
const sb_peer_program sb_peer_java = {
    .name = "Java",
    .file = "java",
    .arguments = (const char *const[]){"-XX:+UseParallelGC", "-XX:+UseCondCardMark", "-Xms96m",
                                       "-Xmn64m", "-XX:+AlwaysPreTouch", "-XX:-UsePerfData",
                                       "-XX:+DisplayVMOutputToStderr", "-Xlog:disable",
                                       "-Xlog:all=warning:stderr", "stealbench.Peer", NULL},
    .folder_variable = "CLASSPATH",
    .needs = "a JDK 21 or later",
    .start_ns = 300 * MS,
    .warm_up_ns = 1050 * MS};

const sb_peer_program sb_peer_rust = {.name = "Rust",
                                      .file = "rust-peer",
                                      .arguments = (const char *const[]){NULL},
                                      .needs = "cargo"};

const sb_peer_program sb_peer_go = {.name = "Go",
                                    .file = "go-peer",
                                    .arguments = (const char *const[]){NULL},
                                    .needs = "Go 1.19 or later",
                                    .warm_up_ns = 50 * MS};
