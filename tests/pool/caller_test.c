/* A thread from outside that works in the pool while it waits for its own loop. */
#include "tests/pool/fixtures.h"
#include "tests/support/child.h"
#include "tests/support/faults.h"

#include <stealbench/parallel.h>
#include <stealbench/park.h>

#include <fenv.h>

static void await_idle(sb_pool *pool) {
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
}

static sb_pool *pool_with_idle_worker(sb_pool_options options) {
    sb_pool *pool = make_pool(options);
    probe first;
    assert_int_equal(sb_pool_submit(pool, init_probe(&first)), 0);
    assert_int_equal(sb_task_wait(&first.task, SB_FOREVER), 0);
    await_idle(pool);
    return pool;
}

static int note_thread(void *thread, size_t begin, size_t end) {
    (void)begin, (void)end;
    *(pthread_t *)thread = pthread_self();
    return sb_worker_self() ? 0 : -ESRCH;
}

static bool caller_takes_part(sb_pool *pool) {
    pthread_t thread;
    assert_int_equal(sb_parallel_for(pool, 0, 1, 0, note_thread, &thread), 0);
    assert_null(sb_worker_self());
    return pthread_equal(thread, pthread_self());
}

static void prepare_nothing(void *context, unsigned index) {
    (void)context, (void)index;
}

TEST(a_caller_takes_part_unless_the_pool_prepares_its_threads) {
    const struct {
        sb_pool_options options;
        bool takes_part;
    } cases[] = {{{0}, true},
                 {{.caller = SB_CALLER_WAITS}, false},
                 {{.on_start = prepare_nothing}, false},
                 {{.on_stop = prepare_nothing}, false},
                 {{.stack_size = 16 << 20}, false},
                 {{.on_start = prepare_nothing, .caller = SB_CALLER_TAKES_PART}, true}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        sb_pool *pool = pool_with_idle_worker(cases[i].options);
        assert_int_equal(caller_takes_part(pool), cases[i].takes_part);
        assert_int_equal(sb_pool_destroy(pool), 0);
    }
    if (sb_usable_cpus() > 1)
        assert_true(caller_takes_part(NULL));
}

typedef struct {
    sb_pool *pool;
    atomic_int inside, most, visits;
} census;

static int count_heads(void *context, size_t begin, size_t end) {
    census *self = context;
    int inside = ++self->inside;
    for (int most = self->most;
         inside > most && !atomic_compare_exchange_weak(&self->most, &most, inside);) {
    }
    test_sleep(test_random() % 20000);
    self->visits += (int)(end - begin);
    self->inside--;
    return 0;
}

enum { CALLERS = 4, LOOPS = 200 };

/* A loop of one piece has no join, so no worker is ever replaced. */
static void *run_loops(void *context) {
    census *self = context;
    for (int i = 0; i < LOOPS; i++)
        sb_parallel_for(self->pool, 0, 1, 0, count_heads, self);
    return NULL;
}

TEST(callers_do_not_raise_the_parallelism) {
    race_reset(8);
    census heads = {.pool = pool_with_idle_worker((sb_pool_options){.parallelism = 2})};
    assert_true(caller_takes_part(heads.pool));
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        callers[i] = start_thread(run_loops, &heads);
    join_threads(callers, CALLERS);
    assert_int_equal(heads.visits, CALLERS * LOOPS);
    assert_in_range(heads.most, 1, 2);
    assert_int_equal(sb_pool_destroy(heads.pool), 0);
    race_reset(0);
}

static int grow_tree(void *counted, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) {
        tree root = {.size = 50};
        int error = run_tree(sb_worker_self(), &root.task);
        if (error)
            return error;
        *(atomic_int *)counted += root.counted;
    }
    return 0;
}

static void *loop_over_trees(void *pool) {
    atomic_int counted = 0;
    for (int i = 0; i < 30; i++)
        sb_parallel_for(pool, 0, 8, 1, grow_tree, &counted);
    return (void *)(intptr_t)(30 * 8 * 50 - counted);
}

