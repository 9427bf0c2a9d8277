#include "locks/preload/monitor.h"

#include "locks/mutex_queue.h"
#include "locks/parker.h"
#include "locks/preload/preload.h"
#include "locks/word_lock.h"

#include <stealbench/lock.h>

#include <string.h>

enum { CACHE_BITS = 8, CHUNK_SIZE = 1 << 16, POLL_NS = 50000 };

typedef struct spare_parker {
    sb_parker parker;
    struct spare_parker *next_free;
} spare_parker;

/* It is wiped, so the child of a fork starts with no spares and a free guard. */
static struct {
    struct {
        _Alignas(SB_CACHE_LINE) _Atomic(sb_monitor *) monitor;
    } cache[1 << CACHE_BITS];
    uint32_t guard; /* of the fields below */
    sb_monitor *free_monitors;
    spare_parker *free_parkers;
    unsigned char *chunk;
    size_t chunk_left;
} * spares;

bool sb_monitors_always;
static const sb_monitor_type *our_type;
static const sb_plugin_lock *plugin;
static pthread_key_t exit_key;

/*
 * Our locks know their owner, and a monitor's must not: it is acquired on behalf of other threads,
 * and its holder may wait for it. So the owner is erased after each acquire, and filled in again
 * just before the release.
 */
static bool disown(const void **owner, int error) {
    if (!error)
        __atomic_store_n(owner, NULL, __ATOMIC_RELAXED);
    return !error;
}

static void own(const void **owner) {
    __atomic_store_n(owner, __builtin_thread_pointer(), __ATOMIC_RELAXED);
}

static void mutex_init(void *lock, sb_wait_policy wait) {
    sb_mutex_init(lock, wait);
}

static bool mutex_acquire_until(void *lock, int64_t deadline) {
    sb_mutex *mutex = lock;
    return disown(&mutex->owner, deadline == SB_FOREVER ? sb_mutex_acquire(mutex)
                                                        : sb_mutex_acquire_until(mutex, deadline));
}

static bool mutex_try_acquire(void *lock) {
    sb_mutex *mutex = lock;
    return disown(&mutex->owner, sb_mutex_try_acquire(mutex));
}

static void mutex_release(void *lock, bool for_wait) {
    sb_mutex *mutex = lock;
    own(&mutex->owner);
    if (for_wait)
        sb_mutex_release_for_wait(mutex);
    else
        sb_mutex_release(mutex);
}

static void barging_init(void *lock, sb_wait_policy wait) {
    sb_lock_init(lock, SB_SYNC_BARGING, wait);
}

static void fair_init(void *lock, sb_wait_policy wait) {
    sb_lock_init(lock, SB_SYNC_FAIR, wait);
}

static bool queued_acquire_until(void *lock, int64_t deadline) {
    sb_lock *queued = lock;
    return disown(&queued->owner, deadline == SB_FOREVER ? sb_lock_acquire(queued)
                                                         : sb_lock_acquire_until(queued, deadline));
}

static bool queued_try_acquire(void *lock) {
    sb_lock *queued = lock;
    return disown(&queued->owner, sb_lock_try_acquire(queued));
}

static void queued_release(void *lock, bool for_wait) {
    (void)for_wait;
    sb_lock *queued = lock;
    own(&queued->owner);
    sb_lock_release(queued);
}

static void plugin_init(void *lock, sb_wait_policy wait) {
    if (plugin->init)
        plugin->init(lock, wait);
}

/* A plug-in has no timeouts, so a timed acquire polls. */
static bool plugin_acquire_until(void *lock, int64_t deadline) {
    if (deadline == SB_FOREVER) {
        plugin->acquire(lock);
        return true;
    }
    while (!plugin->try_acquire(lock)) {
        if (sb_now() >= deadline)
            return false;
        sb_park_uninterruptibly(sb_after(POLL_NS));
    }
    return true;
}

static bool plugin_try_acquire(void *lock) {
    return plugin->try_acquire(lock);
}

static void plugin_release(void *lock, bool for_wait) {
    (void)for_wait;
    plugin->release(lock);
}

static const sb_monitor_type plugin_type = {plugin_init, plugin_acquire_until, plugin_try_acquire,
                                            plugin_release};

static const struct {
    const char *name;
    sb_monitor_type type;
} our_locks[] = {
    {"mutex", {mutex_init, mutex_acquire_until, mutex_try_acquire, mutex_release}},
    {"barging", {barging_init, queued_acquire_until, queued_try_acquire, queued_release}},
    {"fair", {fair_init, queued_acquire_until, queued_try_acquire, queued_release}}};

