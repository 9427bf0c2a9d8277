#include "posix.h"

#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <threads.h>

enum { ROUNDS = 5000 };

typedef struct {
    pthread_mutex_t mutex;
    volatile long count;
} counter;

/* The yield makes the others find the mutex held, also on one CPU. */
static void increment(volatile long *count) {
    long before = *count;
    if (before % 32 == 0)
        sched_yield();
    *count = before + 1;
}

static void *count_in_every_way(void *argument) {
    counter *shared = argument;
    for (int round = 0; round < ROUNDS; round++) {
        int error;
        do {
            struct timespec soon = in_microseconds(CLOCK_REALTIME, round % 7);
            error = round % 3 == 0   ? pthread_mutex_lock(&shared->mutex)
                    : round % 3 == 1 ? pthread_mutex_timedlock(&shared->mutex, &soon)
                                     : pthread_mutex_trylock(&shared->mutex);
        } while ((error == EBUSY || error == ETIMEDOUT) && sched_yield() == 0);
        REQUIRE(error == 0);
        increment(&shared->count);
        REQUIRE(pthread_mutex_unlock(&shared->mutex) == 0);
    }
    return NULL;
}

static void every_static_kind_excludes(void **state) {
    (void)state;
    static counter kinds[] = {{PTHREAD_MUTEX_INITIALIZER, 0},
                              {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP, 0},
                              {PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, 0},
                              {PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP, 0}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        run_together(count_in_every_way, &kinds[i]);
        assert_int_equal(kinds[i].count, THREADS * ROUNDS);
        assert_int_equal(pthread_mutex_destroy(&kinds[i].mutex), 0);
    }
}

static void init_as(pthread_mutex_t *mutex, int type) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    assert_int_equal(pthread_mutex_init(mutex, &attributes), 0);
}

static void *unlock(void *mutex) {
    return (void *)(intptr_t)pthread_mutex_unlock(mutex);
}

static void a_recursive_mutex_counts(void **state) {
    (void)state;
    pthread_mutex_t mutex;
    init_as(&mutex, PTHREAD_MUTEX_RECURSIVE);
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    assert_int_equal(pthread_mutex_trylock(&mutex), 0);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &(struct timespec){0}), 0);
    assert_int_equal((intptr_t)join(start(unlock, &mutex)), EPERM);
    for (int held = 3; held > 0; held--) {
        assert_int_equal(try_elsewhere(&mutex), EBUSY);
        assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    }
    assert_int_equal(try_elsewhere(&mutex), 0);
    assert_int_equal(pthread_mutex_unlock(&mutex), EPERM);
}

static void an_error_checking_mutex_refuses_misuse(void **state) {
    (void)state;
    pthread_mutex_t mutex;
    struct timespec later = in_microseconds(CLOCK_REALTIME, 60000000);
    init_as(&mutex, PTHREAD_MUTEX_ERRORCHECK);
    assert_int_equal(pthread_mutex_unlock(&mutex), EPERM);
    assert_int_equal(pthread_mutex_lock(&mutex), 0);
    assert_int_equal(pthread_mutex_lock(&mutex), EDEADLK);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &later), EDEADLK);
    assert_int_equal(pthread_mutex_timedlock(&mutex, &(struct timespec){.tv_nsec = -1}), EDEADLK);
    assert_int_equal(pthread_mutex_trylock(&mutex), EBUSY);
    assert_int_equal((intptr_t)join(start(unlock, &mutex)), EPERM);
    assert_int_equal(pthread_mutex_destroy(&mutex), EBUSY);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
}

static void *lock_and_end(void *mutex) {
    REQUIRE(pthread_mutex_lock(mutex) == 0);
    return NULL;
}

/* The next thread gets the stack of the one that has ended, and so its pthread_t. */
static void a_new_thread_does_not_inherit_a_mutex(void **state) {
    (void)state;
    pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    join(start(lock_and_end, &mutex));
    assert_int_equal(try_elsewhere(&mutex), EBUSY);
    assert_int_equal((intptr_t)join(start(unlock, &mutex)), EPERM);
}

/* Programs assert this, and debuggers show it. */
static void a_mutex_shows_its_owner(void **state) {
    (void)state;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    assert_int_equal(mutex.__data.__owner, gettid());
    pthread_mutex_unlock(&mutex);
    assert_int_equal(mutex.__data.__owner, 0);
}

static void *time_out(void *mutex) {
    static const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC};
    for (size_t i = 0; i < 2; i++) {
        struct timespec until = in_microseconds(clocks[i], 5000);
        errno = EDOM;
        REQUIRE(pthread_mutex_clocklock(mutex, clocks[i], &until) == ETIMEDOUT);
        REQUIRE(errno == EDOM && has_passed(clocks[i], until));
    }
    REQUIRE(pthread_mutex_timedlock(mutex, &(struct timespec){.tv_sec = -1}) == ETIMEDOUT);
    REQUIRE(pthread_mutex_timedlock(mutex, &(struct timespec){.tv_nsec = -1}) == EINVAL);
    REQUIRE(pthread_mutex_clocklock(mutex, CLOCK_PROCESS_CPUTIME_ID, &(struct timespec){0}) ==
            EINVAL);
    return NULL;
}

static void a_timed_lock_follows_its_clock(void **state) {
    (void)state;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    assert_int_equal(pthread_mutex_timedlock(&mutex, &(struct timespec){0}), 0);
    run_together(time_out, &mutex);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    assert_int_equal(try_elsewhere(&mutex), 0);
}

