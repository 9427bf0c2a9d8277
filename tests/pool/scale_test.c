/* What a steal, a sleep and a task cost in counts, which must not grow with the workers. */
#include "pool/system/barrier.h"
#include "tests/pool/fixtures.h"

#include <semaphore.h>
#include <stdio.h>

enum { FEW = 4, MANY = 256, TASKS = 800 };

/* Hundreds of gates would keep the CPUs busy with their polling. */
static sem_t entered, released;
static sb_task holders[MANY];

static int hold(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    sem_post(&entered);
    return sem_wait(&released);
}

static void hold_workers(sb_pool *pool, unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        sb_task_init(&holders[i], hold);
        assert_int_equal(sb_pool_submit(pool, &holders[i]), 0);
        sem_wait(&entered);
    }
}

static void release_workers(sb_pool *pool, unsigned count) {
    for (unsigned i = 0; i < count; i++)
        sem_post(&released);
    for (unsigned i = 0; i < count; i++)
        assert_int_equal(sb_task_wait(&holders[i], SB_FOREVER), 0);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
}

static probe tasks[TASKS];
static size_t burst;

/* Forks a burst at a time, and leaves all of it to thieves, who then go idle. */
static int produce(sb_worker *worker, sb_task *unused) {
    (void)unused;
    for (probe *first = tasks; first < tasks + TASKS; first += burst) {
        for (size_t i = 0; i < burst; i++)
            sb_fork(worker, init_probe(&first[i]));
        TEST_AWAIT(stats_of(sb_worker_pool(worker)).running == 1 && first[burst - 1].runs);
        for (size_t i = burst; i-- > 0;)
            sb_join(worker, &first[i].task);
    }
    return 0;
}

typedef struct {
    double probes_a_steal, scanned_a_sleep, barriers_a_task, wake_ups_a_task;
} costs;

static costs count_costs(unsigned workers, size_t tasks_a_burst) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = workers, .wait = SB_WAIT_PARK});
    hold_workers(pool, workers); /* which starts them all */
    release_workers(pool, workers);
    burst = tasks_a_burst;
    sb_pool_stats before = stats_of(pool);
    assert_int_equal(run_in(pool, produce), 0);
    sb_pool_stats after = stats_of(pool);
    assert_int_equal(after.steals - before.steals, TASKS);
    double wake_ups = (double)(after.wake_ups - before.wake_ups);
    costs found = {(double)(after.probes - before.probes) / TASKS,
                   (double)(after.idle_probes - before.idle_probes) / wake_ups,
                   (double)(after.barriers - before.barriers) / TASKS, wake_ups / TASKS};
    printf("%u workers, bursts of %zu: %.1f probes a steal, %.1f deques scanned a sleep, %.3f "
           "barriers and %.3f wake-ups a task\n",
           workers, burst, found.probes_a_steal, found.scanned_a_sleep, found.barriers_a_task,
           found.wake_ups_a_task);
    assert_int_equal(sb_pool_destroy(pool), 0);
    return found;
}

/* A search visits the first eight workers, the producer and the other thieves of the burst. A steal
 * can cause two searches: the thief's last, and one by the worker that it wakes. */
TEST(the_counts_follow_the_busy_workers_and_not_the_size_of_the_pool) {
    for (unsigned workers = FEW; workers <= MANY; workers *= 4)
        for (size_t tasks_a_burst = 1; tasks_a_burst <= 8; tasks_a_burst *= 8) {
            costs found = count_costs(workers, tasks_a_burst);
            assert_true(found.probes_a_steal < 48);
            assert_true(found.scanned_a_sleep < 20);
            assert_true(found.barriers_a_task < 0.05);
            assert_true(found.wake_ups_a_task < 2.1);
        }
}

static gate thief_gate;

static int produce_for_one_thief(sb_worker *worker, sb_task *unused) {
    (void)unused;
    for (size_t i = 0; i < TASKS; i++)
        sb_fork(worker, init_probe(&tasks[i]));
    thief_gate.open = true;
    TEST_AWAIT(tasks[TASKS - 1].runs);
    for (size_t i = TASKS; i-- > 0;)
        sb_join(worker, &tasks[i].task);
    return 0;
}

/* All other workers are busy and have nothing to steal, so a search from a random start is long. */
TEST(a_thief_returns_to_its_last_victim) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = MANY, .wait = SB_WAIT_PARK});
    hold_workers(pool, MANY - 2);
    occupy_worker(pool, &thief_gate);
    uint64_t before = stats_of(pool).probes;
    assert_int_equal(run_in(pool, produce_for_one_thief), 0);
    double probes_a_steal = (double)(stats_of(pool).probes - before) / TASKS;
    printf("%d busy workers: %.1f probes a steal\n", MANY, probes_a_steal);
    assert_true(probes_a_steal < 8);
    open_gate(&thief_gate);
    release_workers(pool, MANY - 2);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

