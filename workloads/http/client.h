/*
 * The load of the workload `server`: one thread that sends the next request on a connection as soon
 * as it has the reply, and checks every byte of that. It is a process of its own, so the row's CPU
 * time is the server's alone. It runs on the CPUs that the placement leaves, if there are any.
 */
#ifndef SB_WORKLOADS_HTTP_CLIENT_H
#define SB_WORKLOADS_HTTP_CLIENT_H

#include "workloads/http/site.h"
#include "workloads/measure/histogram.h"

typedef struct {
    uint64_t heavy_replies;
    sb_histogram light;   /* each light request's latency */
    sb_histogram cut_off; /* those of them that had no reply yet, in sb_http_client_cut_off */
} sb_http_results;

/* Listens, sets the site's address, and starts the process. All return 0 or -errno; -EBADMSG is a
 * wrong reply. */
int sb_http_client_start(sb_http_site *site, const sb_trial *trial);

/* Keeps the connections busy for that long, and leaves the last requests under way. */
int sb_http_client_load(int64_t nanoseconds, bool counts);
/* Waits for the light ones among those. */
int sb_http_client_drain(void);
/* Or records how long they have waited so far. */
int sb_http_client_cut_off(void);

const sb_http_results *sb_http_client_results(void);
void sb_http_client_stop(void);

#endif
