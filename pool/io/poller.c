#include "pool/io/poller.h"

#include "locks/guard.h"
#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "pool/environment.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH = 128 };

static uint32_t start_guard;
static atomic_bool running; /* its release publishes the two below */
static int instance;
static sb_poller_handler *handle_event;
static sb_environment environment;

static void *poller_main(void *unused) {
    sb_environment_enter(&environment, "sb-poller", false);
    struct epoll_event events[BATCH];
    for (;;) {
        int count = epoll_wait(instance, events, BATCH, -1);
        if (count < 0 && errno != EINTR) /* the program has closed the instance */
            return unused;
        SB_RACE_POINT("poller.woken");
        for (int i = 0; i < count; i++)
            handle_event(events[i].data.u64, events[i].events);
    }
}

static int start_thread(void) {
    sb_environment_of_process(&environment);
    pthread_t thread;
    int error = sb_environment_start_thread(&environment, &thread, 0, poller_main, NULL);
    if (!error)
        pthread_detach(thread);
    return error;
}

/* Out of line, as all here that reads errno: the caller may have changed carrier. */
__attribute__((noinline)) static int start(sb_poller_handler *handler) {
    handle_event = handler;
    instance = epoll_create1(EPOLL_CLOEXEC);
    if (instance < 0)
        return -errno;
    int error = start_thread();
    sb_note_release(&running);
    if (error)
        close(instance);
    else
        atomic_store_explicit(&running, true, memory_order_release);
    return error;
}

int sb_poller_start(sb_poller_handler *handler) {
    if (atomic_load_explicit(&running, memory_order_acquire)) {
        sb_note_acquire(&running);
        return 0;
    }
    SB_RACE_POINT("poller.starting");
    sb_guard_take(&start_guard);
    int error = atomic_load_explicit(&running, memory_order_relaxed) ? 0 : start(handler);
    sb_guard_drop(&start_guard);
    return error;
}

__attribute__((noinline)) static int control(int change, int descriptor, uint64_t key,
                                             uint32_t more_events) {
    SB_RACE_POINT("poller.control");
    struct epoll_event event = {EPOLLET | EPOLLIN | EPOLLRDHUP | more_events, {.u64 = key}};
    return epoll_ctl(instance, change, descriptor, &event) == 0 ? 0 : -errno;
}

int sb_poller_add(int descriptor, uint64_t key) {
    return control(EPOLL_CTL_ADD, descriptor, key, 0);
}

int sb_poller_watch_output(int descriptor, uint64_t key) {
    return control(EPOLL_CTL_MOD, descriptor, key, EPOLLOUT);
}

void sb_poller_remove(int descriptor) {
    control(EPOLL_CTL_DEL, descriptor, 0, 0);
}

void sb_poller_forget(void) {
    if (atomic_exchange_explicit(&running, false, memory_order_relaxed))
        close(instance);
    start_guard = 0;
}
