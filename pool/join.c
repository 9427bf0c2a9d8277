/*
 * Joining a task that may have been stolen.
 *
 *   target       The task that is being joined.
 *   descendant   A task that the target forked, directly or not.
 *   help         To run descendants of a stolen target while waiting for it. This is known as
 *                leapfrogging.
 *   tag          A pool and a worker's index, which a thief writes into the task that it runs.
 *   floor        The top of a thief's deque when it began the stolen task.
 *   lead         A hint that a joining worker publishes: which thief has its target.
 *
 * A join runs its target if that is still in the worker's own deque or in an inbox. Otherwise it
 * helps, and only with descendants. Any other task might wait for a lock that the joiner holds, or
 * for the joiner itself. The restriction also bounds the stack by the depth of the computation.
 *
 * Until a stolen task ends, everything in its thief's deques from the floor up is a descendant. The
 * floor of the ordinary deque is kept in the task's `position`. That of the typed deque is the
 * thief's `typed_floor`; it belongs to the innermost task that the thief is running, so it is never
 * too low. If the thief's deques are empty because it is in a join itself, its lead names the next
 * thief of the chain.
 *
 * Tasks further down the chain may be freed at any time, so a lead does not point to a task. It
 * holds a worker's index and its `tasks_ended`, and is valid while that count is unchanged. The
 * count rises after the stolen task ends and before the worker forks anything else.
 */
#include "locks/spinner.h"
#include "pool/internal.h"
#include "pool/system/noexcept.h"

#include <errno.h>

enum { MAX_CHAIN = 16 };

static sb_worker *worker_in(sb_pool *pool, uint64_t tag_or_lead) {
    return pool->workers[(tag_or_lead & ((1U << SB_INDEX_BITS) - 1)) - 1];
}

static uint64_t lead_to(const sb_worker *thief) {
    /* Acquire pairs with the release in sb_worker_run: a count that has risen comes with DONE. */
    return sb_with_index(atomic_load_explicit(&thief->tasks_ended, memory_order_acquire), thief);
}

static void publish_lead(sb_worker *worker, uint64_t lead) {
    /* Release pairs with the acquire in find_descendant. */
    if (atomic_load_explicit(&worker->lead, memory_order_relaxed) != lead)
        atomic_store_explicit(&worker->lead, lead, memory_order_release);
}

/* Returns a lead to the task's thief. Returns 0 if no worker of this pool is running the task, or
 * if that worker's deques still hold older tasks. */
static uint64_t first_lead(sb_pool *pool, const sb_task *task) {
    /* Acquire pairs with the release in sb_worker_run, for `position`. */
    uint64_t tag = __atomic_load_n(&task->thief, __ATOMIC_ACQUIRE);
    if (tag >> SB_INDEX_BITS != pool->id)
        return 0;
    sb_worker *thief = worker_in(pool, tag);
    uint64_t lead = lead_to(thief);
    /* Acquire pairs with the release in sb_worker_run: a floor set after the task comes with DONE.
     */
    int64_t typed_floor = atomic_load_explicit(&thief->typed_floor, memory_order_acquire);
    int64_t floor = __atomic_load_n(&task->position, __ATOMIC_RELAXED);
    bool only_descendants = sb_base_position(&thief->deque.base) >= floor &&
                            sb_base_position(&thief->typed.base) >= typed_floor;
    return only_descendants && !sb_task_done(task) ? lead : 0;
}

/* A task that the target of a join is waiting for, and that has yet to be stolen. */
typedef struct {
    sb_steal_candidate candidate;
    bool is_typed;
} descendant;

/* Returns the worker in whose deque it has seen a descendant of `target`, or NULL. */
static sb_worker *find_descendant(sb_worker *worker, sb_task *target, descendant *seen) {
    uint64_t lead = first_lead(worker->pool, target);
    publish_lead(worker, lead);
    for (int hops = 0; lead && hops < MAX_CHAIN; hops++) {
        sb_worker *thief = worker_in(worker->pool, lead);
        if (thief == worker)
            return NULL;
        SB_RACE_POINT("join.lead");
        seen->is_typed = !sb_deque_peek(&thief->deque, &seen->candidate);
        bool found = !seen->is_typed || sb_typed_peek(&thief->typed, &seen->candidate);
        uint64_t next = found ? 0 : atomic_load_explicit(&thief->lead, memory_order_acquire);
        if (lead_to(thief) != lead)
            return NULL;
        if (found) {
            if (hops > 0)
                SB_RACE_POINT("join.down_the_chain");
            return thief;
        }
        lead = next;
    }
    return NULL;
}

/* The target does not wait for a plain job that it forked. Such a job is unrelated work, so it goes
 * to an inbox for another worker. */
static void run_descendant(sb_worker *worker, sb_task *task) {
    if (sb_task_is(task, SB_TASK_JOB) && !sb_task_is(task, SB_TASK_COMPLETER))
        sb_pool_requeue(worker->pool, task);
    else
        sb_worker_run(worker, task);
}

