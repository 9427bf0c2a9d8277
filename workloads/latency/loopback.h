/*
 * The client's side of requests over loopback TCP. A request is its index in eight bytes of the
 * machine's order, and the reply is the same bytes. The server dials the connections, so that only
 * the client needs a port. Functions return 0 or -errno, and none waits for more than ten seconds.
 */
#ifndef SB_WORKLOADS_LOOPBACK_H
#define SB_WORKLOADS_LOOPBACK_H

#include <netinet/in.h>
#include <stdint.h>

enum { SB_LOOPBACK_CONNECTIONS = 16 };

typedef struct {
    int descriptor;
    int64_t bytes_owed, byte_sum_owed; /* sent, less received */
} sb_loopback_connection;

typedef struct {
    struct sockaddr_in address;
    int listener;
    unsigned count, sent;
    sb_loopback_connection connections[SB_LOOPBACK_CONNECTIONS];
} sb_loopback;

/* Close it even after a failure. */
int sb_loopback_listen(sb_loopback *client);
int sb_loopback_accept_all(sb_loopback *client);

/* On the next connection in turn. Takes the replies that have come there, and waits for none. */
int sb_loopback_send(sb_loopback *client, uint64_t index);

/* Waits for every reply. -EBADMSG if they are not what was sent. */
int sb_loopback_collect(sb_loopback *client);

void sb_loopback_close(sb_loopback *client);

#endif
