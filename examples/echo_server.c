/* An echo server with a virtual thread for each connection, and a hundred clients to try it. */
#include <stealbench/io.h>
#include <stealbench/vthread.h>

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CLIENTS = 100 };
#define PATIENCE_NS INT64_C(30000000000)
#define BACK_OFF_NS 10000000

static sb_io listener;
static struct sockaddr_in address;

static void *echo(void *argument) {
    sb_io *connection = argument;
    char buffer[4096];
    ssize_t count;
    while ((count = sb_io_read(*connection, buffer, sizeof buffer, sb_after(PATIENCE_NS))) > 0)
        if (sb_io_write(*connection, buffer, (size_t)count, NULL, sb_after(PATIENCE_NS)) != 0)
            break;
    sb_io_close(*connection);
    free(connection);
    return NULL;
}

static int accept_one(void) {
    sb_io *connection = malloc(sizeof *connection);
    if (!connection)
        return -ENOMEM;
    int error = sb_io_accept(listener, connection, SB_FOREVER);
    if (error || (error = sb_vthread_spawn(NULL, NULL, echo, connection)) != 0) {
        sb_io_close(*connection);
        free(connection);
    }
    return error;
}

/* Ends when the listener is closed. A shortage of descriptors or memory may pass. */
static void *serve(void *unused) {
    for (int error; (error = accept_one()) != -EBADF;)
        if (error)
            sb_sleep_until(sb_after(BACK_OFF_NS));
    return unused;
}

static int open_socket(sb_io *io) {
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0)
        return -sb_errno;
    int error = sb_io_adopt(io, descriptor);
    if (error)
        close(descriptor);
    return error;
}

/* On a loopback port that the kernel picks. */
static int start_listening(void) {
    int error = open_socket(&listener);
    if (error)
        return error;
    int descriptor = sb_io_descriptor(listener);
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    if (bind(descriptor, (struct sockaddr *)&address, length) != 0 ||
        listen(descriptor, SOMAXCONN) != 0 ||
        getsockname(descriptor, (struct sockaddr *)&address, &length) != 0)
        return -sb_errno;
    return 0;
}

static bool is_echoed(sb_io io, const char *text) {
    int64_t deadline = sb_after(PATIENCE_NS);
    if (sb_io_connect(io, (struct sockaddr *)&address, sizeof address, deadline) != 0 ||
        sb_io_write(io, text, strlen(text), NULL, deadline) != 0 ||
        shutdown(sb_io_descriptor(io), SHUT_WR) != 0)
        return false;
    char reply[64] = "";
    size_t size = 0;
    ssize_t count;
    while ((count = sb_io_read(io, reply + size, sizeof reply - 1 - size, deadline)) > 0)
        size += (size_t)count;
    return count == 0 && strcmp(reply, text) == 0;
}

/* Returns its text if that came back. */
static void *ask(void *text) {
    sb_io io = {0};
    bool echoed = open_socket(&io) == 0 && is_echoed(io, text);
    sb_io_close(io);
    return echoed ? text : NULL;
}

static void require(int error, const char *step) {
    if (error) {
        fprintf(stderr, "cannot %s: %s\n", step, strerror(-error));
        exit(1);
    }
}

int main(void) {
    sb_scheduler *scheduler;
    require(sb_scheduler_create(&scheduler, NULL), "create a scheduler");
    require(start_listening(), "listen");
    require(sb_vthread_spawn(scheduler, NULL, serve, NULL), "start the server");

    sb_vthread *clients[CLIENTS];
    char texts[CLIENTS][32];
    for (int i = 0; i < CLIENTS; i++) {
        snprintf(texts[i], sizeof texts[i], "hello from client %d", i);
        require(sb_vthread_spawn(scheduler, &clients[i], ask, texts[i]), "start a client");
    }
    int echoes = 0;
    for (int i = 0; i < CLIENTS; i++) {
        void *echoed;
        require(sb_vthread_join(clients[i], &echoed), "join a client");
        echoes += echoed != NULL;
    }
    sb_io_close(listener);
    sb_scheduler_destroy(scheduler);
    printf("%d of %d clients heard their echo\n", echoes, CLIENTS);
    return echoes != CLIENTS;
}

/* Prints: 100 of 100 clients heard their echo */
