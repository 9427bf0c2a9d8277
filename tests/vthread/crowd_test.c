/* Many threads that give up, never wait, are stolen, or are dumped. */
#include "pool/vthread/internal.h"
#include "tests/support/capture.h"
#include "tests/vthread/fixtures.h"

#include <stealbench/future.h>
#include <stealbench/io.h>
#include <stealbench/mutex.h>

#include <inttypes.h>
#include <string.h>

static sb_future promise;

static void *await_promise(void *deadline) {
    return (void *)(intptr_t)sb_future_await(&promise, (intptr_t)deadline, NULL);
}

static int pass_on(sb_worker *worker, void *context, int error, void **value) {
    (void)worker, (void)context, (void)value;
    return error;
}

TEST(waiters_leave_a_future_from_anywhere_in_its_list) {
    enum { WAITERS = 300 };
    sb_vthread *threads[WAITERS];
    sb_future continuations[WAITERS / 10];
    sb_pool *pool = make_pool((sb_pool_options){0});
    START(.parallelism = 2);
    sb_future_init(&promise);
    for (int i = 0; i < WAITERS; i++) {
        int64_t deadline = i % 3 ? sb_after(test_random() % (20 * MILLISECONDS)) : SB_FOREVER;
        threads[i] = spawn(await_promise, (void *)(intptr_t)deadline);
        if (i % 10 == 0)
            sb_future_then(&continuations[i / 10], &promise, pool, pass_on, NULL);
    }
    for (int i = 0; i < WAITERS; i++)
        if (i % 3)
            assert_int_equal((intptr_t)join(threads[i]), -ETIMEDOUT);
    sb_future_complete(&promise, -EDOM, NULL);
    for (int i = 0; i < WAITERS; i += 3)
        assert_int_equal((intptr_t)join(threads[i]), -EDOM);
    for (int i = 0; i < WAITERS / 10; i++)
        assert_int_equal(sb_future_await(&continuations[i], SB_FOREVER, NULL), -EDOM);
    sb_pool_destroy(pool);
}

static void *talk_to_itself(void *argument) {
    stop *at = argument;
    int ends[2];
    sb_io in, out;
    char byte = 0;
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    CHECK(sb_io_adopt(&in, ends[0]) == 0 && sb_io_adopt(&out, ends[1]) == 0);
    for (at->arrived++; !at->open;)
        CHECK(sb_io_write(out, &byte, 1, NULL, SB_FOREVER) == 0 &&
              sb_io_read(in, &byte, 1, SB_FOREVER) == 1);
    sb_io_close(in);
    sb_io_close(out);
    return NULL;
}

static void *sleep_too_late(void *argument) {
    stop *at = argument;
    for (at->arrived++; !at->open;)
        sb_sleep_until(1);
    return NULL;
}

/* There is no spare that could take over. */
TEST(threads_whose_calls_never_wait_still_take_turns) {
    START(.parallelism = 1, .max_pool_size = 1, .stuck_after_ns = 100 * SECONDS);
    stop at = {0};
    sb_vthread *threads[8];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = spawn(i % 2 ? talk_to_itself : sleep_too_late, &at);
    AWAIT(at.arrived == COUNT(threads));
    let_go(&at, threads, COUNT(threads));
}

static sb_mutex mutex;

static void *hold_mutex(void *at) {
    sb_mutex_acquire(&mutex);
    stay_parked(at);
    sb_mutex_release(&mutex);
    return NULL;
}

static const char *dumped(void) {
    capture output = capture_errors();
    sb_vthread_dump(STDERR_FILENO);
    return end_capture(output);
}

