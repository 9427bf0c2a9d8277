/* Other libraries' locks, for workload `lock`. */
#include "workloads/locks/lock_impls.h"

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

const sb_lock_impl sb_peer_pthread = {
    .foreign = true, .init = posix_init, .destroy = posix_destroy, SB_LOCK_CALLS(posix)};

const sb_lock_impl sb_peer_pthread_adaptive = {
    .foreign = true, .init = posix_init_adaptive, .destroy = posix_destroy, SB_LOCK_CALLS(posix)};

#ifdef SB_CK_VERSION
/* Or it would drop its assembly for plain built-ins under a static analyser. */
#define CK_USE_CC_BUILTINS 0
#include <ck_spinlock.h>

/* The queue's tail, or a thread's present node. Nodes change hands, which is safe because all the
 * rooms are freed together. */
typedef struct {
    ck_spinlock_clh_t *node;
    _Alignas(SB_LINE_PAIR) ck_spinlock_clh_t first_node;
} clh_room;

_Static_assert(sizeof(clh_room) <= sizeof(sb_lock_room), "a node must fit");

static int clh_init(void *lock, sb_wait_policy wait) {
    (void)wait;
    clh_room *room = lock;
    ck_spinlock_clh_init(&room->node, &room->first_node);
    return 0;
}

static int clh_init_local(void *local) {
    clh_room *room = local;
    room->node = &room->first_node;
    return 0;
}

static void clh_acquire(void *lock, void *local) {
    ck_spinlock_clh_lock(&((clh_room *)lock)->node, ((clh_room *)local)->node);
}

static void clh_release(void *lock, void *local) {
    (void)lock;
    ck_spinlock_clh_unlock(&((clh_room *)local)->node);
}

SB_LOCK_LOOP(clh)

const sb_lock_impl sb_peer_ck_clh = {.foreign = true,
                                     .busy_waits = true,
                                     .version = "Concurrency Kit " SB_CK_VERSION,
                                     .init = clh_init,
                                     .init_local = clh_init_local,
                                     SB_LOCK_CALLS(clh)};

static int mcs_init(void *lock, sb_wait_policy wait) {
    (void)wait;
    ck_spinlock_mcs_init(lock);
    return 0;
}

static void mcs_acquire(void *lock, void *local) {
    ck_spinlock_mcs_lock(lock, local);
}

static void mcs_release(void *lock, void *local) {
    ck_spinlock_mcs_unlock(lock, local);
}

SB_LOCK_LOOP(mcs)

const sb_lock_impl sb_peer_ck_mcs = {.foreign = true,
                                     .busy_waits = true,
                                     .version = "Concurrency Kit " SB_CK_VERSION,
                                     .init = mcs_init,
                                     SB_LOCK_CALLS(mcs)};
#else
#define NO_CK "built without Concurrency Kit: run `make peers`"
const sb_lock_impl sb_peer_ck_clh = {.absent = NO_CK}, sb_peer_ck_mcs = {.absent = NO_CK};
#endif

#ifdef SB_HAVE_NSYNC
#include <nsync_mu.h>

static int mu_init(void *lock, sb_wait_policy wait) {
    (void)wait;
    nsync_mu_init(lock);
    return 0;
}

static void mu_acquire(void *lock, void *local) {
    (void)local;
    nsync_mu_lock(lock);
}

static void mu_release(void *lock, void *local) {
    (void)local;
    nsync_mu_unlock(lock);
}

SB_LOCK_LOOP(mu)

const sb_lock_impl sb_peer_nsync = {.foreign = true, .init = mu_init, SB_LOCK_CALLS(mu)};
#else
const sb_lock_impl sb_peer_nsync = {.absent = "built without nsync: run `make peers`"};
#endif
