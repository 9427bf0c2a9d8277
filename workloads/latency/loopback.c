#include "workloads/latency/loopback.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

static int failure(void) {
    return errno == EAGAIN ? -ETIMEDOUT : -errno;
}

/* Accepted connections inherit the listener's options. */
int sb_loopback_listen(sb_loopback *client) {
    *client =
        (sb_loopback){.address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}},
                      .listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    int listener = client->listener, on = 1;
    struct timeval patience = {.tv_sec = 10};
    struct sockaddr *address = (struct sockaddr *)&client->address;
    socklen_t size = sizeof client->address;
    if (listener < 0 || setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        setsockopt(listener, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        setsockopt(listener, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
        bind(listener, address, size) != 0 || listen(listener, SB_LOOPBACK_CONNECTIONS) != 0 ||
        getsockname(listener, address, &size) != 0)
        return failure();
    return 0;
}

int sb_loopback_accept_all(sb_loopback *client) {
    while (client->count < SB_LOOPBACK_CONNECTIONS) {
        int descriptor = accept4(client->listener, NULL, NULL, SOCK_CLOEXEC);
        if (descriptor < 0)
            return failure();
        client->connections[client->count++].descriptor = descriptor;
    }
    return 0;
}

/* A sum, because replies may overtake one another. */
static void account(sb_loopback_connection *connection, const void *bytes, ssize_t count,
                    int64_t sign) {
    connection->bytes_owed += sign * count;
    for (ssize_t i = 0; i < count; i++)
        connection->byte_sum_owed += sign * ((const unsigned char *)bytes)[i];
}

static int receive(sb_loopback_connection *connection, int flags) {
    unsigned char bytes[4096];
    ssize_t count = recv(connection->descriptor, bytes, sizeof bytes, flags);
    if (count <= 0)
        return count == 0 ? -ECONNRESET : failure();
    account(connection, bytes, count, -1);
    return 0;
}

int sb_loopback_send(sb_loopback *client, uint64_t index) {
    sb_loopback_connection *connection = &client->connections[client->sent++ % client->count];
    ssize_t count = send(connection->descriptor, &index, sizeof index, MSG_NOSIGNAL);
    if (count != sizeof index)
        return count < 0 ? failure() : -ETIMEDOUT;
    account(connection, &index, count, 1);
    int error = receive(connection, MSG_DONTWAIT);
    return error == -ETIMEDOUT ? 0 : error;
}

int sb_loopback_collect(sb_loopback *client) {
    for (unsigned i = 0; i < client->count; i++) {
        sb_loopback_connection *connection = &client->connections[i];
        while (connection->bytes_owed > 0) {
            int error = receive(connection, 0);
            if (error)
                return error;
        }
        if (connection->bytes_owed != 0 || connection->byte_sum_owed != 0)
            return -EBADMSG;
    }
    return 0;
}

void sb_loopback_close(sb_loopback *client) {
    while (client->count > 0)
        close(client->connections[--client->count].descriptor);
    if (client->listener >= 0)
        close(client->listener);
    client->listener = -1;
}
