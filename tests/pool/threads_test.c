#include "pool/internal.h"
#include "tests/pool/fixtures.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { WORKERS = 4 };

typedef struct {
    atomic_int thread_ids[WORKERS], starts, stops, mistakes;
} roster;

static void sign_in(void *context, unsigned index) {
    roster *self = context;
    self->mistakes += index >= WORKERS || atomic_exchange(&self->thread_ids[index], gettid()) != 0;
    self->starts++;
}

static void sign_out(void *context, unsigned index) {
    roster *self = context;
    self->mistakes += index >= WORKERS || atomic_exchange(&self->thread_ids[index], 0) != gettid();
    self->stops++;
}

static sb_pool *make_pool_with(roster *workers, sb_wait_policy wait, int64_t keep_alive_ns) {
    return make_pool((sb_pool_options){.parallelism = WORKERS,
                                       .max_pool_size = WORKERS,
                                       .wait = wait,
                                       .keep_alive_ns = keep_alive_ns,
                                       .on_start = sign_in,
                                       .on_stop = sign_out,
                                       .hook_context = workers});
}

static void destroy_pool_with(sb_pool *pool, roster *workers) {
    assert_int_equal(sb_pool_destroy(pool), 0);
    assert_true(workers->starts > 0);
    assert_int_equal(workers->stops, workers->starts);
    assert_int_equal(workers->mistakes, 0);
}

TEST(workers_start_on_demand_and_hooks_pair_up_while_retirement_races_with_submissions) {
    race_reset(3);
    roster workers = {0};
    sb_pool *pool = make_pool_with(&workers, SB_WAIT_PARK, 50000);
    assert_int_equal(stats_of(pool).threads_started, 0);
    for (int round = 0; round < 300 || stats_of(pool).threads_started < 100; round++) {
        assert_int_equal(count_tree(pool, 1 + round % 8), 1 + round % 8);
        test_sleep(test_random() % 200000);
    }
    assert_true(race_visits("pool.keep_alive_over") > 0);
    destroy_pool_with(pool, &workers);
    race_reset(0);
}

static void *run_one_task(void *pool) {
    return count_tree(pool, 1) == 1 ? pool : NULL;
}

TEST(the_last_worker_stays_for_a_task_that_arrives_as_it_retires) {
    race_reset(0);
    roster workers = {0};
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1,
                                                .max_pool_size = 1,
                                                .keep_alive_ns = 1000,
                                                .on_start = sign_in,
                                                .on_stop = sign_out,
                                                .hook_context = &workers});
    gate first;
    occupy_worker(pool, &first);
    race_trap("pool.retiring");
    open_gate(&first);
    race_await_trapped("pool.retiring");
    pthread_t submitter = start_thread(run_one_task, pool);
    TEST_AWAIT(sb_pool_has_work(pool));
    race_release("pool.retiring");
    void *ran;
    pthread_join(submitter, &ran);
    assert_non_null(ran);
    assert_int_equal(race_visits("pool.retirement_undone"), 1);
    destroy_pool_with(pool, &workers);
}

static atomic_uint workers_admitted;

static void await_admission(void *context, unsigned index) {
    (void)context;
    TEST_AWAIT(index < workers_admitted);
}

typedef struct {
    sb_task task;
    int count;
    gate children[2];
    atomic_bool started, may_fork, forked;
} parent;

static int fork_and_sleep(sb_worker *worker, sb_task *task) {
    parent *self = (parent *)task;
    self->started = true;
    TEST_AWAIT(self->may_fork);
    for (int i = 0; i < self->count; i++)
        sb_fork(worker, init_gate(&self->children[i]));
    self->forked = true;
    for (int i = 0; i < self->count; i++)
        TEST_AWAIT(sb_task_done(&self->children[i].task));
    return 0;
}

