/* A thread's life: spawn, end, join. Whichever of its end and its join comes last frees the block.
 */
#include "pool/vthread/internal.h"

#include <errno.h>

enum { IDS_A_CARRIER_TAKES = 1024 };

static uint64_t new_id(sb_carrier *carrier) {
    static _Atomic uint64_t next = 1;
    if (!carrier)
        return atomic_fetch_add_explicit(&next, 1, memory_order_relaxed);
    if (SB_UNLIKELY(carrier->next_id == carrier->ids_end)) {
        carrier->next_id =
            atomic_fetch_add_explicit(&next, IDS_A_CARRIER_TAKES, memory_order_relaxed);
        carrier->ids_end = carrier->next_id + IDS_A_CARRIER_TAKES;
    }
    return carrier->next_id++;
}

static int start_from_outside(sb_scheduler *scheduler, sb_vthread *thread) {
    atomic_fetch_add(&scheduler->spawned_outside, 1);
    int error = sb_pool_offer(scheduler->pool, &thread->job.task);
    if (error)
        atomic_fetch_sub(&scheduler->spawned_outside, 1);
    return error;
}

int sb_vthread_spawn(sb_scheduler *scheduler, sb_vthread **handle, sb_vthread_fn *run,
                     void *argument) {
    sb_carrier *carrier = sb_carrier_self();
    if (handle)
        *handle = NULL;
    if (!run)
        return -EINVAL;
    bool is_own = carrier && (!scheduler || scheduler == carrier->scheduler);
    int error = scheduler || is_own ? 0 : sb_scheduler_of_caller(&scheduler);
    if (error)
        return error;
    if (is_own)
        scheduler = carrier->scheduler;
    if (!is_own && sb_pool_is_orphan(scheduler->pool))
        return -ESHUTDOWN;
    sb_vthread *thread;
    if ((error =
             sb_store_take(scheduler->store, sb_carrier_cache(carrier, scheduler->store), &thread)))
        return error;

    sb_parker_reset(&thread->parker);
    thread->scheduler = scheduler;
    thread->context.stack_pointer = SB_CONTEXT_NEW;
    thread->run = run;
    thread->value = argument;
    thread->id = new_id(carrier);
    atomic_store_explicit(&thread->joiner, handle ? 0 : SB_VTHREAD_DETACHED, memory_order_relaxed);
    if (handle) /* before it starts, as it may read that itself */
        *handle = thread;
    sb_note_release(thread);

    if (is_own) {
        sb_stat_add(&carrier->spawned, 1);
        sb_queue_ready(carrier, thread);
    } else if ((error = start_from_outside(scheduler, thread))) {
        thread->scheduler = NULL;
        sb_vthread_free(carrier, thread);
        if (handle)
            *handle = NULL;
    }
    return error;
}

static bool has_ended(const sb_vthread *thread) {
    return atomic_load_explicit(&thread->joiner, memory_order_acquire) == SB_VTHREAD_ENDED;
}

static bool replace_joiner(sb_vthread *thread, uintptr_t seen, uintptr_t next) {
    return atomic_compare_exchange_strong_explicit(&thread->joiner, &seen, next,
                                                   memory_order_acq_rel, memory_order_acquire);
}

static int await_end(sb_vthread *thread, int64_t deadline, bool interruptible) {
    if (sb_store_is_orphan(thread->store))
        return -ESHUTDOWN;
    sb_parker *self = sb_parker_self();
    if (self == &thread->parker)
        return -EDEADLK;
    SB_RACE_POINT("vthread.joining");
    if (!replace_joiner(thread, 0, (uintptr_t)self))
        return has_ended(thread) ? 0 : -EINVAL;
    int error = 0;
    while (!error && !has_ended(thread))
        error = sb_park_for(&(sb_wait_reason){.what = "the end of the thread", .object = thread},
                            interruptible, deadline);
    return error && replace_joiner(thread, (uintptr_t)self, 0) ? error : 0;
}

static int join(sb_vthread *thread, void **result, int64_t deadline, bool interruptible) {
    int error = has_ended(thread) ? 0 : await_end(thread, deadline, interruptible);
    if (error)
        return error;
    sb_note_acquire(thread);
    if (result)
        *result = thread->value;
    sb_vthread_free(sb_carrier_self(), thread);
    return 0;
}

int sb_vthread_join(sb_vthread *thread, void **result) {
    return join(thread, result, SB_FOREVER, false);
}

int sb_vthread_join_until(sb_vthread *thread, void **result, int64_t deadline) {
    return join(thread, result, deadline, true);
}

int sb_vthread_detach(sb_vthread *thread) {
    if (replace_joiner(thread, 0, SB_VTHREAD_DETACHED))
        return 0;
    if (!has_ended(thread))
        return -EINVAL;
    sb_note_acquire(thread);
    sb_vthread_free(sb_carrier_self(), thread);
    return 0;
}

uint64_t sb_vthread_id(const sb_vthread *thread) {
    return thread->id;
}

sb_parker *sb_vthread_parker(sb_vthread *thread) {
    return &thread->parker;
}
