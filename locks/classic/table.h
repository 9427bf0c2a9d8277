/*
 * Every lock behind one interface, for the workload `lock`, the interposer and the conformance
 * test. The classic locks in this folder are for study, and are no part of the library. In the
 * order of the table, each one solves a problem of the one before it.
 */
#ifndef SB_LOCKS_CLASSIC_TABLE_H
#define SB_LOCKS_CLASSIC_TABLE_H

#include <stealbench/plugin.h>

/*
 * One line a lock: NAME is defined as sb_lock_type_NAME, and is a value of `impl` and of `lock`.
 * The interposer may run inside malloc, so it leaves out a lock that is ALLOCATING. It also
 * releases a lock on another thread than the one that acquired it.
 */
// clang-format off
#define SB_LOCKS(LOCK, ALLOCATING) \
    LOCK(tas) \
    LOCK(ttas) \
    LOCK(backoff) \
    LOCK(ticket) \
    LOCK(mcs) \
    ALLOCATING(clh) \
    LOCK(futex) \
    LOCK(fair) \
    LOCK(barging) \
    LOCK(mutex)
// clang-format on

/* Arguments for SB_LOCKS. */
#define SB_LOCK_NAME(name) #name,
#define SB_LOCK_OMIT(name)

/* The first five members mean what they do in an sb_plugin_lock. The rest are optional. */
typedef struct sb_lock_type {
    size_t size;
    void (*init)(void *lock, sb_wait_policy wait);
    void (*acquire)(void *lock);
    bool (*try_acquire)(void *lock); /* only the interposer needs it */
    void (*release)(void *lock);

    void (*destroy)(void *lock);
    bool (*acquire_until)(void *lock, int64_t deadline);
    /* A release by a thread that will not want the lock again soon. */
    void (*release_for_wait)(void *lock);
    /* Where the lock records its owner. */
    const void **(*owner)(void *lock);

    bool is_fifo;     /* it is granted in the order in which threads reach "lock.queued" */
    bool can_sleep;   /* its waiters give up their CPUs, unless the wait policy says otherwise */
    bool uses_policy; /* `init` heeds the wait policy */
} sb_lock_type;

#define SB_LOCK_DECLARE(name) extern const sb_lock_type sb_lock_type_##name;
SB_LOCKS(SB_LOCK_DECLARE, SB_LOCK_DECLARE)

/* NULL if the table has no such lock. */
const sb_lock_type *sb_lock_type_named(const char *name);

sb_lock_type sb_lock_type_of_plugin(const sb_plugin_lock *lock);

#endif
