/*
 * How workers sleep and wake. internal.h defines the terms. The rule is that no task may sit in a
 * queue while a worker that the pool could use is asleep. Two sides keep it:
 *
 *     a thread that queues a task               a worker that deactivates
 *     1. publishes it in a deque                1. lowers the active count in the control word
 *     2. fences                                 2. fences
 *     3. reads the control word, and signals    3. reads the busy deques, and signals for any work
 *
 * At least one of the two sees the other's write. A fork signals only if its deque looked empty. A
 * thief that leaves work behind signals again, so wake-ups spread from one worker to the next.
 *
 * While every worker is busy, forks skip steps 2 and 3, and that is what makes them cheap. A worker
 * that deactivates makes up for it. It sets each deque's `limit` to FENCED, which sends the next
 * fork to the slow path. It then runs one process-wide barrier, for any fork that was already past
 * that check. fork.c lifts the limit again after enough forks that nobody was waiting for, which
 * bounds how often the barrier runs.
 */
#include "locks/spinner.h"
#include "pool/busy.h"
#include "pool/system/barrier.h"

#include <sched.h>

enum { UNWAKEABLE_NAP_NS = 1000000 }; /* for an idle worker that has no parker */

int sb_pool_signal(sb_pool *pool) {
    for (sb_control seen; sb_control_wants_signal(pool, seen = sb_control_load(pool));) {
        if (!seen.idle) {
            int status = sb_pool_start_worker(pool);
            if (status <= 0)
                return status;
            continue;
        }
        sb_worker *worker = sb_pool_pop_idle(pool, seen, 1);
        if (worker) {
            sb_worker_wake(worker);
            break;
        }
    }
    return 0;
}

bool sb_pool_substitute_idle(sb_pool *pool, sb_control seen) {
    sb_worker *worker = sb_pool_pop_idle(pool, seen, 0);
    if (worker)
        sb_worker_wake(worker);
    return worker != NULL;
}

/* `*request` is 0 until the first limit needs one. */
static void post_request(sb_pool *pool, int64_t *limit, int64_t *request) {
    for (int64_t seen = __atomic_load_n(limit, __ATOMIC_SEQ_CST); seen != SB_LIMIT_FENCED;) {
        if (!*request)
            *request = atomic_fetch_sub(&pool->last_request, 1) - 1;
        if (__atomic_compare_exchange_n(limit, &seen, *request, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST))
            break;
    }
}

static void complete_request(int64_t *limit, int64_t request) {
    if (__atomic_load_n(limit, __ATOMIC_RELAXED) == request)
        __atomic_compare_exchange_n(limit, &request, SB_LIMIT_FENCED, false, __ATOMIC_SEQ_CST,
                                    __ATOMIC_RELAXED);
}

/* Makes every worker's next fork fence and signal. Another worker that deactivates may trust FENCED
 * only after the barrier has run. Until then the limit holds a request, which is a negative number
 * that no other caller uses. */
void sb_pool_request_signals(sb_pool *pool) {
    unsigned count = atomic_load(&pool->worker_count), visited = 0;
    int64_t request = 0;
    SB_FOR_EACH_BUSY (i, pool, 0, count) {
        visited++;
        for (unsigned deque = 0; deque < SB_DEQUES; deque++)
            post_request(pool, sb_worker_limit(pool->workers[i], deque), &request);
    }
    atomic_fetch_add_explicit(&pool->idle_probes, visited, memory_order_relaxed);
    if (!request)
        return;
    SB_RACE_POINT("pool.barrier");
    sb_process_barrier();
    SB_FOR_EACH_BUSY (i, pool, 0, count) {
        for (unsigned deque = 0; deque < SB_DEQUES; deque++)
            complete_request(sb_worker_limit(pool->workers[i], deque), request);
    }
}

void sb_pool_after_deactivation(sb_pool *pool, sb_control control) {
    SB_RACE_POINT("pool.deactivated");
    if (sb_control_wants_signal(pool, control)) {
        sb_pool_request_signals(pool);
        if (sb_pool_has_work(pool)) {
            SB_RACE_POINT("pool.work_found_late");
            sb_pool_signal(pool);
        }
    }
    if (control.active == 0)
        sb_pool_check_quiescence(pool);
}

static sb_control push_idle(sb_worker *worker) {
    if (atomic_load_explicit(&worker->pool->start_retry_at, memory_order_relaxed))
        atomic_store_explicit(&worker->pool->start_retry_at, 0, memory_order_relaxed);
    sb_note_release(&worker->pool->control); /* for whoever awaits quiescence */
    atomic_store_explicit(&worker->active, false, memory_order_relaxed);
    for (;;) {
        sb_control seen = sb_control_load(worker->pool), next = seen;
        atomic_store_explicit(&worker->next_idle, seen.idle, memory_order_relaxed);
        SB_CHECK(seen.active > 0, "a worker that goes idle was counted as active");
        next.idle = worker->index + 1;
        next.active--;
        next.version++;
        if (sb_control_replace(worker->pool, seen, next))
            return next;
    }
}

