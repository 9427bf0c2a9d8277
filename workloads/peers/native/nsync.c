/* nsync's mutex. */
#include "workloads/locks/lock_loop.h"
#include "workloads/peers/peer.h"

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

const sb_peer sb_peer_nsync = {.lock = &(const sb_lock_impl){.init = mu_init, SB_LOCK_CALLS(mu)}};
#else
const sb_peer sb_peer_nsync = {.absent = "built without nsync: run `make peers`"};
#endif
