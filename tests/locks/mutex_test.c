/* The mutex's turns and rare paths. */
#include "locks/mutex_queue.h"
#include "locks/parker.h"
#include "locks/word_lock.h"
#include "tests/support/threads.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

typedef struct {
    sb_mutex *mutex;
    pthread_t thread;
    _Atomic(sb_parker *) parker;
    int result;
    bool is_at_end_of_turn;
    unsigned rank;
} visitor;

static unsigned visits; /* under the mutex */

static cpu_set_t usable_cpus;

/* The mutex chooses whom to wake by CPU. On one, it goes by the queue's order. */
static int use_one_cpu(void **state) {
    static sb_mutex mutex;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    race_reset(0);
    *state = &mutex;
    return sched_getaffinity(0, sizeof usable_cpus, &usable_cpus) ||
           sched_setaffinity(0, sizeof one, &one) || sb_mutex_init(&mutex, SB_WAIT_PARK);
}

static int use_all_cpus(void **state) {
    return sched_setaffinity(0, sizeof usable_cpus, &usable_cpus) || sb_mutex_destroy(*state);
}

static void *visit(void *argument) {
    visitor *self = argument;
    self->parker = sb_parker_self();
    if (self->is_at_end_of_turn)
        sb_parker_self()->turn = (sb_mutex_turn){.first_hold_ns = sb_now(), .acquires = 1023};
    self->result = sb_mutex_acquire_interruptibly(self->mutex);
    if (self->result == 0) {
        self->rank = visits++;
        self->result = sb_mutex_release(self->mutex);
    }
    return NULL;
}

static void queue_visitor(visitor *self, sb_mutex *mutex) {
    size_t ahead = sb_mutex_waiters(mutex, NULL, 0);
    *self = (visitor){.mutex = mutex};
    self->thread = start_thread(visit, self);
    TEST_AWAIT(sb_mutex_waiters(mutex, NULL, 0) > ahead);
}

static void expect_result(visitor *self, int result) {
    join_threads(&self->thread, 1);
    assert_int_equal(self->result, result);
}

static void is_not_reentrant_and_heeds_interrupts(void **state) {
    sb_mutex *mutex = *state;
    sb_interrupt(sb_parker_self());
    assert_int_equal(sb_mutex_acquire_interruptibly(mutex), -EINTR);
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    assert_true(sb_interrupted());
    assert_int_equal(sb_mutex_acquire(mutex), -EDEADLK);
    assert_int_equal(sb_mutex_try_acquire(mutex), -EBUSY);
    assert_int_equal(sb_mutex_release(mutex), 0);
    assert_int_equal(sb_mutex_acquire_until(mutex, 0), 0);
    assert_int_equal(sb_mutex_release(mutex), 0);
}

static void a_woken_waiter_that_leaves_wakes_the_next(void **state) {
    sb_mutex *mutex = *state;
    visitor first, second;
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    queue_visitor(&first, mutex);
    queue_visitor(&second, mutex);
    race_trap("mutex.before_leaving");
    sb_interrupt(first.parker);
    race_await_trapped("mutex.before_leaving");
    assert_int_equal(sb_mutex_release(mutex), 0);
    race_release("mutex.before_leaving");
    expect_result(&first, -EINTR);
    expect_result(&second, 0);
}

static void a_waiter_that_loses_for_a_turn_stops_the_barging(void **state) {
    sb_mutex *mutex = *state;
    visitor starved, late;
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    race_trap("park.before_sleep");
    queue_visitor(&starved, mutex);
    race_await_trapped("park.before_sleep");
    test_sleep(1000000);
    assert_int_equal(sb_mutex_release(mutex), 0);
    assert_int_equal(sb_mutex_try_acquire(mutex), 0);
    race_trap("park.before_sleep"); /* lets it go on until its next sleep */
    race_await_trapped("park.before_sleep");
    assert_int_equal(sb_mutex_release(mutex), 0);
    queue_visitor(&late, mutex); /* although the mutex is free */
    race_release("park.before_sleep");
    expect_result(&starved, 0);
    expect_result(&late, 0);
    assert_true(starved.rank < late.rank);
}

