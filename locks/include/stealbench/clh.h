/* The classic CLH queue lock: strictly first come, first served; not reentrant, no timeouts. */
#ifndef STEALBENCH_CLH_H
#define STEALBENCH_CLH_H

#include <stealbench/wait.h>

/* The fields of both structs are private. */
typedef struct {
    struct sb_clh_node *tail;
    sb_wait_policy wait;
} sb_clh;

/* A place in a queue. A thread needs one for each CLH lock that it holds at the same time. */
typedef struct {
    struct sb_clh_node *node, *predecessor;
    const sb_clh *held;
} sb_clh_handle;

/* 0, -EINVAL or -ENOMEM. */
SB_API int sb_clh_init(sb_clh *lock, sb_wait_policy wait);

/* 0 or -EBUSY. The last owner may call it, and free the lock, right after its unlock. */
SB_API int sb_clh_destroy(sb_clh *lock);

/* 0 or -ENOMEM. */
SB_API int sb_clh_handle_init(sb_clh_handle *handle);

/* 0, or -EBUSY while the handle holds a lock. */
SB_API int sb_clh_handle_destroy(sb_clh_handle *handle);

/* 0, or -EDEADLK if the handle already holds a lock. */
SB_API int sb_clh_lock(sb_clh *lock, sb_clh_handle *handle);

/* 0, or -EPERM if the handle does not hold this lock. */
SB_API int sb_clh_unlock(sb_clh *lock, sb_clh_handle *handle);

#endif
