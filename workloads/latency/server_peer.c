/*
 * A server in a peer's process. `run 1` is sb_server_kind's `start`, and `run 2` its `drain`.
 *
 * The file that the key `arrivals` names holds 64-bit integers: the start, and then each
 * sb_arrival. So the peer issues the very requests that we would. At `report` it writes the file
 * back, with times of the monotonic clock.
 */
#include "workloads/latency/server.h"
#include "workloads/measure/work.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

enum { KEY_SIZE = 48 };

typedef struct {
    sb_peer_process *process;
    int file;
} peer_server;

static bool transfer(ssize_t (*move)(int, const struct iovec *, int, off_t), int file,
                     int64_t *start, sb_open_loop *loop) {
    struct iovec parts[] = {{start, sizeof *start},
                            {loop->arrivals, loop->count * sizeof *loop->arrivals}};
    return move(file, parts, 2, 0) == (ssize_t)(parts[0].iov_len + parts[1].iov_len);
}

static sb_outcome launch(sb_server *server, peer_server *self) {
    sb_trial *trial = server->trial;
    const struct {
        const char *prefix;
        uint64_t value;
    } numbers[] = {
        {"arrivals=/proc/self/fd/", (uint64_t)self->file},
        {"carriers=", server->parallelism},
        {"port=", server->client ? ntohs(server->client->address.sin_port) : 0},
        {"connections=", server->client ? SB_LOOPBACK_CONNECTIONS : 0},
        {"grace_ns=", SB_OPEN_LOOP_GRACE_NS},
        {"hog_sleep_ns=", SB_HOG_SLEEP_NS},
        {"service_steps=", sb_work_steps(trial, sb_trial_integer(trial, "service"))},
        {"hog_steps=", server->hog_steps},
        {"slice_steps=", server->slice_steps},
    };
    enum { COUNT = sizeof numbers / sizeof *numbers };
    char texts[COUNT][KEY_SIZE];
    const char *keys[COUNT + 1] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        snprintf(texts[i], KEY_SIZE, "%s%" PRIu64, numbers[i].prefix, numbers[i].value);
        keys[i] = texts[i];
    }
    return sb_peer_start(&self->process, trial, server->peer->program, keys);
}

static sb_outcome open_server(sb_server *server) {
    if (server->peer->no_bulkhead && sb_trial_is(server->trial, "bulkhead", "on"))
        return sb_trial_note(server->trial, SB_SKIPPED, "%s", server->peer->no_bulkhead);
    peer_server *self = server->state = sb_trial_allocate(server->trial, sizeof *self);
    self->file = memfd_create("arrivals", 0);
    if (self->file < 0 || !transfer(pwritev, self->file, &server->loop->start, server->loop))
        return sb_trial_note(server->trial, SB_FAILED, "cannot hand the arrivals over: %m");
    return launch(server, self);
}

static sb_outcome start(sb_server *server) {
    return sb_peer_run(((peer_server *)server->state)->process, 1);
}

static sb_outcome drain(sb_server *server) {
    return sb_peer_run(((peer_server *)server->state)->process, 2);
}

static sb_outcome report(sb_server *server) {
    peer_server *self = server->state;
    sb_outcome outcome = sb_peer_report(self->process);
    if (outcome != SB_OK)
        return outcome;
    int64_t started;
    if (!transfer(preadv, self->file, &started, server->loop))
        return sb_trial_note(server->trial, SB_FAILED, "the peer did not return every arrival");
    if (!server->client)
        sb_open_loop_start_at(server->loop, started);
    return SB_OK;
}

static void close_server(sb_server *server) {
    peer_server *self = server->state;
    if (self && self->process)
        sb_peer_stop(self->process);
    if (self && self->file >= 0)
        close(self->file);
}

const sb_server_kind sb_server_of_peer = {open_server, start, drain, report, close_server};
