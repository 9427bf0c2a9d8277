/* What the workload `serve` loads: our virtual threads, those of a peer, or plain OS threads. */
#ifndef SB_WORKLOADS_SERVER_H
#define SB_WORKLOADS_SERVER_H

#include "workloads/latency/loopback.h"
#include "workloads/latency/open_loop.h"
#include "workloads/peers/process.h"

#include <stdatomic.h>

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
    /* The rest is for a server in our own process. */
    uint64_t hog_steps, slice_steps;
    int64_t hogs_started;
    atomic_bool is_over;
    _Atomic uint64_t hog_steps_done;
} sb_server;

/* One computation of a hog, and the metric `hog_cores` of all so far. */
void sb_server_compute(sb_server *server);
void sb_server_report_hogs(const sb_server *server);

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

extern const sb_server_kind sb_server_of_vthreads, sb_server_of_threads, sb_server_of_peer;

#endif