TEST(the_bodies_of_several_callers_fork_while_workers_retire) {
    race_reset(16);
    sb_pool *pools[] = {make_pool((sb_pool_options){.parallelism = 12, .keep_alive_ns = 100000}),
                        NULL};
    for (size_t which = 0; which < 2; which++) {
        pthread_t callers[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            callers[i] = start_thread(loop_over_trees, pools[which]);
        for (int i = 0; i < CALLERS; i++) {
            void *missing;
            pthread_join(callers[i], &missing);
            assert_null(missing);
        }
    }
    assert_int_equal(sb_pool_destroy(pools[0]), 0);
    race_reset(0);
}

typedef struct {
    sb_job job;
    atomic_bool has_run;
} flag_job;

static void raise_flag(sb_worker *worker, sb_job *job) {
    (void)worker;
    ((flag_job *)job)->has_run = true;
}

static int leave_job(void *context, size_t begin, size_t end) {
    (void)begin, (void)end;
    flag_job *left = context;
    sb_job_init(&left->job, raise_flag, NULL);
    return sb_fork(sb_worker_self(), &left->job.task);
}

TEST(a_job_that_a_caller_leaves_behind_runs) {
    sb_pool *pools[] = {pool_with_idle_worker((sb_pool_options){.parallelism = 1}), NULL};
    for (size_t i = 0; i < 2; i++) {
        flag_job left = {0};
        assert_int_equal(sb_parallel_for(pools[i], 0, 1, 0, leave_job, &left), 0);
        TEST_AWAIT(left.has_run);
    }
    assert_int_equal(sb_pool_destroy(pools[0]), 0);
}

static void *loop_once(void *pool) {
    pthread_t thread;
    return (void *)(intptr_t)sb_parallel_for(pool, 0, 1, 0, note_thread, &thread);
}

TEST(a_caller_that_has_borrowed_a_worker_notices_a_shutdown) {
    race_reset(0);
    sb_pool *pool = pool_with_idle_worker((sb_pool_options){.parallelism = 1});
    race_trap("caller.borrowed");
    pthread_t caller = start_thread(loop_once, pool);
    race_await_trapped("caller.borrowed");
    assert_int_equal(sb_pool_shutdown(pool), 0);
    assert_int_equal(sb_pool_await_termination(pool, sb_after(5 * MILLISECONDS)), -ETIMEDOUT);
    race_release("caller.borrowed");
    void *result;
    pthread_join(caller, &result);
    assert_int_equal((intptr_t)result, -ESHUTDOWN);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

static int wait_for_interrupt(void *is_waiting, size_t begin, size_t end) {
    (void)begin, (void)end;
    *(atomic_bool *)is_waiting = true;
    int error;
    while ((error = sb_park(SB_FOREVER)) == 0) {
    }
    return error;
}

static atomic_bool is_waiting;

static void *shut_down_now(void *pool) {
    TEST_AWAIT(is_waiting);
    sb_pool_shutdown_now(pool);
    return NULL;
}

TEST(a_sudden_shutdown_interrupts_the_body_and_not_the_caller) {
    sb_pool *pool = pool_with_idle_worker((sb_pool_options){.parallelism = 1});
    pthread_t closer = start_thread(shut_down_now, pool);
    assert_int_equal(sb_parallel_for(pool, 0, 1, 0, wait_for_interrupt, &is_waiting), -EINTR);
    assert_false(sb_interrupted());
    join_threads(&closer, 1);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

TEST(a_caller_that_rounds_differently_waits) {
    sb_pool *pool = pool_with_idle_worker((sb_pool_options){.parallelism = 1});
    feraiseexcept(FE_INEXACT | FE_OVERFLOW);
    assert_true(caller_takes_part(pool));
    fesetround(FE_UPWARD);
    assert_false(caller_takes_part(pool));
    fesetround(FE_TONEAREST);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

static int do_nothing(void *context, size_t begin, size_t end) {
    (void)context, (void)begin, (void)end;
    return 0;
}

static int loop_through_a_shortage(void *unused) {
    (void)unused;
    sb_pool *common;
    assert_int_equal(sb_pool_common(&common), 0);
    assert_true(caller_takes_part(common));
    faults_begin(1, true);
    for (int i = 0; i < 100; i++)
        assert_int_equal(sb_parallel_for(common, 0, 1000, 1, do_nothing, NULL), 0);
    assert_true(faults_end());
    while (stats_of(common).threads == 0)
        assert_int_equal(sb_parallel_for(common, 0, 1000, 1, do_nothing, NULL), 0);
    return 0;
}

TEST(the_common_pool_gets_a_thread_once_a_shortage_is_over) {
    if (sb_usable_cpus() == 1)
        skip();
    assert_int_equal(run_in_child(loop_through_a_shortage, NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_common_pool_gets_a_thread_once_a_shortage_is_over),
        cmocka_unit_test(a_sudden_shutdown_interrupts_the_body_and_not_the_caller),
        cmocka_unit_test(a_caller_that_rounds_differently_waits),
        cmocka_unit_test(a_caller_takes_part_unless_the_pool_prepares_its_threads),
        cmocka_unit_test(callers_do_not_raise_the_parallelism),
        cmocka_unit_test(the_bodies_of_several_callers_fork_while_workers_retire),
        cmocka_unit_test(a_job_that_a_caller_leaves_behind_runs),
        cmocka_unit_test(a_caller_that_has_borrowed_a_worker_notices_a_shutdown)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
