/*
 * One look at every queue of a pool. The queues form three groups: the outer inboxes, the inner
 * inboxes and the workers' deques. The groups take turns at being first, and so do the inboxes
 * within a group. A random start would not do for them: it favours the queue after a run of empty
 * ones.
 *
 * While workers are blocked, the outer inboxes come last. The blocked tasks probably wait for what
 * they have submitted or forked themselves. If each replacement began a new task from outside,
 * which then blocked in the same way, a long backlog would use up every thread.
 */
#include "pool/internal.h"

enum { OUTER, INNER, DEQUES, GROUPS };

enum {
    /* For each blocked worker, so many tasks may go before one from outside. */
    PREFERRED_TAKES = 64,
    /* A thief returns to its last victim at most so often in a row, lest it neglect the others. */
    LOYAL_TAKES = 64
};

/* Counts a take, and returns whether the pool wants another worker to be signalled. */
static bool count_take(sb_worker *thief, bool is_steal) {
    sb_stat_add(&thief->steals, is_steal);
    thief->has_worked = true;
    SB_RACE_POINT("worker.stole");
    return sb_control_wants_signal(thief->pool, sb_control_load(thief->pool));
}

/* A thief that leaves work behind signals another worker. Usually it looks only at its victim. One
 * that has just been woken looks at every queue, because it may have taken another task than the
 * one that its signal was sent for. */
void sb_worker_note_take(sb_worker *thief, sb_deque *victim) {
    sb_pool *pool = thief->pool;
    bool was_signalled = !thief->has_worked;
    bool is_inbox =
        (uintptr_t)victim - (uintptr_t)pool->inboxes < pool->inbox_count * sizeof(sb_inbox);
    sb_note_acquire(&victim->top);
    thief->source = victim;
    if (count_take(thief, !is_inbox) &&
        (was_signalled ? sb_pool_has_work(pool) : sb_deque_size(victim) > 0))
        sb_pool_signal(pool);
}

void sb_worker_note_typed_take(sb_worker *thief, const sb_typed_deque *victim) {
    bool was_signalled = !thief->has_worked;
    sb_note_acquire(&victim->fields.top);
    if (count_take(thief, true) &&
        (was_signalled ? sb_pool_has_work(thief->pool) : sb_typed_size(victim) > 0))
        sb_pool_signal(thief->pool);
}

/* One pass over the queues. */
typedef struct {
    sb_worker *thief;
    sb_task *task;
    bool lost_a_race;
} pass;

static bool has_taken(pass *self, sb_steal_result result) {
    if (result == SB_STEAL_RETRY) {
        sb_stat_add(&self->thief->steal_conflicts, 1);
        self->lost_a_race = true;
    }
    return result == SB_STEAL_TAKEN;
}

static bool try_ordinary(pass *self, sb_deque *victim) {
    if (!has_taken(self, sb_deque_steal(victim, &self->task)))
        return false;
    sb_worker_note_take(self->thief, victim);
    return true;
}

static bool try_deque(pass *self, unsigned number) {
    sb_worker *victim = self->thief->pool->workers[number / SB_DEQUES];
    if (number % SB_DEQUES == 0)
        return try_ordinary(self, &victim->deque);
    if (!has_taken(self, sb_typed_steal(&victim->typed, &self->task)))
        return false;
    sb_worker_note_typed_take(self->thief, &victim->typed);
    return true;
}

static bool try_inboxes(pass *self, unsigned group) {
    sb_worker *thief = self->thief;
    sb_pool *pool = thief->pool;
    unsigned first = group == OUTER ? 0 : pool->outer_inboxes;
    unsigned count = group == OUTER ? pool->outer_inboxes : pool->inbox_count - first;
    bool is_fresh = !thief->has_worked;
    unsigned start = is_fresh ? atomic_load_explicit(&pool->next_inbox[group], memory_order_relaxed)
                              : thief->search.inbox[group];
    for (unsigned i = 0; i < count; i++) {
        unsigned at = (start + i) & (count - 1);
        if (!try_ordinary(self, &pool->inboxes[first + at].deque))
            continue;
        thief->search.inbox[group] = at + 1;
        if (is_fresh && start != at + 1)
            atomic_store_explicit(&pool->next_inbox[group], at + 1, memory_order_relaxed);
        return true;
    }
    return false;
}

static unsigned first_deque(sb_worker *thief, unsigned count) {
    if (thief->pool->options.fixed_scan_start)
        return 0;
    if (thief->search.victim_takes % LOYAL_TAKES)
        return thief->search.victim;
    thief->random = thief->random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((thief->random >> 32) * count >> 32);
}

static bool try_deques(pass *self) {
    sb_search_state *search = &self->thief->search;
    unsigned count = sb_pool_deque_count(self->thief->pool);
    for (unsigned left = count, at = first_deque(self->thief, count); left > 0; left--) {
        if (try_deque(self, at)) {
            search->victim = at;
            search->victim_takes++;
            return true;
        }
        at = at + 1 == count ? 0 : at + 1;
    }
    return false;
}

static bool prefers_inner_work(const sb_worker *thief) {
    const sb_pool *pool = thief->pool;
    return !pool->carries_vthreads &&
           thief->search.preferred <
               PREFERRED_TAKES * atomic_load_explicit(&pool->blocked, memory_order_relaxed);
}

sb_task *sb_worker_scan(sb_worker *worker) {
    sb_search_state *search = &worker->search;
    unsigned first = prefers_inner_work(worker)               ? INNER
                     : search->preferred                      ? OUTER
                     : worker->pool->options.fixed_scan_start ? OUTER
                                                              : search->group;
    pass self = {.thief = worker};
    for (unsigned step = 0; step < GROUPS; step++) {
        unsigned group = (first + step) % GROUPS;
        bool found;
        /* After a lost race the group may hold more, so it is not left for the next. */
        do {
            self.lost_a_race = false;
            found = group == DEQUES ? try_deques(&self) : try_inboxes(&self, group);
        } while (!found && self.lost_a_race);
        if (found) {
            search->group = (group + 1) % GROUPS;
            search->preferred =
                group != OUTER && prefers_inner_work(worker) ? search->preferred + 1 : 0;
            return self.task;
        }
    }
    return NULL;
}
