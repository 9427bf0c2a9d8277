/* Every kind of wait at once, with seeded delays at the race points, until each rare path has run.
 */
#include "tests/support/hand_off.h"
#include "tests/vthread/fixtures.h"

#include <stealbench/semaphore.h>

enum { ACTORS = 8, MIN_STEPS = SCALED(4000), MIN_VISITS = 3 };

static atomic_bool over;
static atomic_uint steps;
static sb_semaphore room;
static long visitors; /* under `room` */
static atomic_long visits;
static _Atomic(sb_parker *) parkers[ACTORS];

static int64_t soon(void) {
    return sb_after(test_random() % 100000);
}

static void *fill_in(void *plain) {
    if (test_random() % 2)
        sb_yield();
    ++*(int *)plain;
    return plain;
}

/* The child's write is plain, and freed at once, for the sanitizers to check. */
static void spawn_and_join(void) {
    int *plain = calloc(1, sizeof *plain);
    void *result = NULL;
    sb_vthread *child = spawn(fill_in, plain);
    if (sb_vthread_join_until(child, &result, soon()) != 0)
        result = join(child);
    CHECK(result == plain && *plain == 1);
    free(plain);
}

static void visit_the_room(void) {
    if (sb_semaphore_acquire_until(&room, 1, test_random() % 2 ? soon() : SB_FOREVER) != 0)
        return;
    long before = visitors;
    if (sb_vthread_self())
        sb_yield();
    visitors = before + 1;
    visits++;
    sb_semaphore_release(&room, 1);
}

static void keep_the_carrier(void) {
    CHECK(sb_vthread_detach(spawn(echo, NULL)) == 0);
    unsigned way = test_random() % 3;
    CHECK(way != 0 || sb_blocking_begin() == 0);
    sb_pin_begin();
    if (way == 1)
        sb_sleep_until(sb_after(test_random() % 400000));
    else
        test_sleep(test_random() % 400000);
    CHECK(sb_pin_end() == 0);
    sb_blocking_end();
}

static void take_a_step(void) {
    unsigned choice = test_random() % 16;
    if (choice < 4)
        spawn_and_join();
    else if (choice < 8)
        visit_the_room();
    else if (choice < 10)
        sb_park(soon());
    else if (choice < 12)
        sb_unpark(parkers[test_random() % ACTORS]);
    else if (choice < 15)
        sb_interrupted();
    else
        keep_the_carrier();
    steps++;
}

static void *act(void *parker) {
    *(_Atomic(sb_parker *) *)parker = sb_parker_self();
    sb_vthread *self = sb_vthread_self();
    while (!over) {
        if (is_guarded() && test_random() % 8 == 0)
            allow_hand_offs();
        take_a_step();
        CHECK(sb_vthread_self() == self);
    }
    return NULL;
}

static const char *const common_paths[] = {"carrier.left", "vthread.ended", "vthread.joining",
                                           "timer_thread.firing", "blocking.compensate"};
static const char *const guarded_paths[] = {
    "queue.hand_off",         "queue.made_room",    "queue.admitted",
    "queue.served_neglected", "watchdog.suspected", "watchdog.counted_out",
    "watchdog.counted_in",    "watchdog.rescued",   "watchdog.tick"};

static const char *first_missing(const char *const *paths, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (race_visits(paths[i]) < MIN_VISITS)
            return paths[i];
    return NULL;
}

static const char *missing_path(void) {
    const char *path = first_missing(common_paths, COUNT(common_paths));
    return path || !is_guarded() ? path : first_missing(guarded_paths, COUNT(guarded_paths));
}

static void stress(unsigned parallelism) {
    over = false;
    steps = 0;
    visitors = 0;
    visits = 0;
    sb_semaphore_init(&room, 1, SB_SYNC_FAIR, SB_WAIT_ADAPTIVE);
    START(.parallelism = parallelism, .max_pool_size = parallelism + 2, .stuck_after_ns = 50000,
          .keep_alive_ns = 200000);
    sb_vthread *actors[ACTORS];
    for (int i = 0; i < ACTORS; i++)
        actors[i] = spawn(act, &parkers[i]);
    for (int64_t patience = sb_after(60 * SECONDS); steps < MIN_STEPS || missing_path();) {
        if (sb_now() > patience) {
            fprintf(stderr, "%u steps; never at %s\n", steps, missing_path() ?: "the end");
            abort();
        }
        sb_interrupt(sb_vthread_parker(actors[test_random() % ACTORS]));
        if (stats().alive < 2 * ACTORS) /* or a slow build would never catch up */
            CHECK(sb_vthread_detach(spawn(echo, NULL)) == 0);
        sb_unpark(parkers[test_random() % ACTORS]);
        test_sleep(100000);
    }
    over = true;
    join_all(actors, ACTORS);
    assert_int_equal(visitors, visits);
    end_test(NULL);
}

TEST(nothing_is_lost_and_the_counts_return_to_zero) {
    for (unsigned parallelism = 1; parallelism <= 3; parallelism++) {
        race_reset(8);
        stress(parallelism);
    }
}

static void *park_until_raised(void *flag) {
    while (!*(atomic_bool *)flag)
        sb_park(SB_FOREVER);
    return NULL;
}

TEST(an_unpark_reaches_a_thread_that_has_just_left_its_stack) {
    START(.parallelism = 1);
    atomic_bool flag = false;
    race_trap("carrier.left");
    sb_vthread *thread = spawn(park_until_raised, &flag);
    race_await_trapped("carrier.left");
    flag = true;
    sb_unpark(sb_vthread_parker(thread));
    race_release("carrier.left");
    join(thread);
}

static void *nap(void *unused) {
    sb_sleep_until(sb_after(50 * MILLISECONDS));
    return unused;
}

TEST(so_does_its_timer) {
    START(.parallelism = 1);
    race_trap("carrier.left");
    sb_vthread *thread = spawn(nap, NULL);
    AWAIT(race_visits("timer_thread.firing") == 1 || stats().alive == 0);
    test_sleep(2 * MILLISECONDS);
    race_release("carrier.left");
    join(thread);
}

TEST(a_block_is_used_again_while_its_last_thread_is_still_ending) {
    START(.parallelism = 2);
    race_trap("vthread.ended");
    sb_vthread *first = spawn(echo, &policy);
    race_await_trapped("vthread.ended");
    assert_ptr_equal(join(first), &policy);
    int plain = 0;
    sb_vthread *second = spawn(fill_in, &plain);
    assert_ptr_equal(second, first);
    assert_ptr_equal(join(second), &plain);
    race_release("vthread.ended");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH(nothing_is_lost_and_the_counts_return_to_zero),
        BOTH(an_unpark_reaches_a_thread_that_has_just_left_its_stack), BOTH(so_does_its_timer),
        BOTH(a_block_is_used_again_while_its_last_thread_is_still_ending)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
