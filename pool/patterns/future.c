/*
 * A future's state word is DONE, or the head of a list of links, with a LOCKED bit that is held for
 * a few instructions. A link is a waiting thread's, on its stack, or a continuation's own.
 *
 * Whoever ends the future takes the whole list and stores DONE. That is its last access, for the
 * future may be freed at once. A waiter whose link was taken stays until it has been notified.
 *
 * A continuation in a list holds a reference to its pool. So a pool that is destroyed meanwhile is
 * still there to refuse it.
 */
#include "locks/parker.h"
#include "pool/internal.h"

#include <stealbench/future.h>

#include <errno.h>
#include <sched.h>

enum { LOCKED = 1, DONE = 2 };
enum { FIRST_NAP_NS = 5000000 }; /* long, because a nap matters only to a pool at its cap */
enum { LINK_WAITING, LINK_NOTIFIED, LINK_CONTINUATION };

/* A waiter can leave from anywhere in the list, so its link also points back. */
typedef struct {
    sb_future_link link;
    sb_future_link *previous; /* NULL at the head */
} waiter;

static void point_back(sb_future_link *link, sb_future_link *previous) {
    if (link && link->state == LINK_WAITING)
        ((waiter *)link)->previous = previous;
}

/* Locks the future and stores its list, or returns false if it is done. Both acquires pair with the
 * release in unlock. */
static bool lock(sb_future *future, sb_future_link **list) {
    for (uintptr_t state; (state = __atomic_load_n(&future->state, __ATOMIC_ACQUIRE)) != DONE;) {
        if (state & LOCKED) {
            sched_yield();
        } else if (__atomic_compare_exchange_n(&future->state, &state, state | LOCKED, false,
                                               __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            sb_note_acquire(&future->state);
            *list = (sb_future_link *)state;
            return true;
        }
    }
    sb_note_acquire(&future->state);
    return false;
}

static void unlock(sb_future *future, uintptr_t state) {
    SB_CHECK(__atomic_load_n(&future->state, __ATOMIC_RELAXED) & LOCKED,
             "only the holder of a future's lock changes its state");
    sb_note_release(&future->state);
    __atomic_store_n(&future->state, state, __ATOMIC_RELEASE);
}

static bool add_link(sb_future *future, sb_future_link *link) {
    if (!lock(future, &link->next))
        return false;
    point_back(link->next, link);
    unlock(future, (uintptr_t)link);
    return true;
}

static bool remove_waiter(sb_future *future, waiter *leaving) {
    sb_future_link *list;
    if (!lock(future, &list))
        return false;
    *(leaving->previous ? &leaving->previous->next : &list) = leaving->link.next;
    point_back(leaving->link.next, leaving->previous);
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
        sb_pool *pool = continuation->pool;
        int refusal = sb_pool_offer(pool, &continuation->job.task);
        sb_pool_release(pool);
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
    future->generation = sb_process_generation;
    return sb_pool_submit(pool, &future->job.task);
}

void sb_future_then(sb_future *future, sb_future *source, sb_pool *pool, sb_future_fn *function,
                    void *context) {
    prepare(future, pool, function, context);
    future->generation = atomic_load_explicit(&pool->generation, memory_order_relaxed);
    atomic_fetch_add(&pool->references, 1);
    if (add_link(source, &future->link))
        return;
    future->error = source->error;
    future->value = source->value;
    sb_pool_submit(pool, &future->job.task);
    sb_pool_release(pool);
}

void sb_future_cancel(sb_future *future) {
    if (future->function)
        sb_task_cancel(&future->job.task);
    else
        finish(future, -ECANCELED, NULL);
}

bool sb_future_done(const sb_future *future) {
    if (__atomic_load_n(&future->state, __ATOMIC_ACQUIRE) != DONE)
        return false;
    sb_note_acquire(&future->state);
    return true;
}

static bool is_notified(const sb_future_link *link) {
    return __atomic_load_n(&link->state, __ATOMIC_ACQUIRE) == LINK_NOTIFIED;
}

static int wait_until_done(sb_future *future, int64_t deadline) {
    waiter self = {.link = {.parker = sb_parker_self(), .state = LINK_WAITING}};
    if (!add_link(future, &self.link))
        return 0;
    int status = 0;
    while (status == 0 && !is_notified(&self.link))
        status =
            sb_park_for(&(sb_wait_reason){.what = "a future", .object = future}, true, deadline);
    if (status != 0 && remove_waiter(future, &self))
        return status;
    while (!is_notified(&self.link)) {
        SB_RACE_POINT("future.gave_up_late");
        sb_park_uninterruptibly(SB_FOREVER);
    }
    sb_note_acquire(&future->state);
    return 0;
}

/* Also returns 0 when the worker can run the future's function itself. A continuation is queued
 * only once its source is done, which may be long after the wait began. */
static int block(sb_worker *worker, sb_future *future, bool may_run, int64_t deadline) {
    sb_worker_begin_wait(worker);
    int status;
    for (int64_t nap = FIRST_NAP_NS;; nap = sb_earlier(2 * nap, SB_LONGEST_NAP_NS)) {
        int64_t nap_end = may_run ? sb_after(nap) : deadline;
        status = wait_until_done(future, nap_end);
        if (status != -ETIMEDOUT || nap_end == deadline)
            break;
        if (sb_worker_may_run_submitted(worker, &future->job.task)) {
            status = 0;
            break;
        }
    }
    sb_worker_end_wait(worker);
    return status;
}

/* A timed wait runs nothing: it could not tell how long that takes. */
static int wait_in_pool(sb_worker *worker, sb_future *future, int64_t deadline) {
    bool may_run = deadline == SB_FOREVER && future->pool == worker->pool;
    int status = 0;
    while (status == 0 && !sb_future_done(future)) {
        if (may_run && !sb_parker_is_interrupted(sb_parker_current()))
            sb_worker_run_submitted(worker, &future->job.task);
        if (!sb_future_done(future))
            status = block(worker, future, may_run, deadline);
    }
    return status;
}

int sb_future_await(sb_future *future, int64_t deadline, void **value) {
    if (!sb_future_done(future)) {
        if (future->generation && future->generation != sb_process_generation)
            return -ESHUTDOWN; /* its pool's threads stayed behind in the parent */
        sb_worker *worker = sb_worker_self();
        int status =
            worker ? wait_in_pool(worker, future, deadline) : wait_until_done(future, deadline);
        if (status)
            return status;
    }
    if (value)
        *value = future->value;
    return future->error;
}
