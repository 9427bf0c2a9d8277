/* What the workload `serve` loads: our virtual threads, or those of a peer. */
#ifndef SB_WORKLOADS_SERVER_H
#define SB_WORKLOADS_SERVER_H

#include "workloads/latency/loopback.h"
#include "workloads/latency/open_loop.h"
#include "workloads/peers/process.h"

/* Hogs count their work, and look whether to stop, after each slice. */
enum { SB_HOG_SLICE_NS = 100000, SB_HOG_SLEEP_NS = 1000000 };

typedef struct {
    sb_trial *trial;
    sb_open_loop *loop;
    unsigned parallelism;
    const sb_peer *peer; /* NULL for our own */
    /* With request=socket, else NULL. The index loop->count is a request that only warms up. */
    sb_loopback *client;
    void *state;
} sb_server;

/* In the order of the calls. */
typedef struct {
    /* Warms up, and dials the client if there is one. */
    sb_outcome (*open)(sb_server *server);
    /* Starts the hogs. Without a client it also issues the requests, which takes `duration`. */
    sb_outcome (*start)(sb_server *server);
    /* Reports `hog_cores`, waits for the requests until the cutoff, and then stops the hogs. */
    sb_outcome (*drain)(sb_server *server);
    /* Once the client has closed: lets the late requests end, without their work, and fills in
     * when each request finished. */
    sb_outcome (*report)(sb_server *server);
    /* Also after a failed `open`, and once the client has closed. */
    void (*close)(sb_server *server);
} sb_server_kind;

extern const sb_server_kind sb_server_of_vthreads, sb_server_of_peer;

#endif