/* The caller holds the guard. */
static void *allocate(size_t size) {
    size = (size + _Alignof(sb_monitor) - 1) & -_Alignof(sb_monitor);
    if (spares->chunk_left < size) {
        spares->chunk = sb_preload_map(CHUNK_SIZE);
        spares->chunk_left = CHUNK_SIZE;
    }
    spares->chunk_left -= size;
    return spares->chunk + spares->chunk_left;
}

static void recycle_parker(void *value) {
    spare_parker *spare = value;
    sb_parker_install(NULL);
    sb_word_lock(&spares->guard);
    spare->next_free = spares->free_parkers;
    spares->free_parkers = spare;
    sb_word_unlock(&spares->guard);
}

void sb_monitor_prepare_to_wait(void) {
    if (sb_parker_current())
        return;
    sb_word_lock(&spares->guard);
    spare_parker *spare = spares->free_parkers;
    if (spare)
        spares->free_parkers = spare->next_free;
    else
        spare = allocate(sizeof *spare);
    sb_word_unlock(&spares->guard);
    sb_parker_reset(&spare->parker);
    sb_parker_install(&spare->parker);
    /* The key is among the program's first 32, whose values glibc stores without allocating. */
    pthread_setspecific(exit_key, spare);
}

void sb_monitors_start(const char *lock) {
    const char *name = strcmp(lock, "plugin") == 0 ? "mutex" : lock;
    for (size_t i = 0; i < sizeof our_locks / sizeof *our_locks; i++)
        if (strcmp(name, our_locks[i].name) == 0)
            our_type = &our_locks[i].type;
    if (!our_type)
        sb_preload_fail("unknown " SB_PRELOAD_LOCK ": ", lock);
    spares = sb_preload_map(sizeof *spares);
    if (pthread_key_create(&exit_key, recycle_parker) != 0)
        sb_preload_fail("the interposer cannot create a thread-specific key", "");
}

void sb_monitors_use_plugin(const sb_plugin_lock *lock) {
    plugin = lock;
    /* Release pairs with the acquire in sb_monitor_borrow. */
    __atomic_store_n(&sb_monitors_always, true, __ATOMIC_RELEASE);
}

static _Atomic(sb_monitor *) *cache_slot(const void *mutex) {
    return &spares->cache[sb_hash_address(mutex, CACHE_BITS)].monitor;
}

/* Returns a spare, or else a monitor that is all zeros. */
static sb_monitor *take_spare(const void *mutex) {
    /* Acquire pairs with the release in sb_monitor_return. */
    sb_monitor *monitor = atomic_exchange_explicit(cache_slot(mutex), NULL, memory_order_acquire);
    if (monitor)
        return monitor;
    sb_word_lock(&spares->guard);
    monitor = spares->free_monitors;
    if (monitor)
        spares->free_monitors = monitor->next_free;
    else
        monitor = allocate(sizeof *monitor);
    sb_word_unlock(&spares->guard);
    return monitor;
}

/* A spare of ours stays held, which saves a release and an acquire. A plug-in's is free, because
 * only the thread that acquired it may release it. */
sb_monitor *sb_monitor_borrow(const void *mutex, bool for_another_thread) {
    bool uses_plugin =
        !for_another_thread && __atomic_load_n(&sb_monitors_always, __ATOMIC_ACQUIRE);
    const sb_monitor_type *type = uses_plugin ? &plugin_type : our_type;
    sb_monitor *monitor;
    /* The types mix only while the plug-in is being loaded, so few spares are dropped here. */
    do
        monitor = take_spare(mutex);
    while (monitor->type && monitor->type != type);
    bool is_new = !monitor->type;
    if (is_new) {
        monitor->type = type;
        type->init(monitor->lock, sb_preload_wait);
    }
    if (is_new || uses_plugin)
        type->acquire_until(monitor->lock, SB_FOREVER);
    return monitor;
}

void sb_monitor_return(const void *mutex, sb_monitor *monitor) {
    if (monitor->type == &plugin_type)
        plugin->release(monitor->lock);
    sb_monitor *displaced =
        atomic_exchange_explicit(cache_slot(mutex), monitor, memory_order_acq_rel);
    if (!displaced)
        return;
    sb_word_lock(&spares->guard);
    displaced->next_free = spares->free_monitors;
    spares->free_monitors = displaced;
    sb_word_unlock(&spares->guard);
}