static bool help_once(sb_worker *worker, sb_task *target) {
    descendant seen;
    sb_worker *victim = find_descendant(worker, target, &seen);
    if (!victim)
        return false;
    sb_base *base = seen.is_typed ? &victim->typed.base : &victim->deque.base;
    if (sb_base_steal(base, seen.candidate.base_word)) {
        SB_RACE_POINT("join.helped");
        publish_lead(worker, 0);
        if (seen.is_typed)
            sb_worker_note_typed_take(worker, &victim->typed);
        else
            sb_worker_note_take(worker, &victim->deque);
        /* We also run the tasks that it leaves in our deque, because there may be no other worker
         * to take them. */
        int64_t top = worker->deque.top;
        for (sb_task *task = seen.candidate.task; task;
             task = worker->deque.top > top ? sb_deque_pop_newest(&worker->deque) : NULL)
            run_descendant(worker, task);
    }
    return true;
}

/* Returns when the task has ended, or when there has been nothing to help with for a while. */
static void help(sb_worker *worker, sb_task *task, bool may_run_others) {
    while (!sb_task_done(task)) {
        if (may_run_others && help_once(worker, task))
            continue;
        sb_spinner spinner =
            sb_spinner_start(worker->pool->options.wait, sb_after(SB_ADAPTIVE_SPIN_NS));
        do {
            if (!sb_spinner_step(&spinner) || sb_task_done(task))
                return;
        } while (!may_run_others || !help_once(worker, task));
    }
}

/* Returns 0 when the task has ended or there is something to help with again. */
static int block(sb_worker *worker, sb_task *task, int64_t deadline) {
    sb_wait_policy policy = worker->pool->options.wait;
    if (policy == SB_WAIT_ADAPTIVE)
        policy = SB_WAIT_PARK; /* help() has done the spinning */
    SB_RACE_POINT("join.blocked");
    sb_worker_begin_wait(worker);
    int status;
    for (int64_t nap = SB_FIRST_NAP_NS;; nap = sb_earlier(2 * nap, SB_LONGEST_NAP_NS)) {
        sb_stat_add(&worker->parks, policy == SB_WAIT_PARK);
        bool helps = deadline == SB_FOREVER;
        int64_t nap_end = sb_earlier(deadline, sb_after(helps ? nap : SB_LONGEST_NAP_NS));
        status = sb_task_await(task, policy, nap_end);
        if (status != -ETIMEDOUT || nap_end == deadline)
            break;
        descendant seen;
        if (helps &&
            (find_descendant(worker, task, &seen) || sb_worker_may_run_submitted(worker, task))) {
            status = 0;
            break;
        }
        sb_pool_check_stall(worker->pool);
    }
    sb_worker_end_wait(worker);
    return status;
}

int sb_join_until(sb_worker *worker, sb_task *task, int64_t deadline) {
    if (!sb_task_done(task)) {
        bool local = sb_deque_remove(&worker->deque, task);
        /* A worker that deactivated may have missed the tasks that the removal hid. */
        if (sb_deque_size(&worker->deque))
            sb_pool_signal(worker->pool);
        if (local)
            sb_invoke_slow_(worker, task);
    }
    int status = 0;
    while (status == 0 && !sb_task_done(task)) {
        if (sb_pool_is_orphan(worker->pool))
            return -ESHUTDOWN; /* its thief stayed behind in the parent */
        /* A timed join does not help: it could not tell how long that takes. */
        if (deadline == SB_FOREVER && !__atomic_load_n(&task->thief, __ATOMIC_RELAXED))
            sb_worker_run_submitted(worker, task);
        help(worker, task, deadline == SB_FOREVER);
        if (!sb_task_done(task))
            status = block(worker, task, deadline);
    }
    publish_lead(worker, 0);
    return status ? status : sb_task_result(task);
}

int sb_task_wait(sb_task *task, int64_t deadline) {
    sb_worker *worker = sb_worker_self();
    if (worker)
        return sb_join_until(worker, task, deadline);
    int status = sb_task_await(task, SB_WAIT_PARK, deadline);
    return status ? status : sb_task_result(task);
}

static int invoke_all(sb_worker *worker, sb_task *const *tasks, size_t count) {
    /* Backwards, so that the joins in the caller's order are the fast ones. */
    for (size_t i = count - 1; i > 0; i--)
        sb_worker_fork(worker, tasks[i]);
    int first_error = sb_invoke(worker, tasks[0]);
    for (size_t i = 1; i < count; i++) {
        int result = sb_join(worker, tasks[i]);
        if (first_error == 0)
            first_error = result;
    }
    return first_error;
}

int sb_invoke_all(sb_worker *worker, sb_task *const *tasks, size_t count) {
    return count ? SB_CALL_NOEXCEPT(invoke_all, worker, tasks, count, 0) : 0;
}
