/* What a joiner does with the jobs that it finds while it helps. */
#include "tests/pool/fixtures.h"

#include <stealbench/completer.h>

static atomic_bool stolen;
static sb_task_fn *stolen_body;
static sb_worker *joiner;
static atomic_bool joining;

static int run_stolen(sb_worker *worker, sb_task *task) {
    stolen = true;
    return stolen_body(worker, task);
}

static int join_once_stolen(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_task child;
    sb_task_init(&child, run_stolen);
    joiner = worker;
    joining = true;
    sb_fork(worker, &child);
    TEST_AWAIT(stolen);
    int result = sb_join(worker, &child);
    joining = false;
    return result;
}

static void run_on_two_threads(sb_task_fn *body) {
    race_reset(0);
    stolen = false;
    stolen_body = body;
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 2, .max_pool_size = 2});
    assert_int_equal(run_in(pool, join_once_stolen), 0);
    sb_pool_destroy(pool);
    assert_true(race_visits("join.helped") > 0);
}

static sb_completer lineage[3];

static void fork_next(sb_worker *worker, sb_completer *self) {
    if (self == &lineage[2]) {
        sb_completer_try_complete(worker, self);
        return;
    }
    sb_completer_init(self + 1, self, fork_next, NULL);
    sb_fork(worker, &self[1].job.task);
    TEST_AWAIT(race_visits("join.helped") > 0);
}

static int invoke_lineage(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_completer_init(lineage, NULL, fork_next, NULL);
    return sb_completer_invoke(sb_worker_pool(worker), lineage);
}

TEST(a_helper_finishes_what_a_completer_leaves_in_its_deque) {
    run_on_two_threads(invoke_lineage);
}

static atomic_int job_runs, job_runs_inside_join;

static void note_where(sb_worker *worker, sb_job *job) {
    (void)job;
    job_runs++;
    job_runs_inside_join += worker == joiner && joining;
}

static int fork_job(sb_worker *worker, sb_task *task) {
    (void)task;
    static sb_job job;
    sb_job_init(&job, note_where, NULL);
    sb_fork(worker, &job.task);
    TEST_AWAIT(race_visits("join.helped") > 0);
    return 0;
}

TEST(a_helper_passes_a_plain_job_on) {
    run_on_two_threads(fork_job);
    assert_int_equal(job_runs, 1);
    assert_int_equal(job_runs_inside_join, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_helper_finishes_what_a_completer_leaves_in_its_deque),
        cmocka_unit_test(a_helper_passes_a_plain_job_on)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
