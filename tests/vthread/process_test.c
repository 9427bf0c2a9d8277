/* What the library's threads inherit, and what becomes of it all after a fork. */
#include "tests/support/child.h"
#include "tests/vthread/fixtures.h"

#include <stealbench/io.h>
#include <stealbench/parallel.h>

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

static sb_pool *pool;
static int all_cpus;

static int count_cpus(void) {
    cpu_set_t cpus;
    CHECK(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
    return CPU_COUNT(&cpus);
}

static void change_mask(int how, int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(how, &one, NULL);
}

static void *check_environment(void *is_shared) {
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    CHECK(count_cpus() == all_cpus);
    CHECK((sched_getscheduler(0) & ~SCHED_RESET_ON_FORK) == SCHED_OTHER);
    CHECK(is_shared || (sigismember(&blocked, SIGUSR1) && !sigismember(&blocked, SIGUSR2) &&
                        fegetround() == FE_TONEAREST));
    return NULL;
}

static int check_in_task(sb_worker *worker, sb_task *task) {
    (void)task;
    check_environment(sb_worker_pool(worker) == pool ? NULL : worker);
    return 0;
}

static void *submit_as_an_odd_thread(void *unused) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    change_mask(SIG_UNBLOCK, SIGUSR1);
    change_mask(SIG_BLOCK, SIGUSR2);
    fesetround(FE_UPWARD);
    sb_pool *common;
    sb_vthread *shared;
    CHECK(run_in(pool, check_in_task) == 0);
    join(spawn(check_environment, NULL));
    sb_task task; /* submitted, since the common pool would run an invoked task on this thread */
    sb_task_init(&task, check_in_task);
    CHECK(sb_pool_common(&common) == 0 && sb_pool_submit(common, &task) == 0);
    CHECK(sb_task_wait(&task, SB_FOREVER) == 0);
    CHECK(sb_vthread_spawn(NULL, &shared, check_environment, &shared) == 0);
    join(shared);
    return unused;
}

static int let_an_odd_thread_start_the_workers(void *unused) {
    (void)unused;
    all_cpus = count_cpus();
    change_mask(SIG_BLOCK, SIGUSR1);
    pool = make_pool((sb_pool_options){0});
    START(.parallelism = 1);
    join_threads(&(pthread_t){start_thread(submit_as_an_odd_thread, NULL)}, 1);
    _exit(0);
}

TEST(threads_take_after_their_creator_and_not_their_first_user) {
    if (sched_getscheduler(0) != SCHED_OTHER)
        skip();
    assert_int_equal(run_in_child(let_an_odd_thread_start_the_workers, NULL), 0);
}

/* Both service threads start while the signal is unblocked, and it would kill the process. */
static int take_a_signal_in_main(void *unused) {
    (void)unused;
    int ends[2], number;
    sb_io io;
    START(.parallelism = 1);
    CHECK(pipe(ends) == 0 && sb_io_adopt(&io, ends[0]) == 0);
    test_sleep(20 * MILLISECONDS);
    change_mask(SIG_BLOCK, SIGTERM);
    kill(getpid(), SIGTERM);
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    _exit(sigwait(&awaited, &number));
}

TEST(service_threads_take_no_signal) {
    assert_int_equal(run_in_child(take_a_signal_in_main, NULL), 0);
}

static int count_indexes(void *total, size_t begin, size_t end) {
    *(atomic_size_t *)total += end - begin;
    return 0;
}

static void *nap(void *argument) {
    sb_sleep_until(sb_after(MILLISECONDS));
    return argument;
}

static void use_what_is_shared(void) {
    atomic_size_t total = 0;
    sb_vthread *thread;
    CHECK(sb_parallel_for(NULL, 0, 100, 1, count_indexes, &total) == 0 && total == 100);
    CHECK(sb_vthread_spawn(NULL, &thread, nap, &total) == 0 && join(thread) == &total);
    nap(NULL);
}

static sb_vthread *left_behind;
static sb_pool *unused_pool;

static void *fork_and_use_everything(void *unused) {
    pid_t child = fork();
    if (child == 0) {
        alarm(30);
        probe task;
        use_what_is_shared();
        CHECK(sb_pool_invoke(unused_pool, init_probe(&task)) == 0);
        CHECK(sb_pool_invoke(pool, init_probe(&task)) == -ESHUTDOWN);
        CHECK(sb_pool_await_quiescence(pool, SB_FOREVER) == -ESHUTDOWN);
        CHECK(sb_vthread_spawn(scheduler, NULL, echo, NULL) == -ESHUTDOWN);
        sb_unpark(sb_vthread_parker(left_behind));
        CHECK(sb_vthread_join(left_behind, NULL) == -ESHUTDOWN);
        CHECK(sb_pool_destroy(pool) == 0 && sb_scheduler_destroy(scheduler) == 0);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return unused;
}

static int fork_in_a_task(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    fork_and_use_everything(NULL);
    return 0;
}

static int fork_from_every_kind_of_thread(void *unused) {
    stop at = {0};
    START(.parallelism = 2);
    pool = make_pool((sb_pool_options){0});
    unused_pool = make_pool((sb_pool_options){0});
    use_what_is_shared();
    left_behind = spawn(stay_parked, &at);
    AWAIT(at.arrived);
    CHECK(run_in(pool, fork_in_a_task) == 0);
    join(spawn(fork_and_use_everything, NULL));
    fork_and_use_everything(unused);
    _exit(0);
}

/* The sanitizers and the emulator cannot start threads in the child of a threaded process. */
TEST(after_a_fork_everything_works_or_fails_and_nothing_hangs) {
    if (!IS_NATIVE)
        skip();
    assert_int_equal(run_in_child(fork_from_every_kind_of_thread, NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED(threads_take_after_their_creator_and_not_their_first_user),
        GUARDED(service_threads_take_no_signal),
        GUARDED(after_a_fork_everything_works_or_fails_and_nothing_hangs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
