/* The C library's mutex, plain and adaptive. */
#include "locks/classic/table.h"
#include "workloads/peers/peer.h"

#include <pthread.h>

static void init(void *lock, sb_wait_policy wait) {
    (void)wait;
    pthread_mutex_init(lock, NULL);
}

static void init_adaptive(void *lock, sb_wait_policy wait) {
    (void)wait;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

static void acquire(void *lock) {
    pthread_mutex_lock(lock);
}

static void release(void *lock) {
    pthread_mutex_unlock(lock);
}

const sb_peer sb_peer_pthread = {
    .lock = &(const sb_lock_type){
        .init = init, .acquire = acquire, .release = release, .can_sleep = true}};

const sb_peer sb_peer_pthread_adaptive = {
    .lock = &(const sb_lock_type){
        .init = init_adaptive, .acquire = acquire, .release = release, .can_sleep = true}};