/* AddressSanitizer is the judge. */
static void may_be_freed_while_a_release_still_has_to_wake(void **state) {
    (void)state;
    sb_mutex *mutex = calloc(1, sizeof *mutex);
    visitor releaser, sleeper;
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    queue_visitor(&releaser, mutex);
    queue_visitor(&sleeper, mutex);
    race_trap("mutex.before_leaving");
    assert_int_equal(sb_mutex_release(mutex), 0);
    race_await_trapped("mutex.before_leaving");
    race_trap("mutex.released");
    race_release("mutex.before_leaving");
    race_await_trapped("mutex.released");
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    sb_interrupt(sleeper.parker);
    assert_int_equal(sb_mutex_release(mutex), 0);
    join_threads(&sleeper.thread, 1); /* it may have got in first, or not at all */
    assert_int_equal(sb_mutex_destroy(mutex), 0);
    free(mutex);
    race_release("mutex.released");
    expect_result(&releaser, 0);
}

static void *use_lightly(void *mutex) {
    for (int i = 0; i < 100; i++) {
        int64_t began = sb_now();
        if (sb_mutex_acquire_until(mutex, sb_after(10000000)) == 0)
            sb_mutex_release(mutex);
        test_sleep(100000 + 50 * (sb_now() - began)); /* light even if it was preempted */
    }
    return NULL;
}

static void light_use_never_gives_way(void **state) {
    sb_mutex *mutex = *state;
    visitor stalled;
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    race_trap("park.before_sleep");
    queue_visitor(&stalled, mutex);
    race_await_trapped("park.before_sleep");
    assert_int_equal(sb_mutex_release(mutex), 0);
    pthread_t user = start_thread(use_lightly, mutex);
    join_threads(&user, 1);
    race_release("park.before_sleep");
    expect_result(&stalled, 0);
    assert_int_equal(race_visits("mutex.gave_way"), 0);
    assert_int_equal(sb_mutex_statistics(mutex).waits, 1);
}

static void a_heavy_user_gives_way_at_the_end_of_its_turn(void **state) {
    sb_mutex *mutex = *state;
    visitor first, second, heavy = {.mutex = mutex, .is_at_end_of_turn = true};
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    race_trap("park.before_sleep");
    queue_visitor(&first, mutex);
    race_await_trapped("park.before_sleep");
    queue_visitor(&second, mutex);
    assert_int_equal(sb_mutex_release(mutex), 0); /* wakes `first`, which cannot run */
    heavy.thread = start_thread(visit, &heavy);
    expect_result(&second, 0);
    race_release("park.before_sleep");
    expect_result(&first, 0);
    expect_result(&heavy, 0);
    assert_true(second.rank < heavy.rank);
}

static void nobody_sleeps_for_a_virtual_thread_without_a_carrier(void **state) {
    sb_mutex *mutex = *state;
    static const sb_parker_ops ops;
    static sb_parker never_mounted = {.ops = &ops};
    sb_mutex_waiter place = {.parker = &never_mounted, .cpu = sched_getcpu()};
    visitor behind, heavy = {.mutex = mutex, .is_at_end_of_turn = true};
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    sb_mutex_enqueue(mutex, &place);
    assert_int_equal(sb_mutex_release(mutex), 0);
    heavy.thread = start_thread(visit, &heavy);
    expect_result(&heavy, 0);
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    queue_visitor(&behind, mutex);
    assert_int_equal(sb_mutex_release(mutex), 0);
    expect_result(&behind, 0);
    sb_mutex_acquire_queued(mutex, &place);
    assert_int_equal(sb_mutex_release(mutex), 0);
}

/* Leaves the caller as the owner, with two sleepers. The first was overtaken twice as it spun, and
 * is held just as its nap ends. */
static void start_nap(sb_mutex *mutex, visitor *napper, visitor *sleeper) {
    assert_int_equal(sb_mutex_acquire(mutex), 0);
    race_trap("mutex.spinning");
    race_trap("mutex.nap_ended");
    *napper = (visitor){.mutex = mutex};
    napper->thread = start_thread(visit, napper);
    race_await_trapped("mutex.spinning");
    for (int overtakes = 0; overtakes < 2; overtakes++)
        assert_false(sb_mutex_release(mutex) || sb_mutex_acquire(mutex));
    race_release("mutex.spinning");
    race_await_trapped("mutex.nap_ended");
    queue_visitor(sleeper, mutex);
}

static void end_nap_after(sb_mutex *mutex, int (*release)(sb_mutex *), unsigned woken) {
    visitor napper, sleeper;
    start_nap(mutex, &napper, &sleeper);
    assert_int_equal(release(mutex), 0);
    sb_word_lock(&mutex->queue_lock);
    assert_int_equal(mutex->awake, woken);
    sb_word_unlock(&mutex->queue_lock);
    race_release("mutex.nap_ended");
    expect_result(&napper, 0);
    expect_result(&sleeper, 0);
}

static void the_end_of_a_nap_finds_an_abandoned_mutex(void **state) {
    end_nap_after(*state, sb_mutex_release, 0);
}

