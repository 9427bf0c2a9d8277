/*
 * A monitor is a lock of the table, or a plug-in's, on loan to a pthread mutex. mutex.c says when.
 * Monitors are wiped by a fork and never freed, so there are only as many as were once in use at
 * the same time, plus a small cache.
 */
#ifndef SB_LOCKS_PRELOAD_MONITOR_H
#define SB_LOCKS_PRELOAD_MONITOR_H

#include "locks/classic/table.h"

typedef struct sb_monitor {
    const sb_lock_type *type; /* NULL if the monitor is from before a fork */
    struct sb_monitor *next_free;
    _Alignas(2 * SB_CACHE_LINE) unsigned char lock[SB_PLUGIN_LOCK_SIZE];
} sb_monitor;

/* Whether a plug-in's lock is to see every acquire, and not only the contended ones. */
extern bool sb_monitors_always __attribute__((visibility("hidden")));

/* With "plugin", the default mutex stands in until sb_monitors_use_plugin. */
void sb_monitors_start(const char *lock);
void sb_monitors_use_plugin(const sb_plugin_lock *lock);

/* A monitor that is held: by the caller, or else on behalf of another thread. `mutex` only spreads
 * the callers over the cache. */
sb_monitor *sb_monitor_borrow(const void *mutex, bool for_another_thread);

/* These never ask who holds the monitor. `for_wait` says that the caller will not want it again
 * soon. */
bool sb_monitor_acquire(sb_monitor *monitor, int64_t deadline);
bool sb_monitor_try_acquire(sb_monitor *monitor);
void sb_monitor_release(sb_monitor *monitor, bool for_wait);

/* Takes back a monitor that is held and has no waiters. */
void sb_monitor_return(const void *mutex, sb_monitor *monitor);

/* Gives the caller a parker if it has none. The library would get one from malloc. */
void sb_monitor_prepare_to_wait(void);

#endif
