/*
 * Submissions go to one of several inboxes: deques whose owner is whoever holds their lock. A
 * thread keeps to one inbox, which keeps its submissions in order, and moves on when it finds it
 * locked.
 *
 * A submitter holds the lock until it is done with the pool. So once a shutdown has passed through
 * every lock, no submission is under way and none of them can touch a destroyed pool.
 */
#include "pool/internal.h"

#include <errno.h>
#include <sched.h>

static bool try_lock(sb_inbox *inbox) {
    /* Acquire pairs with unlock. */
    if (atomic_load_explicit(&inbox->locked, memory_order_relaxed) ||
        atomic_exchange_explicit(&inbox->locked, true, memory_order_acquire))
        return false;
    sb_note_acquire(&inbox->locked);
    return true;
}

static void lock(sb_inbox *inbox) {
    while (!try_lock(inbox))
        sched_yield();
}

static void unlock(sb_inbox *inbox) {
    sb_note_release(&inbox->locked);
    atomic_store_explicit(&inbox->locked, false, memory_order_release);
}

/* Inboxes are served alike, so a thread's first choice is one that nobody else is filling. */
static unsigned first_choice(const sb_inbox *group, unsigned count) {
    static atomic_uint choices_made;
    unsigned choice = atomic_fetch_add_explicit(&choices_made, 1, memory_order_relaxed) + 1;
    for (unsigned i = 0; i < count && sb_deque_size(&group[choice & (count - 1)].deque); i++)
        choice++;
    return choice;
}

/* Out of line, so that the address of `choice` is the current carrier's. */
__attribute__((noinline)) static sb_inbox *lock_some_inbox(sb_pool *pool) {
    static _Thread_local unsigned choice;
    unsigned inner = pool->inbox_count - pool->outer_inboxes;
    bool is_inner = inner && sb_worker_self();
    sb_inbox *group = pool->inboxes + (is_inner ? pool->outer_inboxes : 0);
    unsigned count = is_inner ? inner : pool->outer_inboxes;
    if (choice == 0)
        choice = first_choice(group, count);
    for (;; sched_yield())
        for (unsigned tries = 0; tries < count; tries++, choice++) {
            sb_inbox *inbox = &group[choice & (count - 1)];
            if (try_lock(inbox))
                return inbox;
            SB_RACE_POINT("submit.contended");
        }
}

static int push_locked(sb_pool *pool, sb_deque *deque, sb_task *task) {
    if (sb_deque_size(deque) + 1 == sb_deque_capacity(deque) && sb_deque_grow(deque) != 0)
        return -ENOMEM;
    SB_RACE_POINT("submit.accepted");
    sb_note_release(&deque->top);
    sb_deque_push_(deque, task);
    sb_deque_fence(deque);
    if (!atomic_load(&pool->has_submissions))
        atomic_store(&pool->has_submissions, true);
    int error = sb_pool_signal(pool);
    if (!error)
        return 0;
    /* No thread could start. If the pool has one already, it will reach the task in the end. */
    sb_control control = sb_control_load(pool);
    if (control.total > 0 || !sb_deque_pop_newest(deque))
        return 0;
    sb_pool_check_quiescence(pool); /* a waiter may have seen the task */
    return error;
}

int sb_pool_offer(sb_pool *pool, sb_task *task) {
    if (!sb_pool_claim_for_process(pool))
        return -ESHUTDOWN;
    sb_task_claim_for_process(task);
    sb_inbox *inbox = lock_some_inbox(pool);
    bool is_open = atomic_load(&pool->phase) == SB_POOL_OPEN;
    int error = is_open ? push_locked(pool, &inbox->deque, task) : -ESHUTDOWN;
    unlock(inbox);
    return error;
}

void sb_pool_requeue(sb_pool *pool, sb_task *task) {
    if (sb_pool_is_orphan(pool)) /* the child has woken one of its parent's virtual threads */
        return;
    sb_inbox *inbox = lock_some_inbox(pool);
    int error = push_locked(pool, &inbox->deque, task);
    unlock(inbox);
    if (error)
        sb_task_discard(task, error);
}

int sb_pool_submit(sb_pool *pool, sb_task *task) {
    int error = sb_pool_offer(pool, task);
    if (error)
        sb_task_discard(task, error);
    return error;
}

void sb_pool_await_submitters(sb_pool *pool) {
    for (unsigned i = 0; i < pool->inbox_count; i++) {
        lock(&pool->inboxes[i]);
        unlock(&pool->inboxes[i]);
    }
}

sb_inbox *sb_pool_find_submitted(sb_pool *pool, const sb_task *task) {
    for (unsigned i = pool->inbox_count; i-- > 0;)
        if (sb_deque_holds(&pool->inboxes[i].deque, task))
            return &pool->inboxes[i];
    return NULL;
}

static void do_nothing(sb_worker *worker, sb_job *job) {
    (void)worker, (void)job;
}

bool sb_pool_withdraw(sb_pool *pool, sb_inbox *inbox, sb_task *task) {
    static sb_job filler = {.task.state = SB_TASK_JOB, .run = do_nothing};
    if (sb_pool_is_orphan(pool))
        return false;
    SB_RACE_POINT("submit.withdrawing");
    lock(inbox);
    bool is_ours = sb_deque_remove_in_order(&inbox->deque, task, &filler.task);
    /* A worker that deactivated may have missed the tasks that the removal hid. */
    if (sb_deque_size(&inbox->deque))
        sb_pool_signal(pool);
    unlock(inbox);
    return is_ours;
}