TEST(a_dump_says_who_waits_for_whom) {
    START(.parallelism = 1);
    stop at = {0};
    sb_vthread *threads[2] = {spawn(hold_mutex, &at)};
    AWAIT(at.arrived == 1);
    threads[1] = spawn(hold_mutex, &at);
    char line[200];
    snprintf(line, sizeof line,
             "virtual thread %" PRIu64 " at %p waits for a mutex at %p, held by virtual thread "
             "%" PRIu64 "\n    ",
             sb_vthread_id(threads[1]), (void *)threads[1], (void *)&mutex,
             sb_vthread_id(threads[0]));
    AWAIT(strstr(dumped(), line) && strstr(dumped(), "waits for an unpark\n    "));
    let_go(&at, threads, 2);
    assert_string_equal(dumped(), "");
}

TEST(a_dump_loses_no_wake_up) {
    START(.parallelism = 2);
    rally game = {0};
    start_rally(&game);
    race_reset(2);
    while (race_visits("dump.claimed") < 300)
        dumped();
    race_reset(0);
    await_turns(&game, 10);
    end_rally(&game);
}

static void *compute_and_give_way(void *argument) {
    stop *at = argument;
    int ends[2];
    sb_io silent;
    char byte;
    CHECK(pipe(ends) == 0 && sb_io_adopt(&silent, ends[0]) == 0);
    /* Enough CPU time to make its carrier stuck, and to count as computing. */
    for (int64_t end = sb_after(3 * MILLISECONDS); sb_now() < end;) {
    }
    for (int i = 0; i < SB_CALLS_PER_YIELD; i++)
        CHECK(sb_io_read(silent, &byte, 1, sb_now()) == -ETIMEDOUT);
    sb_io_close(silent);
    close(ends[1]);
    return stay_running(at);
}

/* All keep their carriers afterwards, so one that waited for another would wait for long. */
TEST(a_deadline_ends_the_wait_of_a_thread_that_has_computed) {
    START(.parallelism = 1, .stuck_after_ns = 200000);
    stop at = {0};
    sb_vthread *threads[24];
    spawn_all(threads, COUNT(threads), compute_and_give_way, &at);
    AWAIT(at.arrived == COUNT(threads));
    assert_int_equal(stats().mounts, COUNT(threads)); /* none has left its carrier */
    let_go(&at, threads, COUNT(threads));
}

static void *get_stuck_and_sleep_too_late(void *unused) {
    atomic_bool ran = false;
    sb_vthread *neighbour = spawn(raise_flag, &ran);
    AWAIT(atomic_load(&sb_carrier_self()->watch) == SB_STUCK);
    sb_sleep_until(1);
    CHECK(ran);
    join(neighbour);
    return unused;
}

TEST(with_no_spare_left_a_long_computation_gives_way_at_its_first_call) {
    START(.parallelism = 1, .max_pool_size = 1);
    join(spawn(get_stuck_and_sleep_too_late, NULL));
}

/* Times far apart, so that a loaded machine cannot turn one into the other. */
TEST(a_carrier_backs_off_while_its_steals_do_not_pay) {
    sb_backoff backoff = {0};
    assert_false(sb_backoff_is_due(&backoff));
    for (int64_t last = 0; last < SB_LONGEST_BACKOFF_NS; last = backoff.pause_ns) {
        sb_backoff_charge(&backoff, 100 * SECONDS);
        assert_true(sb_backoff_is_due(&backoff));
        assert_in_range(backoff.pause_ns, last + 1, SB_LONGEST_BACKOFF_NS);
    }
    sb_backoff_charge(&backoff, SB_STEAL_NS);
    test_sleep(MILLISECONDS);
    assert_false(sb_backoff_is_due(&backoff));
    assert_int_equal(backoff.pause_ns, SB_LONGEST_BACKOFF_NS / 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED(waiters_leave_a_future_from_anywhere_in_its_list),
        GUARDED(threads_whose_calls_never_wait_still_take_turns),
        GUARDED(a_deadline_ends_the_wait_of_a_thread_that_has_computed),
        GUARDED(with_no_spare_left_a_long_computation_gives_way_at_its_first_call),
        GUARDED(a_carrier_backs_off_while_its_steals_do_not_pay),
        BOTH(a_dump_says_who_waits_for_whom),
        BOTH(a_dump_loses_no_wake_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