static void ignore(int number) {
    (void)number;
}

static void *lock_then_test_cancel(void *argument) {
    counter *shared = argument;
    REQUIRE(pthread_mutex_lock(&shared->mutex) == 0);
    shared->count++;
    pthread_mutex_unlock(&shared->mutex);
    pthread_testcancel();
    return NULL;
}

static void neither_a_signal_nor_a_cancel_ends_a_lock(void **state) {
    (void)state;
    counter shared = {PTHREAD_MUTEX_INITIALIZER, 0};
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore}, NULL);
    pthread_mutex_lock(&shared.mutex);
    pthread_t waiter = start(lock_then_test_cancel, &shared);
    pthread_cancel(waiter);
    for (int i = 0; i < 10; i++) {
        usleep(1000);
        pthread_kill(waiter, SIGUSR1);
    }
    assert_int_equal(shared.count, 0);
    pthread_mutex_unlock(&shared.mutex);
    assert_ptr_equal(join(waiter), PTHREAD_CANCELED);
    assert_int_equal(shared.count, 1);
}

enum { OBJECTS = 2000 };

/* The last user unmaps the mutex as soon as it has unlocked it. */
static void *drop_references(void *argument) {
    counter **objects = argument;
    for (int i = 0; i < OBJECTS; i++) {
        pthread_mutex_lock(&objects[i]->mutex);
        sched_yield();
        bool is_last = ++objects[i]->count == THREADS;
        pthread_mutex_unlock(&objects[i]->mutex);
        if (is_last)
            REQUIRE(munmap(objects[i], sizeof(counter)) == 0);
    }
    return NULL;
}

static void a_mutex_may_be_unmapped_after_its_last_unlock(void **state) {
    (void)state;
    static counter *objects[OBJECTS];
    for (int i = 0; i < OBJECTS; i++) {
        objects[i] =
            mmap(NULL, sizeof(counter), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_ptr_not_equal(objects[i], MAP_FAILED);
    }
    run_together(drop_references, (void *)objects);
}

static long peak_kb(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Each has an address of its own. One in 64 is also waited for, by its own holder. */
static void millions_of_undestroyed_mutexes_take_no_memory(void **state) {
    (void)state;
    enum { BATCH = 1 << 14, BATCHES = 128, ALLOWED_KB = 24 * 1024 };
    size_t batch_size = BATCH * sizeof(pthread_mutex_t);
    pthread_mutex_t *all = mmap(NULL, BATCHES * batch_size, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(all, MAP_FAILED);
    long before = peak_kb();
    for (size_t batch = 0; batch < BATCHES; batch++) {
        pthread_mutex_t *mutexes = all + batch * BATCH;
        for (size_t i = 0; i < BATCH; i++) {
            REQUIRE(pthread_mutex_lock(&mutexes[i]) == 0);
            if (i % 64 == 0)
                REQUIRE(pthread_mutex_timedlock(&mutexes[i], &(struct timespec){0}) == ETIMEDOUT);
            REQUIRE(pthread_mutex_unlock(&mutexes[i]) == 0);
        }
        munmap(mutexes, batch_size);
    }
    assert_in_range(peak_kb() - before, 0, ALLOWED_KB);
}

static struct {
    mtx_t mutex;
    cnd_t is_done;
    volatile long count;
} c11;

static void *count_in_c11(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        REQUIRE(mtx_lock(&c11.mutex) == thrd_success && mtx_trylock(&c11.mutex) == thrd_success);
        increment(&c11.count);
        REQUIRE(mtx_unlock(&c11.mutex) == thrd_success && mtx_unlock(&c11.mutex) == thrd_success);
    }
    REQUIRE(cnd_signal(&c11.is_done) == thrd_success);
    return unused;
}

static void c11_has_the_same_locks(void **state) {
    (void)state;
    mtx_init(&c11.mutex, mtx_timed | mtx_recursive);
    cnd_init(&c11.is_done);
    assert_int_equal(mtx_timedlock(&c11.mutex, &(struct timespec){0}), thrd_success);
    assert_int_equal(cnd_timedwait(&c11.is_done, &c11.mutex, &(struct timespec){0}), thrd_timedout);
    pthread_t threads[] = {start(count_in_c11, NULL), start(count_in_c11, NULL)};
    while (c11.count < 2L * ROUNDS)
        assert_int_equal(cnd_wait(&c11.is_done, &c11.mutex), thrd_success);
    mtx_unlock(&c11.mutex);
    join(threads[0]);
    join(threads[1]);
    cnd_destroy(&c11.is_done);
    mtx_destroy(&c11.mutex);
}

int test_mutexes(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(millions_of_undestroyed_mutexes_take_no_memory),
        cmocka_unit_test(every_static_kind_excludes),
        cmocka_unit_test(a_recursive_mutex_counts),
        cmocka_unit_test(a_new_thread_does_not_inherit_a_mutex),
        cmocka_unit_test(a_mutex_shows_its_owner),
        cmocka_unit_test(an_error_checking_mutex_refuses_misuse),
        cmocka_unit_test(a_timed_lock_follows_its_clock),
        cmocka_unit_test(neither_a_signal_nor_a_cancel_ends_a_lock),
        cmocka_unit_test(a_mutex_may_be_unmapped_after_its_last_unlock),
        cmocka_unit_test(c11_has_the_same_locks)};
    return cmocka_run_group_tests_name("mutexes", tests, NULL, NULL);
}
