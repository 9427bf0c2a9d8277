/*
 * An event that the poller's thread picks up must cross to a carrier, which costs two context
 * switches. So busy carriers poll for themselves, and the thread stands by meanwhile.
 * It takes over again when the last of them stops, or when none has polled for a whole period, as
 * happens when they all run long computations. No event depends on a carrier.
 */
#include "pool/io/poller.h"

#include "locks/race_point.h"
#include "locks/sanitizers.h"
#include "locks/word_lock.h"
#include "pool/hooks.h"
#include "pool/system/environment.h"
#include "pool/tuning.h"

#include <stealbench/unstable.h>

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH = 128 };

static uint32_t start_lock;
static atomic_bool running; /* its release publishes the two below */
static int instance;
static sb_poller_handler *handle_event;
static sb_environment environment;

static atomic_uint polling_carriers; /* a futex */
static atomic_bool is_standing_by, was_polled;

/* Returns how many events there were, or -errno. */
__attribute__((noinline)) static int poll_once(int timeout_ms) {
    struct epoll_event events[BATCH];
    int count = epoll_wait(instance, events, BATCH, timeout_ms);
    if (count < 0)
        return -errno;
    if (count > 0)
        SB_RACE_POINT("poller.woken");
    for (int i = 0; i < count; i++)
        handle_event(events[i].data.u64, events[i].events);
    return count;
}

/* Either the last polling carrier sees `is_standing_by`, or the futex sees that it has ended. */
static void stand_by(void) {
    for (unsigned count; (count = polling_carriers) > 0 && atomic_exchange(&was_polled, false);) {
        is_standing_by = true;
        SB_RACE_POINT("poller.standing_by");
        int64_t end = sb_after(SB_POLLER_STAND_BY_NS);
        do
            sb_futex_wait(&polling_carriers, count, end);
        while ((count = polling_carriers) > 0 && sb_now() < end);
        is_standing_by = false;
    }
}

static void *poller_main(void *unused) {
    sb_environment_enter(&environment, "sb-poller", false);
    /* Any other error means that the program has closed the instance. */
    for (int count; (count = poll_once(-1)) >= 0 || count == -EINTR;)
        stand_by();
    return unused;
}

static void begin_polling(void) {
    polling_carriers++;
}

static int poll_on_carrier(void) {
    if (!atomic_load_explicit(&running, memory_order_acquire))
        return 0;
    sb_note_acquire(&running);
    if (!atomic_load_explicit(&was_polled, memory_order_relaxed))
        atomic_store_explicit(&was_polled, true, memory_order_relaxed);
    return poll_once(0);
}

static void end_polling(void) {
    if (--polling_carriers == 0 && is_standing_by)
        sb_futex_wake(&polling_carriers, 1);
}

static const sb_poll_hooks hooks = {begin_polling, poll_on_carrier, end_polling};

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
    sb_poll_hooks_install(&hooks);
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
    sb_word_lock(&start_lock);
    int error = atomic_load_explicit(&running, memory_order_relaxed) ? 0 : start(handler);
    sb_word_unlock(&start_lock);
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
    start_lock = 0;
    polling_carriers = 0;
}
