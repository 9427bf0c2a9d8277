#include "posix.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>

static pthread_mutex_t forked_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_done;
static volatile long first_half, second_half; /* equal while the lock is free */

static void take(void) {
    REQUIRE(pthread_mutex_lock(&forked_lock) == 0);
}

static void give(void) {
    REQUIRE(pthread_mutex_unlock(&forked_lock) == 0);
}

static void *update_a_few_times(void *unused) {
    for (int i = 0; i < 10; i++) {
        take();
        REQUIRE(first_half == second_half);
        first_half++;
        sched_yield();
        second_half++;
        give();
    }
    return unused;
}

static void *update_until_done(void *unused) {
    while (!is_done) {
        update_a_few_times(NULL);
        usleep(20);
    }
    return unused;
}

static void assert_succeeds(pid_t child) {
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* The child inherits a mutex that is held, and has waiters that no longer exist. */
static void fork_handlers_hand_a_contended_mutex_to_the_child(void **state) {
    (void)state;
    pthread_atfork(take, give, give);
    pthread_t threads[] = {start(update_until_done, NULL), start(update_until_done, NULL)};
    for (int i = 0; i < 50; i++) {
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            run_together(update_a_few_times, NULL);
            _exit(0);
        }
        assert_succeeds(child);
    }
    is_done = true;
    join(threads[0]);
    join(threads[1]);
}

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t turned;
    int turn;
} table;

static table *make_table(int robustness) {
    table *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t of_mutex;
    pthread_mutexattr_init(&of_mutex);
    pthread_mutexattr_setpshared(&of_mutex, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&of_mutex, robustness);
    assert_int_equal(pthread_mutex_init(&shared->mutex, &of_mutex), 0);
    pthread_condattr_t of_condition;
    pthread_condattr_init(&of_condition);
    pthread_condattr_setpshared(&of_condition, PTHREAD_PROCESS_SHARED);
    assert_int_equal(pthread_cond_init(&shared->turned, &of_condition), 0);
    return shared;
}

enum { TURNS = 200 };

static void take_turns(table *shared, int side) {
    pthread_mutex_lock(&shared->mutex);
    for (int turn = side; turn < TURNS; turn += 2) {
        while (shared->turn != turn)
            pthread_cond_wait(&shared->turned, &shared->mutex);
        shared->turn++;
        pthread_cond_signal(&shared->turned);
    }
    pthread_mutex_unlock(&shared->mutex);
}

static void shared_ones_work_between_processes(void **state) {
    (void)state;
    table *shared = make_table(PTHREAD_MUTEX_STALLED);
    pid_t child = fork();
    take_turns(shared, child == 0);
    if (child == 0)
        _exit(0);
    assert_succeeds(child);
    assert_int_equal(shared->turn, TURNS);
}

static void a_robust_mutex_tells_of_its_holder_s_death(void **state) {
    (void)state;
    table *shared = make_table(PTHREAD_MUTEX_ROBUST);
    pid_t child = fork();
    if (child == 0)
        _exit(pthread_mutex_lock(&shared->mutex));
    assert_succeeds(child);
    assert_int_equal(pthread_mutex_lock(&shared->mutex), EOWNERDEAD);
    assert_int_equal(pthread_mutex_consistent(&shared->mutex), 0);
    assert_int_equal(pthread_mutex_unlock(&shared->mutex), 0);
}

static void a_priority_mutex_works_with_a_plain_condition(void **state) {
    (void)state;
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    pthread_mutex_t mutex;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    assert_int_equal(pthread_mutex_init(&mutex, &attributes), 0);
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    assert_int_equal(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){0}), ETIMEDOUT);
    assert_int_equal(try_elsewhere(&mutex), EBUSY);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
}

int test_processes(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fork_handlers_hand_a_contended_mutex_to_the_child),
        cmocka_unit_test(shared_ones_work_between_processes),
        cmocka_unit_test(a_robust_mutex_tells_of_its_holder_s_death),
        cmocka_unit_test(a_priority_mutex_works_with_a_plain_condition)};
    return cmocka_run_group_tests_name("processes", tests, NULL, NULL);
}
