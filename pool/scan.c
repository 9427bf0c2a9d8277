/*
 * One look at every queue of a pool. The queues form three groups: the outer inboxes, the inner
 * inboxes and the workers' deques. The groups alternate at being first, and so do the inboxes
 * within a group. A random start would not do for them: it favours the queue after a run of empty
 * ones.
 *
 * While workers are blocked, the outer inboxes come last. The blocked tasks probably wait for what
 * they have submitted or forked themselves. If each replacement began a new task from outside,
 * which then blocked in the same way, a long backlog would use up every thread.
 */
#include "pool/busy.h"

enum { OUTER, INNER, DEQUES, GROUPS };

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
    sb_note_acquire(&victim->top);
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

static bool try_typed(pass *self, sb_typed_deque *victim) {
    if (!has_taken(self, sb_typed_steal(victim, &self->task)))
        return false;
    sb_worker_note_typed_take(self->thief, victim);
    return true;
}

/* The victim's two deques alternate at being first. */
static bool try_worker(pass *self, unsigned index) {
    sb_search_state *search = &self->thief->search;
    sb_worker *victim = self->thief->pool->workers[index];
    bool typed_first = search->victim_takes / SB_STEALS_PER_VICTIM % 2;
    sb_stat_add(&self->thief->probes, 1);
    if (!(typed_first && try_typed(self, &victim->typed)) && !try_ordinary(self, &victim->deque) &&
        (typed_first || !try_typed(self, &victim->typed)))
        return false;
    search->victim = index;
    search->victim_takes++;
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

/* Keeps the nearest in order, but none that is as far as the farthest. */
void sb_worker_choose_near_victims(sb_worker *worker) {
    const sb_pool_options *options = &worker->pool->options;
    unsigned distances[SB_MOST_NEAR], count = 0, farthest = 0, size = options->parallelism;
    uint16_t *near = worker->search.near;
    for (unsigned step = 1; options->distance && worker->index < size && step < size; step++) {
        unsigned victim = (worker->index + step) % size, at = count;
        unsigned distance = options->distance(options->hook_context, worker->index, victim);
        farthest = distance > farthest ? distance : farthest;
        if (count == SB_MOST_NEAR && distance >= distances[--at])
            continue;
        count += count < SB_MOST_NEAR;
        for (; at > 0 && distances[at - 1] > distance; at--) {
            distances[at] = distances[at - 1];
            near[at] = near[at - 1];
        }
        distances[at] = distance;
        near[at] = (uint16_t)victim;
    }
    while (count > 0 && distances[count - 1] == farthest)
        count--;
    worker->search.near_count = count;
}

static bool try_busy(pass *self, unsigned from, unsigned end) {
    SB_FOR_EACH_BUSY (index, self->thief->pool, from, end) {
        if (try_worker(self, index))
            return true;
    }
    return false;
}

static unsigned random_below(sb_worker *thief, unsigned count) {
    thief->random = thief->random * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((thief->random >> 32) * count >> 32);
}

/* First the last victim, then the near ones, then all from a random start. Now and then the first
 * two are left out, so that no queue is neglected. */
static bool try_deques(pass *self) {
    sb_worker *thief = self->thief;
    const sb_search_state *search = &thief->search;
    unsigned count = atomic_load(&thief->pool->worker_count);
    if (thief->pool->options.fixed_scan_start)
        return try_busy(self, 0, count);
    if (search->victim_takes % SB_STEALS_PER_VICTIM) {
        if (try_worker(self, search->victim))
            return true;
        for (const uint16_t *near = search->near; near < search->near + search->near_count; near++)
            if (*near < count && try_busy(self, *near, *near + 1U))
                return true;
    }
    unsigned start = random_below(thief, count);
    return try_busy(self, start, count) || try_busy(self, 0, start);
}

static bool prefers_inner_work(const sb_worker *thief) {
    const sb_pool *pool = thief->pool;
    return !pool->carries_vthreads &&
           thief->search.preferred <
               SB_INNER_TASKS_FIRST * atomic_load_explicit(&pool->blocked, memory_order_relaxed);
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
