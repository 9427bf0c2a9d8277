/* Concurrency Kit's queue spinlocks. */
#include "workloads/locks/lock_loop.h"
#include "workloads/peers/peer.h"

#ifdef SB_CK_VERSION
/* Or it would drop its assembly for plain built-ins under a static analyser. */
#define CK_USE_CC_BUILTINS 0
#include <ck_spinlock.h>

/* The queue's tail, or a thread's present node. Nodes change hands, which is safe because all the
 * storage is freed together. */
typedef struct {
    ck_spinlock_clh_t *node;
    _Alignas(SB_LINE_PAIR) ck_spinlock_clh_t first_node;
} clh_storage;

_Static_assert(sizeof(clh_storage) <= sizeof(sb_lock_storage), "a node must fit");

static int clh_init(void *lock, sb_wait_policy wait) {
    (void)wait;
    clh_storage *storage = lock;
    ck_spinlock_clh_init(&storage->node, &storage->first_node);
    return 0;
}

static int clh_init_local(void *local) {
    clh_storage *storage = local;
    storage->node = &storage->first_node;
    return 0;
}

static void clh_acquire(void *lock, void *local) {
    ck_spinlock_clh_lock(&((clh_storage *)lock)->node, ((clh_storage *)local)->node);
}

static void clh_release(void *lock, void *local) {
    (void)lock;
    ck_spinlock_clh_unlock(&((clh_storage *)local)->node);
}

SB_LOCK_LOOP(clh)

const sb_peer sb_peer_ck_clh = {
    .lock = &(const sb_lock_impl){.busy_waits = true,
                                  .version = "Concurrency Kit " SB_CK_VERSION,
                                  .init = clh_init,
                                  .init_local = clh_init_local,
                                  SB_LOCK_CALLS(clh)}};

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

const sb_peer sb_peer_ck_mcs = {
    .lock = &(const sb_lock_impl){.busy_waits = true,
                                  .version = "Concurrency Kit " SB_CK_VERSION,
                                  .init = mcs_init,
                                  SB_LOCK_CALLS(mcs)}};
#else
#define NO_CK "built without Concurrency Kit: run `make peers`"
const sb_peer sb_peer_ck_clh = {.absent = NO_CK}, sb_peer_ck_mcs = {.absent = NO_CK};
#endif