static bool is_active(const sb_worker *worker) {
    return atomic_load_explicit(&worker->active, memory_order_acquire);
}

/* An owner can fence its own deques without a barrier, which saves other workers from running one.
 */
void sb_worker_stand_down(sb_worker *worker) {
    SB_CHECK(sb_base_position_in(__atomic_load_n(&worker->deque.base.word, __ATOMIC_RELAXED)) ==
                 worker->deque.top,
             "an idle worker's deque is empty");
    for (unsigned i = 0; i < SB_DEQUES; i++) {
        int64_t *limit = sb_worker_limit(worker, i);
        if (__atomic_load_n(limit, __ATOMIC_RELAXED) != SB_LIMIT_FENCED)
            __atomic_store_n(limit, SB_LIMIT_FENCED, __ATOMIC_SEQ_CST);
    }
    sb_worker_mark(worker, false);
}

static void go_idle(sb_worker *worker) {
    sb_worker_stand_down(worker);
    SB_RACE_POINT("pool.before_idle");
    sb_pool *pool = worker->pool;
    sb_pool_after_deactivation(pool, push_idle(worker));
}

static sb_worker *pop_if_room(sb_pool *pool) {
    for (;;) {
        sb_control seen = sb_control_load(pool);
        if (!seen.idle || seen.active >= pool->options.parallelism)
            return NULL;
        sb_worker *worker = sb_pool_pop_idle(pool, seen, 1);
        if (worker)
            return worker;
    }
}

/* The top worker is the likeliest to be spinning still. If there is a second, that is the one to
 * borrow, and the first is woken to help. */
sb_worker *sb_pool_borrow_idle(sb_pool *pool) {
    sb_worker *top = pop_if_room(pool), *second = top ? pop_if_room(pool) : NULL;
    sb_note_acquire(&pool->control);
    if (second)
        sb_worker_wake(top);
    sb_worker *borrowed = second ? second : top;
    if (borrowed)
        sb_worker_mark(borrowed, true);
    return borrowed;
}

void sb_pool_return_borrowed(sb_worker *worker, bool must_wake) {
    sb_note_release(&worker->pool->control);
    if (must_wake || sb_deque_size(&worker->deque))
        sb_worker_wake(worker);
    else
        go_idle(worker);
}

/* The loops of a caller often come in a series, with a little serial work in between. The kernel
 * may have put the worker on the caller's CPU, so it yields and does not spin. */
static void linger(const sb_worker *worker, int64_t began) {
    while (!is_active(worker) && sb_now() < began + SB_LINGER_NS)
        sched_yield();
}

void sb_worker_idle(sb_worker *worker, sb_wait_policy policy, int64_t deadline) {
    sb_pool *pool = worker->pool;
    /* A thread whose first parker could not be allocated may have one by now. */
    sb_parker *parker = sb_parker_self();
    atomic_store_explicit(&worker->parker, parker, memory_order_release);
    bool may_linger = atomic_load_explicit(&pool->has_had_borrowers, memory_order_relaxed);
    int64_t began = may_linger ? sb_now() : 0;
    bool lingers = policy == SB_WAIT_ADAPTIVE && worker->lingers;
    sb_spinner spinner = sb_spinner_start(lingers ? SB_WAIT_PARK : policy, deadline);
    go_idle(worker);
    if (lingers)
        linger(worker, began);
    while (!is_active(worker)) {
        if (sb_spinner_step(&spinner))
            continue;
        sb_stat_add(&worker->parks, 1);
        sb_park_uninterruptibly(parker ? deadline : sb_after(UNWAKEABLE_NAP_NS));
        if (!is_active(worker) && sb_now() >= deadline) {
            /* The keep-alive is over, but only the top worker can leave the stack. So we also
             * activate those above us. They will go idle again by themselves. If a caller has
             * borrowed this worker, it is not on the stack, and we try again later. */
            SB_RACE_POINT("pool.keep_alive_over");
            sb_pool_activate_down_to(pool, worker);
            deadline = sb_after(SB_LONGEST_NAP_NS);
        }
    }
    sb_note_acquire(&pool->control);
    sb_worker_mark(worker, true);
    sb_stat_add(&worker->wake_ups, 1);
    worker->lingers = may_linger && sb_now() - began < SB_LINGER_NS;
}
