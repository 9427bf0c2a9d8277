/* Waiters leave every kind of queue, from every position and together, and strand nobody. */
#include <stealbench/condition.h>
#include <stealbench/latch.h>
#include <stealbench/semaphore.h>

#include "tests/support/faults.h"
#include "tests/support/threads.h"

#include <errno.h>
#include <stdatomic.h>

enum { WAITERS = 4, PATIENCE_NS = 3000000 };

typedef enum { MUTEX, LOCK, WRITERS, READERS, MIXED, SEMAPHORE, LATCH, CONDITION, KINDS } kind;

/* All are closed to begin with. Waiters use the one that `kind` names. */
typedef struct {
    kind kind;
    sb_mutex mutex, monitor;
    sb_lock lock;
    sb_rwlock rwlock;
    sb_semaphore semaphore;
    sb_latch latch;
    sb_condition condition;
} gates;

typedef struct {
    gates *gates;
    unsigned position;
    int64_t deadline;
    pthread_t thread;
    _Atomic(sb_parker *) parker;
    atomic_bool may_start, done;
    int result;
} waiter;

static void close_all(gates *g, kind used, sb_wait_policy wait) {
    g->kind = used;
    assert_false(sb_mutex_init(&g->mutex, wait) || sb_mutex_init(&g->monitor, wait) ||
                 sb_lock_init(&g->lock, SB_SYNC_FAIR, wait) ||
                 sb_rwlock_init(&g->rwlock, SB_SYNC_PREFER_EXCLUSIVE, wait) ||
                 sb_semaphore_init(&g->semaphore, 0, SB_SYNC_FAIR, wait) ||
                 sb_latch_init(&g->latch, 1, wait) ||
                 sb_condition_init_mutex(&g->condition, &g->monitor));
    assert_false(sb_mutex_acquire(&g->mutex) || sb_lock_acquire(&g->lock) ||
                 sb_rwlock_acquire_write(&g->rwlock));
}

static void open_all(gates *g) {
    assert_false(sb_mutex_release(&g->mutex) || sb_lock_release(&g->lock) ||
                 sb_rwlock_release_write(&g->rwlock) ||
                 sb_semaphore_release(&g->semaphore, WAITERS) || sb_latch_count_down(&g->latch) ||
                 sb_mutex_acquire(&g->monitor) || sb_condition_broadcast(&g->condition) ||
                 sb_mutex_release(&g->monitor));
}

static void destroy_all(gates *g) {
    assert_false(sb_mutex_destroy(&g->mutex) || sb_mutex_destroy(&g->monitor) ||
                 sb_lock_destroy(&g->lock) || sb_rwlock_destroy(&g->rwlock) ||
                 sb_semaphore_destroy(&g->semaphore) || sb_latch_destroy(&g->latch) ||
                 sb_condition_destroy(&g->condition));
}

static int pass_rwlock(sb_rwlock *lock, bool writes, int64_t deadline) {
    int error = writes ? sb_rwlock_acquire_write_until(lock, deadline)
                       : sb_rwlock_acquire_read_until(lock, deadline);
    if (error)
        return error;
    return writes ? sb_rwlock_release_write(lock) : sb_rwlock_release_read(lock);
}

static int pass(gates *g, unsigned position, int64_t deadline) {
    int error;
    switch (g->kind) {
    case MUTEX:
        error = sb_mutex_acquire_until(&g->mutex, deadline);
        return error ? error : sb_mutex_release(&g->mutex);
    case LOCK:
        error = sb_lock_acquire_until(&g->lock, deadline);
        return error ? error : sb_lock_release(&g->lock);
    case SEMAPHORE:
        return sb_semaphore_acquire_until(&g->semaphore, 1, deadline);
    case LATCH:
        return sb_latch_wait_until(&g->latch, deadline);
    case CONDITION:
        sb_mutex_acquire(&g->monitor);
        error = sb_condition_wait_until(&g->condition, deadline);
        return sb_mutex_release(&g->monitor) ? -EPERM : error;
    default:
        return pass_rwlock(&g->rwlock, g->kind == WRITERS || (g->kind == MIXED && position % 2),
                           deadline);
    }
}

