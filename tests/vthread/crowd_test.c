/* Many threads that give up, never wait, are stolen, or are dumped. */
#include "tests/vthread/capture.h"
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

enum { QUEUED = 64, STOLEN_IN_A_BATCH = 16 };

static struct {
    stop first_loot, second_loot, producer, queued;
    sb_vthread *threads[QUEUED];
} raid;

/* The thief takes its first thread from home, and the second at a dispatch. That one runs for long,
 * so that stealing has paid. */
static void *fill_own_queue(void *unused) {
    sb_vthread *first = spawn(stay_running, &raid.first_loot);
    AWAIT(raid.first_loot.arrived);
    sb_vthread *second = spawn(stay_running, &raid.second_loot);
    raid.first_loot.open = true;
    AWAIT(raid.second_loot.arrived);
    spawn_all(raid.threads, QUEUED, stay_running, &raid.queued);
    stay_running(&raid.producer);
    join(first);
    join(second);
    return unused;
}

TEST(a_thief_that_lost_a_race_takes_a_batch) {
    START(.parallelism = 3, .max_pool_size = 3, .stuck_after_ns = 3600 * SECONDS);
    stop rival = {0};
    sb_vthread *holder = spawn(stay_running, &rival);
    AWAIT(rival.arrived);
    sb_vthread *producer = spawn(fill_own_queue, NULL);
    AWAIT(raid.producer.arrived);
    uint64_t before = stats().carriers.steals;

    race_trap("deque.ring_read");
    raid.second_loot.open = true;
    race_await_trapped("deque.ring_read");
    rival.open = true;
    AWAIT(raid.queued.arrived == 1);
    assert_int_equal(stats().carriers.steals - before, 1);
    race_release("deque.ring_read");
    AWAIT(raid.queued.arrived == 2);
    assert_int_equal(stats().carriers.steals - before, 2 + STOLEN_IN_A_BATCH);

    raid.queued.open = raid.producer.open = true;
    AWAIT(raid.queued.arrived >= QUEUED);
    join_all(raid.threads, QUEUED);
    join(holder);
    join(producer);
    assert_int_equal(raid.queued.arrived, QUEUED);
}

int main(void) {
    const struct CMUnitTest tests[] = {GUARDED(waiters_leave_a_future_from_anywhere_in_its_list),
                                       GUARDED(threads_whose_calls_never_wait_still_take_turns),
                                       GUARDED(a_thief_that_lost_a_race_takes_a_batch),
                                       BOTH(a_dump_says_who_waits_for_whom),
                                       BOTH(a_dump_loses_no_wake_up)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
