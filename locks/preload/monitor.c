#include "locks/preload/monitor.h"

#include "locks/parker.h"
#include "locks/preload/preload.h"
#include "locks/word_lock.h"

#include <string.h>

enum { CACHE_BITS = 8, CHUNK_SIZE = 1 << 16, POLL_NS = 50000 };

typedef struct spare_parker {
    sb_parker parker;
    struct spare_parker *next_free;
} spare_parker;

/* It is wiped, so the child of a fork starts with no spares and a free lock. */
static struct {
    struct {
        _Alignas(SB_CACHE_LINE) _Atomic(sb_monitor *) monitor;
    } cache[1 << CACHE_BITS];
    uint32_t lock; /* of the fields below */
    sb_monitor *free_monitors;
    spare_parker *free_parkers;
    unsigned char *chunk;
    size_t chunk_left;
} * spares;

bool sb_monitors_always;
static const sb_lock_type *our_type;
static sb_lock_type plugin_type;
static pthread_key_t exit_key;

/* Some locks know their owner, and a monitor's must not: it is acquired on behalf of other threads,
 * and its holder may wait for it. So the owner is erased after each acquire, and filled in again
 * just before the release. */
static void set_owner(sb_monitor *monitor, const void *owner) {
    if (monitor->type->owner)
        __atomic_store_n(monitor->type->owner(monitor->lock), owner, __ATOMIC_RELAXED);
}

bool sb_monitor_try_acquire(sb_monitor *monitor) {
    if (!monitor->type->try_acquire(monitor->lock))
        return false;
    set_owner(monitor, NULL);
    return true;
}

/* For a lock that has no timeouts of its own. */
static bool poll_until(sb_monitor *monitor, int64_t deadline) {
    while (!sb_monitor_try_acquire(monitor)) {
        if (sb_now() >= deadline)
            return false;
        sb_park_uninterruptibly(sb_after(POLL_NS));
    }
    return true;
}

bool sb_monitor_acquire(sb_monitor *monitor, int64_t deadline) {
    if (deadline == SB_FOREVER)
        monitor->type->acquire(monitor->lock);
    else if (!monitor->type->acquire_until)
        return poll_until(monitor, deadline);
    else if (!monitor->type->acquire_until(monitor->lock, deadline))
        return false;
    set_owner(monitor, NULL);
    return true;
}

void sb_monitor_release(sb_monitor *monitor, bool for_wait) {
    const sb_lock_type *type = monitor->type;
    set_owner(monitor, __builtin_thread_pointer());
    (for_wait && type->release_for_wait ? type->release_for_wait : type->release)(monitor->lock);
}

/* The caller holds spares->lock. */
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
    sb_word_lock(&spares->lock);
    spare->next_free = spares->free_parkers;
    spares->free_parkers = spare;
    sb_word_unlock(&spares->lock);
}

void sb_monitor_prepare_to_wait(void) {
    if (sb_parker_current())
        return;
    sb_word_lock(&spares->lock);
    spare_parker *spare = spares->free_parkers;
    if (spare)
        spares->free_parkers = spare->next_free;
    else
        spare = allocate(sizeof *spare);
    sb_word_unlock(&spares->lock);
    sb_parker_reset(&spare->parker);
    sb_parker_install(&spare->parker);
    /* The key is among the program's first 32, whose values glibc stores without allocating. */
    pthread_setspecific(exit_key, spare);
}

void sb_monitors_start(const char *lock) {
    our_type = sb_lock_type_named(strcmp(lock, "plugin") == 0 ? "mutex" : lock);
    if (!our_type || !our_type->try_acquire)
        sb_preload_fail("unknown " SB_PRELOAD_LOCK ": ", lock);
    spares = sb_preload_map(sizeof *spares);
    if (pthread_key_create(&exit_key, recycle_parker) != 0)
        sb_preload_fail("the interposer cannot create a thread-specific key", "");
}

void sb_monitors_use_plugin(const sb_plugin_lock *lock) {
    plugin_type = sb_lock_type_of_plugin(lock);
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
    sb_word_lock(&spares->lock);
    monitor = spares->free_monitors;
    if (monitor)
        spares->free_monitors = monitor->next_free;
    else
        monitor = allocate(sizeof *monitor);
    sb_word_unlock(&spares->lock);
    return monitor;
}

/* A spare of ours stays held, which saves a release and an acquire. A plug-in's is free, because
 * only the thread that acquired it may release it. */
sb_monitor *sb_monitor_borrow(const void *mutex, bool for_another_thread) {
    bool uses_plugin =
        !for_another_thread && __atomic_load_n(&sb_monitors_always, __ATOMIC_ACQUIRE);
    const sb_lock_type *type = uses_plugin ? &plugin_type : our_type;
    sb_monitor *monitor;
    /* The types mix only while the plug-in is being loaded, so few spares are dropped here. */
    do
        monitor = take_spare(mutex);
    while (monitor->type && monitor->type != type);
    bool is_new = !monitor->type;
    if (is_new) {
        monitor->type = type;
        if (type->init)
            type->init(monitor->lock, sb_preload_wait);
    }
    if (is_new || uses_plugin)
        sb_monitor_acquire(monitor, SB_FOREVER);
    return monitor;
}

void sb_monitor_return(const void *mutex, sb_monitor *monitor) {
    if (monitor->type == &plugin_type)
        sb_monitor_release(monitor, false);
    sb_monitor *displaced =
        atomic_exchange_explicit(cache_slot(mutex), monitor, memory_order_acq_rel);
    if (!displaced)
        return;
    sb_word_lock(&spares->lock);
    displaced->next_free = spares->free_monitors;
    spares->free_monitors = displaced;
    sb_word_unlock(&spares->lock);
}
