#include "tests/pool/fixtures.h"

#include <stealbench/park.h>

/* Jobs free themselves, so that a second ending is a sanitizer's error as well as a miscount. */
static atomic_int jobs_made, jobs_run, jobs_rejected, jobs_cancelled, mistakes;

static void discard_job(sb_job *job, int error) {
    free(job);
    jobs_rejected += error == -ESHUTDOWN;
    jobs_cancelled += error == -ECANCELED;
}

static sb_task *new_job(sb_job_fn *run) {
    sb_job *job = malloc(sizeof *job);
    sb_job_init(job, run, discard_job);
    jobs_made++;
    return &job->task;
}

static void run_child_job(sb_worker *worker, sb_job *job) {
    (void)worker;
    free(job);
    jobs_run++;
}

static void run_parent_job(sb_worker *worker, sb_job *job) {
    for (int i = 0; i < 3; i++)
        sb_fork(worker, new_job(run_child_job));
    run_child_job(worker, job);
}

static void reset_counts(void) {
    jobs_made = jobs_run = jobs_rejected = jobs_cancelled = 0;
}

static void *submit_until_refused(void *pool) {
    for (int refusal = 0; !refusal;) {
        probe task;
        sb_pool_submit(pool, new_job(run_parent_job));
        refusal = sb_pool_submit(pool, init_probe(&task));
        int result = sb_task_wait(&task.task, SB_FOREVER);
        mistakes += task.runs != (result == 0);
        mistakes += refusal ? result != -ESHUTDOWN : result != 0 && result != -ECANCELED;
    }
    return NULL;
}

static void race_with_submitters(int (*shut_down)(sb_pool *), unsigned workers) {
    enum { SUBMITTERS = 3 };
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = workers, .wait = SB_WAIT_PARK});
    pthread_t submitters[SUBMITTERS];
    for (int i = 0; i < SUBMITTERS; i++)
        submitters[i] = start_thread(submit_until_refused, pool);
    int enough = jobs_made + (int)(test_random() % 40);
    TEST_AWAIT(jobs_made >= enough);
    assert_int_equal(shut_down(pool), 0);
    assert_int_equal(sb_pool_await_termination(pool, SB_FOREVER), 0);
    int run_by_termination = jobs_run;
    for (int i = 0; i < SUBMITTERS; i++)
        pthread_join(submitters[i], NULL);
    assert_int_equal(sb_pool_destroy(pool), 0);
    assert_int_equal(jobs_run, run_by_termination);
    assert_int_equal(jobs_run + jobs_rejected + jobs_cancelled, jobs_made);
    assert_int_equal(mistakes, 0);
}

TEST(what_races_with_a_shutdown_runs_or_is_rejected_once) {
    race_reset(3);
    reset_counts();
    for (unsigned round = 0; round < 60 || !jobs_rejected; round++)
        race_with_submitters(sb_pool_shutdown, 1 + round % 5);
    assert_int_equal(jobs_cancelled, 0);
    race_reset(0);
}

TEST(what_races_with_shutdown_now_runs_or_is_rejected_or_cancelled_once) {
    race_reset(3);
    reset_counts();
    for (unsigned round = 0; round < 60 || !jobs_rejected || !jobs_cancelled; round++)
        race_with_submitters(sb_pool_shutdown_now, 1 + round % 5);
    race_reset(0);
}

static void *submit_one_job(void *pool) {
    mistakes += sb_pool_submit(pool, new_job(run_parent_job)) != 0;
    return NULL;
}

static void *destroy(void *pool) {
    mistakes += sb_pool_destroy(pool) != 0;
    return NULL;
}

TEST(destroy_waits_for_a_submission_that_is_under_way) {
    race_reset(0);
    reset_counts();
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2});
    race_trap("submit.accepted");
    pthread_t submitter = start_thread(submit_one_job, pool);
    race_await_trapped("submit.accepted");
    pthread_t destroyer = start_thread(destroy, pool);
    TEST_AWAIT(race_visits("shutdown.closing") > 0);
    test_sleep(5 * MILLISECONDS);
    race_release("submit.accepted");
    pthread_join(destroyer, NULL);
    assert_int_equal(jobs_run, 4);
    pthread_join(submitter, NULL);
    assert_int_equal(mistakes, 0);
}

static int fork_once_interrupted(sb_worker *worker, sb_task *task) {
    ((gate *)task)->entered = true;
    while (sb_park(SB_FOREVER) != -EINTR) {
    }
    probe child;
    int refusal = sb_fork(worker, init_probe(&child));
    return sb_join(worker, &child.task) == refusal && child.runs == 0 ? refusal : 1;
}

TEST(shutdown_now_interrupts_what_runs_and_cancels_its_forks_and_the_queues) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    gate running = {0};
    probe queued;
    sb_task_init(&running.task, fork_once_interrupted);
    assert_int_equal(sb_pool_submit(pool, &running.task), 0);
    TEST_AWAIT(running.entered);
    assert_int_equal(sb_pool_submit(pool, init_probe(&queued)), 0);
    assert_int_equal(sb_pool_shutdown_now(pool), 0);
    assert_int_equal(sb_task_wait(&running.task, SB_FOREVER), -ECANCELED);
    assert_int_equal(sb_task_wait(&queued.task, SB_FOREVER), -ECANCELED);
    assert_int_equal(queued.runs, 0);
    sb_pool_destroy(pool);
}

TEST(quiescence_comes_only_after_every_job_and_its_forks) {
    race_reset(4);
    reset_counts();
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 5, .wait = SB_WAIT_PARK});
    for (int round = 0; round <= 300; round++) {
        assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
        assert_int_equal(jobs_run, 4 * round);
        assert_int_equal(sb_pool_submit(pool, new_job(run_parent_job)), 0);
    }
    sb_pool_destroy(pool);
    race_reset(0);
}

static int wait_for_own_pool(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_pool *pool = sb_worker_pool(worker);
    return sb_pool_await_quiescence(pool, SB_FOREVER) == -EDEADLK &&
           sb_pool_await_termination(pool, SB_FOREVER) == -EDEADLK &&
           sb_pool_destroy(pool) == -EDEADLK;
}

TEST(a_blocked_task_is_no_quiescence_and_a_worker_may_not_wait_for_its_pool) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    assert_int_equal(run_in(pool, wait_for_own_pool), true);
    blocker task;
    assert_int_equal(submit_blocker(pool, &task, true), 0);
    TEST_AWAIT(task.blocked && stats_of(pool).running == 0);
    assert_int_equal(sb_pool_await_quiescence(pool, sb_after(MILLISECONDS)), -ETIMEDOUT);
    assert_int_equal(open_blocker(&task), 0);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    sb_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_races_with_a_shutdown_runs_or_is_rejected_once),
        cmocka_unit_test(what_races_with_shutdown_now_runs_or_is_rejected_or_cancelled_once),
        cmocka_unit_test(destroy_waits_for_a_submission_that_is_under_way),
        cmocka_unit_test(shutdown_now_interrupts_what_runs_and_cancels_its_forks_and_the_queues),
        cmocka_unit_test(quiescence_comes_only_after_every_job_and_its_forks),
        cmocka_unit_test(a_blocked_task_is_no_quiescence_and_a_worker_may_not_wait_for_its_pool)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
