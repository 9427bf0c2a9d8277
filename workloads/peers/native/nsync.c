/* nsync's mutex. */
#include "locks/classic/table.h"
#include "workloads/peers/peer.h"

#ifdef SB_HAVE_NSYNC
#include <nsync_mu.h>

static void init(void *lock, sb_wait_policy wait) {
    (void)wait;
    nsync_mu_init(lock);
}

static void acquire(void *lock) {
    nsync_mu_lock(lock);
}

static void release(void *lock) {
    nsync_mu_unlock(lock);
}

const sb_peer sb_peer_nsync = {
    .lock = &(const sb_lock_type){
        .init = init, .acquire = acquire, .release = release, .can_sleep = true}};
#else
const sb_peer sb_peer_nsync = {.absent = "built without nsync: run `make peers`"};
#endif
