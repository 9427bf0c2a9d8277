/* What conditions and the interposer need of the mutex, beyond its public calls. */
#ifndef SB_LOCKS_MUTEX_QUEUE_H
#define SB_LOCKS_MUTEX_QUEUE_H

#include <stealbench/mutex.h>

#include <stdatomic.h>

/* A place in the queue. Its thread fills in `parker` and `cpu`. Once it is queued, it changes only
 * under the queue lock. */
typedef struct sb_mutex_waiter {
    struct sb_mutex_waiter *previous, *next;
    sb_parker *parker;
    int cpu;              /* where it last ran */
    atomic_bool is_awake; /* it has been woken, and competes for the mutex */
    bool is_queued, is_starving, naps;
    int64_t due; /* of the first waiter: from then on, it starves if it loses */
} sb_mutex_waiter;

/* By the owner: queues another thread without waking it. */
void sb_mutex_enqueue(sb_mutex *mutex, sb_mutex_waiter *sleeper);

/* Acquires from a place that the owner has queued, or will queue before it releases. */
void sb_mutex_acquire_queued(sb_mutex *mutex, sb_mutex_waiter *self);

/* By the owner, if it is about to wait for something else and so will not return soon. */
int sb_mutex_release_for_wait(sb_mutex *mutex);

#endif
