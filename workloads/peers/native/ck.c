/* Concurrency Kit's queue spinlocks. */
#include "locks/classic/table.h"
#include "workloads/peers/peer.h"

#ifdef SB_CK_VERSION
/* Or it would drop its assembly for plain built-ins under a static analyser. */
#define CK_USE_CC_BUILTINS 0
#include <ck_spinlock.h>

/* The queue's tail, or a thread's present node. Nodes change hands, which is safe because no thread
 * ends while another uses a lock. */
typedef struct {
    ck_spinlock_clh_t *node;
    _Alignas(2 * SB_CACHE_LINE) ck_spinlock_clh_t first_node;
} clh_storage;

_Static_assert(sizeof(clh_storage) <= SB_PLUGIN_LOCK_SIZE, "a node must fit");

static _Thread_local clh_storage own_clh;
static _Thread_local _Alignas(2 * SB_CACHE_LINE) ck_spinlock_mcs_context_t own_mcs;

static void clh_init(void *lock, sb_wait_policy wait) {
    (void)wait;
    clh_storage *storage = lock;
    ck_spinlock_clh_init(&storage->node, &storage->first_node);
}

static void clh_acquire(void *lock) {
    if (!own_clh.node)
        own_clh.node = &own_clh.first_node;
    ck_spinlock_clh_lock(&((clh_storage *)lock)->node, own_clh.node);
}

static void clh_release(void *lock) {
    (void)lock;
    ck_spinlock_clh_unlock(&own_clh.node);
}

const sb_peer sb_peer_ck_clh = {
    .version = "Concurrency Kit " SB_CK_VERSION,
    .lock =
        &(const sb_lock_type){.init = clh_init, .acquire = clh_acquire, .release = clh_release}};

static void mcs_acquire(void *lock) {
    ck_spinlock_mcs_lock(lock, &own_mcs);
}

static void mcs_release(void *lock) {
    ck_spinlock_mcs_unlock(lock, &own_mcs);
}

const sb_peer sb_peer_ck_mcs = {
    .version = "Concurrency Kit " SB_CK_VERSION,
    .lock = &(const sb_lock_type){.acquire = mcs_acquire, .release = mcs_release}};
#else
#define NO_CK "built without Concurrency Kit: run `make peers`"
const sb_peer sb_peer_ck_clh = {.absent = NO_CK}, sb_peer_ck_mcs = {.absent = NO_CK};
#endif