static void *run_barrier(void *unused) {
    sb_process_barrier();
    return unused;
}

TEST(a_barrier_serves_those_who_came_before_it_and_nobody_later) {
    if (!sb_process_barrier_enable())
        skip();
    race_reset(0);
    race_trap("barrier.arrived");
    pthread_t early = start_thread(run_barrier, NULL);
    race_await_trapped("barrier.arrived");
    uint64_t before = sb_process_barrier_count();
    sb_process_barrier();
    race_release("barrier.arrived");
    join_threads(&early, 1);
    assert_int_equal(sb_process_barrier_count(), before + 1);
    sb_process_barrier();
    assert_int_equal(sb_process_barrier_count(), before + 2);
}

static void *submit_probe(void *pool) {
    invoke_probe(pool);
    return NULL;
}

TEST(a_thread_that_is_slow_to_start_holds_up_nobody_else) {
    race_reset(0);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2, .max_pool_size = 2});
    race_trap("pool.starting");
    pthread_t submitter = start_thread(submit_probe, pool);
    race_await_trapped("pool.starting");
    invoke_probe(pool);
    assert_int_equal(stats_of(pool).threads, 1);
    race_release("pool.starting");
    join_threads(&submitter, 1);
    assert_int_equal(stats_of(pool).threads_started, 2);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

enum { VICTIMS = 7 };

static struct {
    atomic_uint arrived, forked, takes;
    atomic_bool thief_is_held;
    unsigned order[VICTIMS];
} raid;

typedef struct {
    sb_task task;
    unsigned owner;
} loot;

/* The worker that is four further on is near, and all others are equally far. */
static unsigned distance_across(void *context, unsigned thief, unsigned victim) {
    (void)context;
    return (thief ^ victim) != 4;
}

static int note_owner(sb_worker *worker, sb_task *task) {
    (void)worker;
    raid.order[raid.takes] = ((loot *)task)->owner;
    raid.takes++;
    return 0;
}

/* Worker 1 steals one task from worker 0, and then all but those two offer one at once. */
static int play_part(sb_worker *worker, sb_task *unused) {
    (void)unused;
    unsigned index = sb_worker_index(worker);
    raid.arrived++;
    TEST_AWAIT(raid.arrived == VICTIMS + 1);
    if (index == 1)
        return 0;
    loot bait = {.owner = index};
    gate hold;
    sb_task_init(&bait.task, note_owner);
    if (index == 0) {
        sb_fork(worker, init_gate(&hold));
        TEST_AWAIT(hold.entered);
        raid.thief_is_held = true;
        TEST_AWAIT(raid.forked == VICTIMS - 1);
        hold.open = true;
    } else {
        TEST_AWAIT(raid.thief_is_held);
        sb_fork(worker, &bait.task);
        raid.forked++;
    }
    TEST_AWAIT(raid.takes == VICTIMS - 1);
    return sb_join(worker, index == 0 ? &hold.task : &bait.task);
}

TEST(a_thief_tries_its_near_victims_first) {
    sb_pool *pool = make_pool((sb_pool_options){
        .parallelism = VICTIMS + 1, .max_pool_size = VICTIMS + 1, .distance = distance_across});
    for (int round = 0; round < 8; round++) {
        raid.arrived = raid.forked = raid.takes = 0;
        raid.thief_is_held = false;
        sb_task parts[VICTIMS + 1];
        for (int i = 0; i <= VICTIMS; i++) {
            sb_task_init(&parts[i], play_part);
            assert_int_equal(sb_pool_submit(pool, &parts[i]), 0);
        }
        for (int i = 0; i <= VICTIMS; i++)
            assert_int_equal(sb_task_wait(&parts[i], SB_FOREVER), 0);
        assert_int_equal(raid.order[0], 5);
    }
    assert_int_equal(sb_pool_destroy(pool), 0);
}

int main(void) {
    sem_init(&entered, 0, 0);
    sem_init(&released, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_counts_follow_the_busy_workers_and_not_the_size_of_the_pool),
        cmocka_unit_test(a_thief_returns_to_its_last_victim),
        cmocka_unit_test(a_barrier_serves_those_who_came_before_it_and_nobody_later),
        cmocka_unit_test(a_thread_that_is_slow_to_start_holds_up_nobody_else),
        cmocka_unit_test(a_thief_tries_its_near_victims_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
