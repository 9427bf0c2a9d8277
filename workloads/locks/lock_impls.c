#include "workloads/locks/lock_impls.h"

#include "workloads/loaded_plugin.h"
#include "workloads/peers/registry.h"

#include <stealbench/clh.h>
#include <stealbench/lock.h>
#include <stealbench/mutex.h>

_Static_assert(sizeof(sb_lock) <= sizeof(sb_lock_storage), "the largest lock must fit");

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

_Static_assert(SB_PLUGIN_LOCK_SIZE <= sizeof(sb_lock_storage), "a plug-in's lock must fit");

static sb_plugin_lock loaded;

static int plugin_init(void *lock, sb_wait_policy wait) {
    loaded = *sb_loaded_plugin()->lock;
    if (loaded.init)
        loaded.init(lock, wait);
    return 0;
}

static void plugin_acquire(void *lock, void *local) {
    (void)local;
    loaded.acquire(lock);
}

static void plugin_release(void *lock, void *local) {
    (void)local;
    loaded.release(lock);
}

SB_LOCK_LOOP(plugin)

/* It may ignore the wait policy, so it is taken to spin. */
static const sb_lock_impl plugin = {.busy_waits = true, .init = plugin_init, SB_LOCK_CALLS(plugin)};

/* One line for each of our locks. */
#define OUR_LOCKS(X)                                                                               \
    X("clh", clh)                                                                                  \
    X("fair", fair)                                                                                \
    X("barging", barging)                                                                          \
    X("mutex", mutex)                                                                              \
    X("plugin", plugin)

#define NAME(name, impl) name,
#define ADDRESS(name, impl) &(impl),

const sb_param sb_param_lock_impl = {.name = "impl",
                                     .help = "the lock; those of other libraries ignore `wait`",
                                     .kind = SB_PARAM_CHOICE,
                                     .fallback = "mutex",
                                     .choices =
                                         (const char *const[]){OUR_LOCKS(NAME) SB_LOCK_PEERS}};

const sb_lock_impl *sb_lock_impl_of(const sb_trial *trial) {
    static const sb_lock_impl *const ours[] = {OUR_LOCKS(ADDRESS)};
    const sb_peer *peer = sb_peer_of(trial);
    return peer ? peer->lock : ours[sb_trial_integer(trial, "impl")];
}
