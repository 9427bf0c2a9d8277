/*
 * A future's state word is DONE, or the head of a list of links, with a LOCKED bit that is held for
 * a few instructions. A link is a waiting thread's, on its stack, or a continuation's own.
 *
 * Whoever ends the future takes the whole list and stores DONE. That is its last access, for the
 * future may be freed at once. A waiter whose link was taken stays until it has been notified.
 */
#include "pool/internal.h"

#include <stealbench/future.h>

#include <errno.h>
#include <sched.h>

enum { LOCKED = 1, DONE = 2 };
enum { LINK_WAITING, LINK_NOTIFIED, LINK_CONTINUATION };

/* Locks the future and stores its list, or returns false if it is done. Both acquires pair with the
 * release in unlock. */
static bool lock(sb_future *future, sb_future_link **list) {
    for (uintptr_t state; (state = __atomic_load_n(&future->state, __ATOMIC_ACQUIRE)) != DONE;) {
        if (state & LOCKED) {
            sched_yield();
        } else if (__atomic_compare_exchange_n(&future->state, &state, state | LOCKED, false,
                                               __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            *list = (sb_future_link *)state;
            return true;
        }
    }
    return false;
}

static void unlock(sb_future *future, uintptr_t state) {
    SB_CHECK(__atomic_load_n(&future->state, __ATOMIC_RELAXED) & LOCKED,
             "only the holder of a future's lock changes its state");
    __atomic_store_n(&future->state, state, __ATOMIC_RELEASE);
}

static bool add_link(sb_future *future, sb_future_link *link) {
    if (!lock(future, &link->next))
        return false;
    unlock(future, (uintptr_t)link);
    return true;
}

static bool remove_link(sb_future *future, sb_future_link *link) {
    sb_future_link *list;
    if (!lock(future, &list))
        return false;
    sb_future_link **to_link = &list;
    while (*to_link != link)
        to_link = &(*to_link)->next;
    *to_link = link->next;
    unlock(future, (uintptr_t)list);
    return true;
}

static sb_future *continuation_of(sb_future_link *link) {
    return (sb_future *)((char *)link - offsetof(sb_future, link));
}

/* Continuations that their pool refuses are added to `refused`, with the error. */
static bool publish(sb_future *future, int error, void *value, sb_future_link **refused) {
    sb_future_link *link;
    if (!lock(future, &link))
        return false;
    future->error = error;
    future->value = value;
    unlock(future, DONE);
    for (sb_future_link *next; link; link = next) {
        SB_RACE_POINT("future.notify");
        next = link->next;
        if (link->state == LINK_WAITING) {
            sb_parker *parker = link->parker;
            /* Release pairs with is_notified. */
            __atomic_store_n(&link->state, LINK_NOTIFIED, __ATOMIC_RELEASE);
            sb_unpark(parker);
            continue;
        }
        sb_future *continuation = continuation_of(link);
        continuation->error = error;
        continuation->value = value;
        int refusal = sb_pool_offer(continuation->pool, &continuation->job.task);
        if (refusal) {
            continuation->error = refusal;
            link->next = *refused;
            *refused = link;
        }
    }
    return true;
}

/* A loop, so that a long chain that meets a shutdown does not use up the stack. */
static int finish(sb_future *future, int error, void *value) {
    sb_future_link *refused = NULL;
    if (!publish(future, error, value, &refused))
        return -EALREADY;
    while (refused) {
        sb_future *continuation = continuation_of(refused);
        refused = refused->next;
        publish(continuation, continuation->error, NULL, &refused);
    }
    return 0;
}

static void run(sb_worker *worker, sb_job *job) {
    sb_future *future = (sb_future *)job;
    void *value = future->value;
    int error = future->function(worker, future->context, future->error, &value);
    finish(future, error, value);
}

static void discard(sb_job *job, int error) {
    finish((sb_future *)job, error, NULL);
}

static void prepare(sb_future *future, sb_pool *pool, sb_future_fn *function, void *context) {
    *future = (sb_future){
        .function = function, .context = context, .pool = pool, .link.state = LINK_CONTINUATION};
    sb_job_init(&future->job, run, discard);
}

void sb_future_init(sb_future *future) {
    prepare(future, NULL, NULL, NULL);
}

int sb_future_complete(sb_future *future, int error, void *value) {
    return future->function ? -EINVAL : finish(future, error, value);
}

int sb_future_run(sb_future *future, sb_pool *pool, sb_future_fn *function, void *context) {
    prepare(future, pool, function, context);
    return sb_pool_submit(pool, &future->job.task);
}

void sb_future_then(sb_future *future, sb_future *source, sb_pool *pool, sb_future_fn *function,
                    void *context) {
    prepare(future, pool, function, context);
    if (add_link(source, &future->link))
        return;
    future->error = source->error;
    future->value = source->value;
    sb_pool_submit(pool, &future->job.task);
}

void sb_future_cancel(sb_future *future) {
    if (future->function)
        sb_task_cancel(&future->job.task);
    else
        finish(future, -ECANCELED, NULL);
}

bool sb_future_done(const sb_future *future) {
    return __atomic_load_n(&future->state, __ATOMIC_ACQUIRE) == DONE;
}

static bool is_notified(const sb_future_link *link) {
    return __atomic_load_n(&link->state, __ATOMIC_ACQUIRE) == LINK_NOTIFIED;
}

static int wait_until_done(sb_future *future, int64_t deadline) {
    sb_future_link link = {.parker = sb_parker_self(), .state = LINK_WAITING};
    if (!add_link(future, &link))
        return 0;
    int status = 0;
    while (status == 0 && !is_notified(&link))
        status = sb_park(deadline);
    if (status != 0 && remove_link(future, &link))
        return status;
    while (!is_notified(&link)) {
        SB_RACE_POINT("future.gave_up_late");
        sb_park_uninterruptibly(SB_FOREVER);
    }
    return 0;
}

int sb_future_await(sb_future *future, int64_t deadline, void **value) {
    if (!sb_future_done(future)) {
        sb_worker *worker = sb_worker_self();
        if (worker)
            sb_worker_begin_wait(worker);
        int status = wait_until_done(future, deadline);
        if (worker)
            sb_worker_end_wait(worker);
        if (status)
            return status;
    }
    if (value)
        *value = future->value;
    return future->error;
}