/* Each of two deques starts one worker, and both of those then take from the first. */
TEST(a_worker_that_takes_other_work_than_it_was_woken_for_passes_the_signal_on) {
    race_reset(0);
    workers_admitted = 2;
    sb_pool *pool = make_pool(
        (sb_pool_options){.parallelism = 5, .fixed_scan_start = true, .on_start = await_admission});
    parent parents[2] = {{.count = 2}, {.count = 1}};
    for (int i = 0; i < 2; i++) {
        sb_task_init(&parents[i].task, fork_and_sleep);
        assert_int_equal(sb_pool_submit(pool, &parents[i].task), 0);
        TEST_AWAIT(parents[i].started);
    }
    for (int i = 0; i < 2; i++) {
        parents[i].may_fork = true;
        TEST_AWAIT(parents[i].forked);
    }
    race_trap("worker.stole");
    workers_admitted = 3;
    race_await_trapped("worker.stole");
    workers_admitted = 5;
    TEST_AWAIT(parents[0].children[1].entered);
    race_release("worker.stole");
    TEST_AWAIT(parents[1].children[0].entered);
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < parents[i].count; j++)
            parents[i].children[j].open = true;
    assert_int_equal(sb_pool_destroy(pool), 0);
}

/* The context switches of all workers so far, or -1 if one of them is awake. */
static long switches_of_sleepers(roster *workers) {
    long switches = 0;
    int asleep = 0;
    for (int i = 0; i < WORKERS; i++) {
        char line[256];
        snprintf(line, sizeof line, "/proc/self/task/%d/status", (int)workers->thread_ids[i]);
        FILE *status = fopen(line, "r");
        assert_non_null(status);
        while (fgets(line, sizeof line, status)) {
            asleep += strstr(line, "State:\tS") != NULL;
            if (strstr(line, "ctxt_switches:"))
                switches += strtol(strchr(line, ':') + 1, NULL, 10);
        }
        fclose(status);
    }
    return asleep == WORKERS ? switches : -1;
}

static long await_sleep(roster *workers) {
    for (long before = -1, now;; before = now) {
        test_sleep(5 * MILLISECONDS);
        if ((now = switches_of_sleepers(workers)) >= 0 && now == before)
            return now;
    }
}

TEST(an_idle_pool_never_wakes) {
    const sb_wait_policy policies[] = {SB_WAIT_ADAPTIVE, SB_WAIT_PARK};
    for (int i = 0; i < 2; i++) {
        roster workers = {0};
        sb_pool *pool = make_pool_with(&workers, policies[i], 3600000 * MILLISECONDS);
        gate busy[WORKERS];
        for (int j = 0; j < WORKERS; j++)
            occupy_worker(pool, &busy[j]);
        for (int j = 0; j < WORKERS; j++)
            open_gate(&busy[j]);
        assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
        long switches = await_sleep(&workers);
        uint64_t parks = stats_of(pool).parks;
        test_sleep(250 * MILLISECONDS);
        assert_int_equal(switches_of_sleepers(&workers), switches);
        assert_int_equal(stats_of(pool).parks, parks);
        destroy_pool_with(pool, &workers);
    }
}

enum { INDEXED_WORKERS = 3 };
static atomic_uint indexed_tasks_started;

/* Keeps its worker until every such task has one, and returns that worker's index. */
static int report_index(sb_worker *worker, sb_task *task) {
    (void)task;
    indexed_tasks_started++;
    TEST_AWAIT(indexed_tasks_started == INDEXED_WORKERS);
    return (int)sb_worker_index(worker);
}

TEST(workers_that_run_at_once_have_the_lowest_distinct_indexes) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = INDEXED_WORKERS});
    sb_task tasks[INDEXED_WORKERS];
    for (int i = 0; i < INDEXED_WORKERS; i++) {
        sb_task_init(&tasks[i], report_index);
        assert_int_equal(sb_pool_submit(pool, &tasks[i]), 0);
    }
    unsigned indexes = 0;
    for (int i = 0; i < INDEXED_WORKERS; i++) {
        int index = sb_task_wait(&tasks[i], SB_FOREVER);
        assert_in_range(index, 0, INDEXED_WORKERS - 1);
        indexes |= 1U << index;
    }
    assert_int_equal(indexes, (1U << INDEXED_WORKERS) - 1);
    sb_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            workers_start_on_demand_and_hooks_pair_up_while_retirement_races_with_submissions),
        cmocka_unit_test(the_last_worker_stays_for_a_task_that_arrives_as_it_retires),
        cmocka_unit_test(a_worker_that_takes_other_work_than_it_was_woken_for_passes_the_signal_on),
        cmocka_unit_test(an_idle_pool_never_wakes),
        cmocka_unit_test(workers_that_run_at_once_have_the_lowest_distinct_indexes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
