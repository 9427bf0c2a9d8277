/* Conditions, on each kind of lock. */
#include <stealbench/condition.h>

#include "tests/support/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef enum { MUTEX, FAIR, BARGING, WRITE_LOCK, KINDS } kind;

enum { WAITERS = 3, HANDOVERS = 300 };

typedef struct {
    kind kind;
    sb_mutex mutex;
    sb_lock lock;
    sb_rwlock rwlock;
    sb_condition *condition;
    unsigned returned, handovers;
    atomic_uint errors;
} monitor;

typedef struct {
    monitor *monitor;
    pthread_t thread;
    sb_parker *parker;
    int64_t deadline;
    int result;
    unsigned rank;
} waiter;

static void open_monitor(monitor *m, kind used, sb_wait_policy wait) {
    *m = (monitor){.kind = used, .condition = malloc(sizeof(sb_condition))};
    assert_false(sb_mutex_init(&m->mutex, wait) || sb_rwlock_init(&m->rwlock, SB_SYNC_FAIR, wait) ||
                 sb_lock_init(&m->lock, used == FAIR ? SB_SYNC_FAIR : SB_SYNC_BARGING, wait));
    assert_false(used == MUTEX        ? sb_condition_init_mutex(m->condition, &m->mutex)
                 : used == WRITE_LOCK ? sb_condition_init_rwlock(m->condition, &m->rwlock)
                                      : sb_condition_init_lock(m->condition, &m->lock));
}

static void free_condition(monitor *m) {
    assert_int_equal(sb_condition_destroy(m->condition), 0);
    free(m->condition);
    m->condition = NULL;
}

static void close_monitor(monitor *m) {
    if (m->condition)
        free_condition(m);
    assert_false(sb_mutex_destroy(&m->mutex) || sb_lock_destroy(&m->lock) ||
                 sb_rwlock_destroy(&m->rwlock));
    assert_int_equal(m->errors, 0);
}

static void expect_zero(monitor *m, int result) {
    if (result != 0)
        m->errors++;
}

/* The reentrant lock is held twice, so every wait has to give up and restore both holds. */
static void enter(monitor *m) {
    if (m->kind == MUTEX)
        expect_zero(m, sb_mutex_acquire(&m->mutex));
    else if (m->kind == WRITE_LOCK)
        expect_zero(m, sb_rwlock_acquire_write(&m->rwlock));
    else
        for (int holds = 0; holds < 2; holds++)
            expect_zero(m, sb_lock_acquire(&m->lock));
}

static void leave(monitor *m) {
    if (m->kind == MUTEX)
        expect_zero(m, sb_mutex_release(&m->mutex));
    else if (m->kind == WRITE_LOCK)
        expect_zero(m, sb_rwlock_release_write(&m->rwlock));
    else
        for (int holds = 0; holds < 2; holds++)
            expect_zero(m, sb_lock_release(&m->lock));
}

static void signal_once(monitor *m) {
    enter(m);
    assert_int_equal(sb_condition_signal(m->condition), 0);
    leave(m);
}

static size_t lock_queue_length(monitor *m) {
    return sb_mutex_waiters(&m->mutex, NULL, 0) + sb_sync_waiters(&m->lock.sync, NULL, 0) +
           sb_sync_waiters(&m->rwlock.sync, NULL, 0);
}

static void *wait_once(void *argument) {
    waiter *self = argument;
    monitor *m = self->monitor;
    enter(m);
    self->result = sb_condition_wait_until(m->condition, self->deadline);
    self->rank = m->returned++;
    leave(m);
    return NULL;
}

static void start_waiter(monitor *m, waiter *self, int64_t deadline) {
    size_t ahead = sb_condition_waiters(m->condition, NULL, 0);
    sb_parker *parkers[WAITERS];
    *self = (waiter){.monitor = m, .deadline = deadline};
    self->thread = start_thread(wait_once, self);
    TEST_AWAIT(sb_condition_waiters(m->condition, parkers, WAITERS) > ahead);
    self->parker = parkers[ahead];
}

static void expect_result(waiter *self, int result) {
    join_threads(&self->thread, 1);
    assert_int_equal(self->result, result);
}

static void signals_one_waiter_each_in_order(monitor *m) {
    waiter waiters[WAITERS];
    for (unsigned i = 0; i < WAITERS; i++)
        start_waiter(m, &waiters[i], SB_FOREVER);
    assert_int_equal(sb_condition_destroy(m->condition), -EBUSY);
    for (unsigned i = 0; i < WAITERS; i++) {
        sb_unpark(waiters[WAITERS - 1].parker); /* is no signal */
        signal_once(m);
        expect_result(&waiters[i], 0);
        assert_int_equal(waiters[i].rank, i);
        assert_int_equal(sb_condition_waiters(m->condition, NULL, 0), WAITERS - 1 - i);
    }
}

