/* The library's own locks, in the shape that the table asks for. */
#include "locks/classic/table.h"
#include "locks/mutex_queue.h"

#include <stealbench/clh.h>
#include <stealbench/lock.h>

#include <pthread.h>
#include <stdlib.h>

/* A thread has one handle, so it may hold one such lock at a time. */
static _Thread_local sb_clh_handle handle __attribute__((tls_model("initial-exec")));
static pthread_key_t handle_key;

static void destroy_handle(void *own) {
    sb_clh_handle_destroy(own);
}

static void create_handle_key(void) {
    if (pthread_key_create(&handle_key, destroy_handle) != 0)
        abort();
}

static void clh_init(void *lock, sb_wait_policy wait) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_handle_key);
    if (sb_clh_init(lock, wait) != 0)
        abort();
}

static void clh_acquire(void *lock) {
    if (!handle.node && (sb_clh_handle_init(&handle) || pthread_setspecific(handle_key, &handle)))
        abort();
    sb_clh_lock(lock, &handle);
}

static void clh_release(void *lock) {
    sb_clh_unlock(lock, &handle);
}

static void clh_destroy(void *lock) {
    sb_clh_destroy(lock);
}

const sb_lock_type sb_lock_type_clh = {.size = sizeof(sb_clh),
                                       .init = clh_init,
                                       .acquire = clh_acquire,
                                       .release = clh_release,
                                       .destroy = clh_destroy,
                                       .is_fifo = true,
                                       .can_sleep = true,
                                       .uses_policy = true};

/* The members that sb_lock and sb_mutex have in common, for TYPE `lock` or `mutex`. */
#define DEFINE_CALLS(type)                                                                         \
    static void type##_acquire(void *self) {                                                       \
        sb_##type##_acquire(self);                                                                 \
    }                                                                                              \
    static bool type##_try_acquire(void *self) {                                                   \
        return sb_##type##_try_acquire(self) == 0;                                                 \
    }                                                                                              \
    static bool type##_acquire_until(void *self, int64_t deadline) {                               \
        return sb_##type##_acquire_until(self, deadline) == 0;                                     \
    }                                                                                              \
    static void type##_release(void *self) {                                                       \
        sb_##type##_release(self);                                                                 \
    }                                                                                              \
    static const void **type##_owner(void *self) {                                                 \
        return &((sb_##type *)self)->owner;                                                        \
    }

#define CALLS(type)                                                                                \
    .size = sizeof(sb_##type), .acquire = type##_acquire, .try_acquire = type##_try_acquire,       \
    .acquire_until = type##_acquire_until, .release = type##_release, .owner = type##_owner,       \
    .can_sleep = true, .uses_policy = true

DEFINE_CALLS(lock)
DEFINE_CALLS(mutex)

static void fair_init(void *lock, sb_wait_policy wait) {
    sb_lock_init(lock, SB_SYNC_FAIR, wait);
}

static void barging_init(void *lock, sb_wait_policy wait) {
    sb_lock_init(lock, SB_SYNC_BARGING, wait);
}

static void mutex_init(void *lock, sb_wait_policy wait) {
    sb_mutex_init(lock, wait);
}

static void mutex_release_for_wait(void *lock) {
    sb_mutex_release_for_wait(lock);
}

const sb_lock_type sb_lock_type_fair = {CALLS(lock), .init = fair_init, .is_fifo = true};
const sb_lock_type sb_lock_type_barging = {CALLS(lock), .init = barging_init};
const sb_lock_type sb_lock_type_mutex = {CALLS(mutex), .init = mutex_init,
                                         .release_for_wait = mutex_release_for_wait};
