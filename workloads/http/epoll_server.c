/* Plain event loops, each with a share of the connections: the least that a server can do. It has
 * no deadlines, and computes a heavy request in the loop. */
#include "workloads/http/site.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH = 128 };

typedef struct {
    int descriptor;
    size_t size;
    char request[SB_HTTP_REQUEST_BYTES];
} connection;

/* A process is one trial. */
static const sb_http_site *site;
static sb_trial *trial;
static connection *connections;
static int instances[SB_MAX_THREADS];

/* A reply fits the socket's empty buffer, so this never blocks. */
static bool reply_with(const connection *to, const char *bytes) {
    return send(to->descriptor, bytes, site->reply_size, MSG_NOSIGNAL) == (ssize_t)site->reply_size;
}

static bool reply_with_file(const connection *to) {
    char reply[SB_HTTP_REPLY_BYTES];
    memcpy(reply, site->reply, site->head_size);
    int file = open(site->file, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t count = read(file, reply + site->head_size, SB_HTTP_FILE_BYTES);
    close(file);
    return count == SB_HTTP_FILE_BYTES && reply_with(to, reply);
}

static bool serve(connection *self) {
    ssize_t count =
        read(self->descriptor, self->request + self->size, sizeof self->request - self->size);
    if (count <= 0)
        return false;
    self->size += (size_t)count;
    if (!sb_http_take_request(site, self->request, self->size))
        return true;
    self->size = 0;
    return site->file ? reply_with_file(self) : reply_with(self, site->reply);
}

static void *loop(void *instance) {
    trial->place_thread(trial, SB_WHOLE_PLACEMENT);
    struct epoll_event events[BATCH];
    for (int count;
         (count = epoll_wait(*(int *)instance, events, BATCH, -1)) >= 0 || errno == EINTR;)
        for (int i = 0; i < count; i++) {
            connection *ready = events[i].data.ptr;
            if (!serve(ready))
                close(ready->descriptor);
        }
    return NULL;
}

int sb_http_serve_in_event_loops(const sb_http_site *served, sb_trial *owner) {
    site = served;
    trial = owner;
    unsigned loops = (unsigned)sb_trial_integer(trial, "threads"),
             count = site->light + site->heavy;
    connections = sb_trial_allocate(trial, count * sizeof *connections);
    for (unsigned i = 0; i < loops; i++) {
        pthread_t thread;
        instances[i] = epoll_create1(EPOLL_CLOEXEC);
        int error = instances[i] < 0 ? errno : pthread_create(&thread, NULL, loop, &instances[i]);
        if (error)
            return -error;
    }
    for (unsigned i = 0; i < count; i++) {
        int descriptor = connections[i].descriptor = sb_http_dial(site);
        if (descriptor < 0)
            return descriptor;
        struct epoll_event event = {EPOLLIN, {.ptr = &connections[i]}};
        if (epoll_ctl(instances[i % loops], EPOLL_CTL_ADD, descriptor, &event) != 0)
            return -errno;
    }
    return 0;
}
