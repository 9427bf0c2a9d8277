/* The C library's mutex, plain and adaptive. */
#include "workloads/locks/lock_loop.h"
#include "workloads/peers/peer.h"

#include <pthread.h>

static int posix_init(void *lock, sb_wait_policy wait) {
    (void)wait;
    return -pthread_mutex_init(lock, NULL);
}

static int posix_init_adaptive(void *lock, sb_wait_policy wait) {
    (void)wait;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    int error = pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    return -error;
}

static void posix_destroy(void *lock) {
    pthread_mutex_destroy(lock);
}

static void posix_acquire(void *lock, void *local) {
    (void)local;
    pthread_mutex_lock(lock);
}

static void posix_release(void *lock, void *local) {
    (void)local;
    pthread_mutex_unlock(lock);
}

SB_LOCK_LOOP(posix)

const sb_peer sb_peer_pthread = {
    .lock =
        &(const sb_lock_impl){.init = posix_init, .destroy = posix_destroy, SB_LOCK_CALLS(posix)}};

const sb_peer sb_peer_pthread_adaptive = {.lock = &(const sb_lock_impl){.init = posix_init_adaptive,
                                                                        .destroy = posix_destroy,
                                                                        SB_LOCK_CALLS(posix)}};
