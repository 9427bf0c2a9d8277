/*
 * What every server of the workload `server` does, in C. The peers have the same in their
 * languages.
 *
 * A request is an HTTP/1.1 GET of /light or /heavy, and a connection has at most one under way. The
 * reply's body is a short text, or the start of a file that is opened for each request. The server
 * dials the connections, so that only the client needs a port.
 */
#ifndef SB_WORKLOADS_HTTP_SITE_H
#define SB_WORKLOADS_HTTP_SITE_H

#include "workloads/workload.h"

#include <stealbench/scheduler.h>

#include <netinet/in.h>

#define SB_HTTP_TEXT "Hello, world!"

enum { SB_HTTP_FILE_BYTES = 4096, SB_HTTP_REQUEST_BYTES = 512, SB_HTTP_REPLY_BYTES = 4224 };

typedef struct {
    struct sockaddr_in address;
    unsigned light, heavy; /* connections */
    uint64_t heavy_steps;
    const char *file; /* NULL for the text */
    /* A whole reply. A server that reads the file copies only the head. */
    char reply[SB_HTTP_REPLY_BYTES];
    size_t head_size, reply_size;
} sb_http_site;

/* Fills in the reply, for `file`. 0 or -errno, as are all these. */
int sb_http_prepare_reply(sb_http_site *site);

/* Returns a blocking socket. */
int sb_http_dial(const sb_http_site *site);

/* Whether these bytes are a whole request. If so, this also does a heavy one's computing. */
bool sb_http_take_request(const sb_http_site *site, const char *bytes, size_t size);

/* Each dials every connection, and serves it until the process ends. */
int sb_http_serve_in_vthreads(const sb_http_site *site, sb_scheduler *scheduler);
int sb_http_serve_in_event_loops(const sb_http_site *site, sb_trial *trial);

#endif
