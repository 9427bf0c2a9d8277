#include "workloads/locks/lock_impls.h"

#include <stealbench/clh.h>
#include <stealbench/lock.h>
#include <stealbench/mutex.h>

_Static_assert(sizeof(sb_lock) <= sizeof(sb_lock_room), "the largest lock must fit");

static int clh_init(void *lock, sb_wait_policy wait) {
    return sb_clh_init(lock, wait);
}

static void clh_destroy(void *lock) {
    sb_clh_destroy(lock);
}

static int clh_init_local(void *local) {
    return sb_clh_handle_init(local);
}

static void clh_destroy_local(void *local) {
    sb_clh_handle_destroy(local);
}

static void clh_acquire(void *lock, void *local) {
    sb_clh_lock(lock, local);
}

static void clh_release(void *lock, void *local) {
    sb_clh_unlock(lock, local);
}

SB_LOCK_LOOP(clh)

static const sb_lock_impl clh = {.init = clh_init,
                                 .destroy = clh_destroy,
                                 .init_local = clh_init_local,
                                 .destroy_local = clh_destroy_local,
                                 SB_LOCK_CALLS(clh)};

static int fair_init(void *lock, sb_wait_policy wait) {
    return sb_lock_init(lock, SB_SYNC_FAIR, wait);
}

static int barging_init(void *lock, sb_wait_policy wait) {
    return sb_lock_init(lock, SB_SYNC_BARGING, wait);
}

static void reentrant_destroy(void *lock) {
    sb_lock_destroy(lock);
}

static void reentrant_acquire(void *lock, void *local) {
    (void)local;
    sb_lock_acquire(lock);
}

static void reentrant_release(void *lock, void *local) {
    (void)local;
    sb_lock_release(lock);
}

SB_LOCK_LOOP(reentrant)

static const sb_lock_impl fair = {
    .init = fair_init, .destroy = reentrant_destroy, SB_LOCK_CALLS(reentrant)};

static const sb_lock_impl barging = {
    .init = barging_init, .destroy = reentrant_destroy, SB_LOCK_CALLS(reentrant)};

static int mutex_init(void *lock, sb_wait_policy wait) {
    return sb_mutex_init(lock, wait);
}

static void mutex_destroy(void *lock) {
    sb_mutex_destroy(lock);
}

static void mutex_acquire(void *lock, void *local) {
    (void)local;
    sb_mutex_acquire(lock);
}

static void mutex_release(void *lock, void *local) {
    (void)local;
    sb_mutex_release(lock);
}

SB_LOCK_LOOP(mutex)

static const sb_lock_impl mutex = {
    .init = mutex_init, .destroy = mutex_destroy, SB_LOCK_CALLS(mutex)};

static const sb_lock_impl in_rust = {.program = &sb_peer_rust};
static const sb_lock_impl in_java = {.program = &sb_peer_java};

/* One line an impl. */
#define IMPLS(X)                                                                                   \
    X("clh", clh)                                                                                  \
    X("fair", fair)                                                                                \
    X("barging", barging)                                                                          \
    X("mutex", mutex)                                                                              \
    X("pthread", sb_peer_pthread)                                                                  \
    X("pthread-adaptive", sb_peer_pthread_adaptive)                                                \
    X("ck-clh", sb_peer_ck_clh)                                                                    \
    X("ck-mcs", sb_peer_ck_mcs)                                                                    \
    X("nsync", sb_peer_nsync)                                                                      \
    X("parking-lot", in_rust)                                                                      \
    X("java-fair", in_java)                                                                        \
    X("java-barging", in_java)

#define NAME(name, impl) name,
#define ADDRESS(name, impl) &(impl),

const sb_lock_impl *const sb_lock_impls[] = {IMPLS(ADDRESS)};

const sb_param sb_param_lock_impl = {.name = "impl",
                                     .help = "the lock; those of other libraries ignore `wait`",
                                     .kind = SB_PARAM_CHOICE,
                                     .fallback = "mutex",
                                     .choices = (const char *const[]){IMPLS(NAME) NULL}};