/* Whoever gets there first, the signal or the first waiter that is giving up. */
static void race_with_cancellation(monitor *m, const char *stalled_at, int why, int outcome) {
    waiter first, second;
    race_trap(stalled_at);
    start_waiter(m, &first, why == -EINTR ? SB_FOREVER : 0);
    if (why == -EINTR)
        sb_interrupt(first.parker);
    race_await_trapped(stalled_at);
    start_waiter(m, &second, SB_FOREVER);
    signal_once(m);
    race_release(stalled_at);
    expect_result(&first, outcome);
    assert_int_equal(sb_condition_waiters(m->condition, NULL, 0), outcome == 0);
    if (outcome == 0)
        signal_once(m);
    expect_result(&second, 0);
}

static void a_signal_racing_with_cancellation_reaches_one_waiter(monitor *m) {
    race_with_cancellation(m, "condition.before_cancel", -EINTR, 0);
    race_with_cancellation(m, "condition.before_cancel", -ETIMEDOUT, 0);
    race_with_cancellation(m, "condition.before_reacquire", -EINTR, -EINTR);
    assert_int_equal(race_visits("condition.signal_passed_on"), 1);
    assert_int_equal(sb_condition_statistics(m->condition).cancellations, 1);
}

/* AddressSanitizer judges the freeing. */
static void a_broadcast_moves_all_to_the_lock_and_lets_it_be_freed(monitor *m) {
    waiter waiters[WAITERS];
    for (unsigned i = 0; i < WAITERS; i++)
        start_waiter(m, &waiters[i], SB_FOREVER);
    race_trap("condition.before_reacquire");
    sb_interrupt(waiters[1].parker);
    race_await_trapped("condition.before_reacquire");
    enter(m);
    assert_int_equal(sb_condition_broadcast(m->condition), 0);
    assert_int_equal(lock_queue_length(m), WAITERS - 1);
    free_condition(m);
    leave(m);
    race_release("condition.before_reacquire");
    for (unsigned i = 0; i < WAITERS; i++)
        expect_result(&waiters[i], i == 1 ? -EINTR : 0);
}

static void refuses_misuse_and_keeps_the_lock_on_errors(monitor *m) {
    assert_int_equal(sb_condition_wait(m->condition), -EPERM);
    assert_int_equal(sb_condition_signal(m->condition), -EPERM);
    assert_int_equal(sb_condition_broadcast(m->condition), -EPERM);
    enter(m);
    assert_int_equal(sb_condition_signal(m->condition), 0); /* is not remembered */
    int64_t deadline = sb_after(1000000);
    assert_int_equal(sb_condition_wait_until(m->condition, deadline), -ETIMEDOUT);
    assert_true(sb_now() >= deadline);
    sb_interrupt(sb_parker_self());
    assert_int_equal(sb_condition_wait_interruptibly(m->condition), -EINTR);
    assert_true(sb_interrupted());
    leave(m);
}

/* Each hands the token on and waits for another's signal, so that one lost signal stops all. */
static void *pass_token(void *argument) {
    monitor *m = argument;
    sb_interrupt(sb_parker_self()); /* which a plain wait ignores */
    enter(m);
    while (m->handovers < HANDOVERS) {
        m->handovers++;
        expect_zero(m, sb_condition_signal(m->condition));
        expect_zero(m, sb_condition_wait(m->condition));
    }
    expect_zero(m, sb_condition_signal(m->condition));
    leave(m);
    return NULL;
}

static void a_token_passed_by_single_signals_never_stalls(monitor *m) {
    pthread_t threads[WAITERS];
    race_reset(3);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(pass_token, m);
    join_threads(threads, COUNT(threads));
    assert_int_equal(sb_condition_statistics(m->condition).waits, HANDOVERS);
}

static void on_every_lock(void (*body)(monitor *), sb_wait_policy wait) {
    for (kind each = 0; each < KINDS; each++) {
        monitor m;
        race_reset(0);
        open_monitor(&m, each, wait);
        body(&m);
        close_monitor(&m);
    }
}

static void under_every_policy(void (*body)(monitor *)) {
    for (sb_wait_policy wait = 0; wait <= SB_WAIT_PARK; wait++)
        on_every_lock(body, wait);
}

TEST(order) {
    under_every_policy(signals_one_waiter_each_in_order);
}

TEST(cancellation) {
    under_every_policy(a_signal_racing_with_cancellation_reaches_one_waiter);
}

TEST(broadcast) {
    under_every_policy(a_broadcast_moves_all_to_the_lock_and_lets_it_be_freed);
}

TEST(errors) {
    under_every_policy(refuses_misuse_and_keeps_the_lock_on_errors);
}

TEST(token) {
    on_every_lock(a_token_passed_by_single_signals_never_stalls, SB_WAIT_PARK);
    on_every_lock(a_token_passed_by_single_signals_never_stalls, SB_WAIT_ADAPTIVE);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(order), cmocka_unit_test(cancellation),
                                       cmocka_unit_test(broadcast), cmocka_unit_test(errors),
                                       cmocka_unit_test(token)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