static sb_sync_stats statistics(gates *g) {
    switch (g->kind) {
    case MUTEX:
        return sb_mutex_statistics(&g->mutex);
    case LOCK:
        return sb_sync_statistics(&g->lock.sync);
    case SEMAPHORE:
        return sb_sync_statistics(&g->semaphore.sync);
    case LATCH:
        return sb_sync_statistics(&g->latch.sync);
    case CONDITION:
        return sb_condition_statistics(&g->condition);
    default:
        return sb_sync_statistics(&g->rwlock.sync);
    }
}

static unsigned queue_length(gates *g) {
    sb_sync_stats stats = statistics(g);
    return stats.waiting[SB_SYNC_EXCLUSIVE] + stats.waiting[SB_SYNC_SHARED];
}

static void *run_waiter(void *argument) {
    waiter *self = argument;
    TEST_AWAIT(self->may_start);
    self->parker = sb_parker_self();
    self->result = pass(self->gates, self->position, self->deadline);
    self->done = true;
    return NULL;
}

static void expect_results(waiter *waiters, unsigned chosen, int result) {
    for (unsigned i = 0; i < WAITERS; i++)
        if (chosen >> i & 1) {
            join_threads(&waiters[i].thread, 1);
            assert_int_equal(waiters[i].result, result);
        }
}

/* Those whose bits are set in `timed` share one deadline, which a slow machine may let pass. */
static void line_up(gates *g, waiter *waiters, unsigned timed) {
    int64_t deadline = sb_after(PATIENCE_NS);
    for (unsigned i = 0; i < WAITERS; i++) {
        uint64_t waits = statistics(g).waits;
        waiters[i].deadline = timed >> i & 1 ? deadline : SB_FOREVER;
        waiters[i].may_start = true;
        TEST_AWAIT(statistics(g).waits > waits || waiters[i].done);
    }
}

static void cancel_some(kind used, sb_wait_policy wait, unsigned leavers, int why,
                        bool has_memory) {
    gates g;
    waiter waiters[WAITERS];
    close_all(&g, used, wait);
    for (unsigned i = 0; i < WAITERS; i++) {
        waiters[i] = (waiter){.gates = &g, .position = i};
        waiters[i].thread = start_thread(run_waiter, &waiters[i]);
    }
    faults_begin(has_memory ? 0 : 1, true);
    line_up(&g, waiters, why == -ETIMEDOUT ? leavers : 0);
    for (unsigned i = 0; i < WAITERS; i++)
        if (why == -EINTR && leavers >> i & 1)
            sb_interrupt(waiters[i].parker);
    expect_results(waiters, leavers, why);
    unsigned staying = WAITERS - __builtin_popcount(leavers);
    assert_int_equal(queue_length(&g), staying);
    assert_int_equal(statistics(&g).cancellations, statistics(&g).waits - staying);
    open_all(&g);
    expect_results(waiters, ~leavers, 0);
    assert_int_equal(queue_length(&g), 0);
    destroy_all(&g);
    assert_int_equal(faults_end(), !has_memory);
    assert_int_equal(faults_live_blocks(), 0);
}

/* Comes first, while there are no parkers to recycle. */
TEST(waiters_that_cannot_allocate_a_parker_still_get_through) {
    for (kind each = 0; each < KINDS; each++)
        cancel_some(each, SB_WAIT_PARK, 0x5, -ETIMEDOUT, false);
}

static int stock_parkers(void **state) {
    (void)state;
    faults_stock_parkers();
    return 0;
}

TEST(any_sleepers_may_leave) {
    race_reset(4);
    for (kind each = 0; each < KINDS; each++)
        for (unsigned leavers = 0; leavers < 1U << WAITERS; leavers++) {
            cancel_some(each, SB_WAIT_PARK, leavers, -EINTR, true);
            cancel_some(each, SB_WAIT_PARK, leavers, -ETIMEDOUT, true);
        }
}

TEST(neighbours_may_leave_under_every_policy) {
    race_reset(0);
    for (kind each = 0; each < KINDS; each++)
        for (sb_wait_policy wait = 0; wait < SB_WAIT_PARK; wait++) {
            cancel_some(each, wait, 0x3, -EINTR, true);
            cancel_some(each, wait, 0x6, -ETIMEDOUT, true);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiters_that_cannot_allocate_a_parker_still_get_through),
        cmocka_unit_test_setup(any_sleepers_may_leave, stock_parkers),
        cmocka_unit_test(neighbours_may_leave_under_every_policy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