static void a_release_for_a_wait_cuts_a_nap_short(void **state) {
    end_nap_after(*state, sb_mutex_release_for_wait, 1);
}

/* Threads that use the mutex heavily, and each stop for good at a time of its own. */
typedef struct {
    sb_mutex mutex;
    bool is_impatient;
    uint64_t guarded;
    _Atomic uint64_t passes, timeouts, interrupts;
    atomic_uint running;
} crowd;

static void *use_heavily(void *argument) {
    crowd *shared = argument;
    int64_t hold_ns = test_random() % 2 ? 1000 : 20000;
    for (unsigned left = 20 + test_random() % 200; left > 0; left--) {
        bool is_timed = shared->is_impatient && test_random() % 2;
        int error = sb_mutex_acquire_until(
            &shared->mutex, is_timed ? sb_after(test_random() % 1500000) : SB_FOREVER);
        if (error) {
            ++*(sb_interrupted() ? &shared->interrupts : &shared->timeouts);
            continue;
        }
        uint64_t seen = shared->guarded;
        for (int64_t end = sb_after(hold_ns); sb_now() < end;) {
        }
        shared->guarded = seen + 1;
        sb_mutex_release(&shared->mutex);
        atomic_fetch_add_explicit(&shared->passes, 1, memory_order_relaxed);
    }
    shared->running--;
    return NULL;
}

static void interrupt_napper_or_first(sb_mutex *mutex) {
    sb_word_lock(&mutex->queue_lock);
    if (mutex->first)
        sb_interrupt((mutex->napper ? mutex->napper : mutex->first)->parker);
    sb_word_unlock(&mutex->queue_lock);
}

/* Returns whether it saw both a timeout and an interrupt. */
static bool run_crowd(sb_wait_policy wait, bool is_impatient) {
    pthread_t threads[6];
    crowd shared = {.is_impatient = is_impatient, .running = COUNT(threads)};
    assert_int_equal(sb_mutex_init(&shared.mutex, wait), 0);
    assert_int_equal(sb_mutex_acquire(&shared.mutex), 0);
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(use_heavily, &shared);
    TEST_AWAIT(sb_mutex_waiters(&shared.mutex, NULL, 0) == shared.running);
    assert_int_equal(sb_mutex_release(&shared.mutex), 0);
    for (; is_impatient && shared.running; test_sleep(200000))
        interrupt_napper_or_first(&shared.mutex);
    join_threads(threads, COUNT(threads));
    assert_int_equal(shared.guarded, shared.passes);
    assert_int_equal(sb_mutex_destroy(&shared.mutex), 0);
    return shared.timeouts && shared.interrupts;
}

TEST(threads_that_never_return_strand_nobody) {
    race_reset(16);
    int64_t give_up = sb_after(60000000000);
    for (int round = 0; round < 5 || (!race_visits("mutex.gave_way") && sb_now() < give_up);
         round++) {
        run_crowd(SB_WAIT_ADAPTIVE, false);
        run_crowd(round % 2 ? SB_WAIT_YIELD : SB_WAIT_PARK, false);
    }
    assert_true(race_visits("mutex.gave_way"));
}

TEST(timeouts_and_interrupts_strand_nobody) {
    race_reset(16);
    int64_t give_up = sb_after(60000000000);
    for (int rounds = 0; rounds < 4; assert_true(sb_now() < give_up))
        rounds += run_crowd(rounds % 2 ? SB_WAIT_ADAPTIVE : SB_WAIT_PARK, true);
}

#define CASE(body) cmocka_unit_test_setup_teardown(body, use_one_cpu, use_all_cpus)

int main(void) {
    const struct CMUnitTest tests[] = {CASE(is_not_reentrant_and_heeds_interrupts),
                                       CASE(a_woken_waiter_that_leaves_wakes_the_next),
                                       CASE(a_waiter_that_loses_for_a_turn_stops_the_barging),
                                       CASE(may_be_freed_while_a_release_still_has_to_wake),
                                       CASE(light_use_never_gives_way),
                                       CASE(a_heavy_user_gives_way_at_the_end_of_its_turn),
                                       CASE(nobody_sleeps_for_a_virtual_thread_without_a_carrier),
                                       CASE(the_end_of_a_nap_finds_an_abandoned_mutex),
                                       CASE(a_release_for_a_wait_cuts_a_nap_short),
                                       cmocka_unit_test(threads_that_never_return_strand_nobody),
                                       cmocka_unit_test(timeouts_and_interrupts_strand_nobody)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
