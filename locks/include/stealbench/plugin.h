/*
 * The interface of a plug-in: a shared object that stealbench loads with --plugin FILE.so.
 *
 *     static const sb_plugin_lock ticket = {.name = "ticket", .size = sizeof(ticket_lock), ...};
 *     const sb_plugin stealbench_plugin = {.version = SB_PLUGIN_VERSION, .lock = &ticket};
 *
 *     cc -O2 -shared -fPIC ticket.c -o ticket.so
 *
 * A plug-in links against nothing of stealbench. It is loaded into programs that have none of it.
 */
#ifndef STEALBENCH_PLUGIN_H
#define STEALBENCH_PLUGIN_H

#include <stealbench/wait.h>

/* A plug-in that was built with another number is refused. */
#define SB_PLUGIN_VERSION 1

/* The most bytes that a lock may have. They are aligned to SB_CACHE_LINE. */
#define SB_PLUGIN_LOCK_SIZE 256

/*
 * A lock that is not reentrant. The interposer calls it in place of a pthread mutex, perhaps from
 * inside malloc, so no function here may use a pthread mutex or allocate memory.
 */
typedef struct {
    const char *name;
    size_t size;
    /* Optional: prepares `size` bytes that are all zeros. A lock may ignore the wait policy. */
    void (*init)(void *lock, sb_wait_policy wait);
    void (*acquire)(void *lock);
    /* Never waits. Returns whether it acquired the lock, which it must if nobody else wants it. */
    bool (*try_acquire)(void *lock);
    void (*release)(void *lock);
    void *reserved[4];
} sb_plugin_lock;

typedef struct {
    uint32_t version;           /* SB_PLUGIN_VERSION; it is the first field in every version */
    const sb_plugin_lock *lock; /* or NULL */
    const struct sb_plugin_workload *workload; /* or NULL */
    void *reserved[4];
} sb_plugin;

/* The one symbol that a plug-in defines. */
#ifdef __cplusplus
extern "C" __attribute__((visibility("default"))) const sb_plugin stealbench_plugin;
#else
extern __attribute__((visibility("default"))) const sb_plugin stealbench_plugin;
#endif

#endif
