#include "posix.h"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>

enum { ITEMS = 3000 };

typedef struct {
    pthread_mutex_t mutex;
    pthread_cond_t *condition;
    int waiting, tokens;
} room;

#define ROOM(its_condition)                                                                        \
    { .mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP, .condition = (its_condition) }

/* It fails unless the thread holds the mutex, as a cancelled waiter must. */
static void leave(void *argument) {
    room *shared = argument;
    REQUIRE(pthread_mutex_unlock(&shared->mutex) == 0);
}

static void *take_token(void *argument) {
    room *shared = argument;
    pthread_mutex_lock(&shared->mutex);
    pthread_cleanup_push(leave, shared);
    shared->waiting++;
    while (shared->tokens == 0)
        REQUIRE(pthread_cond_wait(shared->condition, &shared->mutex) == 0);
    shared->tokens--;
    pthread_cleanup_pop(1);
    return NULL;
}

/* Returns with the mutex held. */
static void await_waiters(room *shared, int count) {
    for (pthread_mutex_lock(&shared->mutex); shared->waiting < count;
         pthread_mutex_lock(&shared->mutex)) {
        pthread_mutex_unlock(&shared->mutex);
        sched_yield();
    }
}

static struct {
    pthread_mutex_t mutex;
    pthread_cond_t is_full, is_empty;
    long item, sum;
} slot = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, 0, 0};

/* It signals without the mutex. */
static void *produce(void *unused) {
    for (long item = 1; item <= ITEMS; item++) {
        pthread_mutex_lock(&slot.mutex);
        while (slot.item)
            pthread_cond_wait(&slot.is_empty, &slot.mutex);
        slot.item = item;
        pthread_mutex_unlock(&slot.mutex);
        pthread_cond_signal(&slot.is_full);
    }
    return unused;
}

static void *consume(void *is_impatient) {
    for (long i = 0; i < ITEMS; i++) {
        pthread_mutex_lock(&slot.mutex);
        while (!slot.item) {
            struct timespec soon = in_microseconds(CLOCK_REALTIME, i % 20);
            if (is_impatient)
                pthread_cond_timedwait(&slot.is_full, &slot.mutex, &soon);
            else
                pthread_cond_wait(&slot.is_full, &slot.mutex);
        }
        slot.sum += slot.item;
        slot.item = 0;
        pthread_cond_signal(&slot.is_empty);
        pthread_mutex_unlock(&slot.mutex);
    }
    return NULL;
}

static void no_signal_is_lost(void **state) {
    (void)state;
    pthread_t threads[] = {start(produce, NULL), start(produce, NULL), start(consume, NULL),
                           start(consume, &slot)};
    for (int i = 0; i < 4; i++)
        join(threads[i]);
    assert_int_equal(slot.sum, (long)ITEMS * (ITEMS + 1));
}

static void a_condition_may_be_unmapped_after_a_broadcast(void **state) {
    (void)state;
    enum { WAITERS = 40 };
    room shared = ROOM(mmap(NULL, sizeof(pthread_cond_t), PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pthread_cond_init(shared.condition, NULL);
    pthread_t threads[WAITERS];
    for (int i = 0; i < WAITERS; i++)
        threads[i] = start(take_token, &shared);
    await_waiters(&shared, WAITERS);
    shared.tokens = WAITERS;
    pthread_cond_broadcast(shared.condition);
    assert_int_equal(pthread_cond_destroy(shared.condition), 0);
    munmap(shared.condition, sizeof(pthread_cond_t));
    pthread_mutex_unlock(&shared.mutex);
    for (int i = 0; i < WAITERS; i++)
        join(threads[i]);
    assert_int_equal(shared.tokens, 0);
}

static void init_with(pthread_cond_t *condition, clockid_t clock, int sharing) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_condattr_setpshared(&attributes, sharing);
    assert_int_equal(pthread_cond_init(condition, &attributes), 0);
}

static void time_out_on(clockid_t clock, clockid_t other_clock, int sharing) {
    pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    pthread_cond_t condition;
    init_with(&condition, clock, sharing);
    assert_int_equal(pthread_cond_wait(&condition, &mutex), EPERM);
    pthread_mutex_lock(&mutex);
    struct timespec until = in_microseconds(clock, 5000);
    assert_int_equal(pthread_cond_timedwait(&condition, &mutex, &until), ETIMEDOUT);
    assert_true(has_passed(clock, until));
    until = in_microseconds(other_clock, 5000);
    assert_int_equal(pthread_cond_clockwait(&condition, &mutex, other_clock, &until), ETIMEDOUT);
    assert_true(has_passed(other_clock, until));
    until = (struct timespec){.tv_sec = -1};
    assert_int_equal(pthread_cond_timedwait(&condition, &mutex, &until), ETIMEDOUT);
    until = (struct timespec){.tv_nsec = 1000000000};
    assert_int_equal(pthread_cond_timedwait(&condition, &mutex, &until), EINVAL);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
}

static void a_timed_wait_follows_its_clock(void **state) {
    (void)state;
    time_out_on(CLOCK_REALTIME, CLOCK_MONOTONIC, PTHREAD_PROCESS_PRIVATE);
    time_out_on(CLOCK_MONOTONIC, CLOCK_REALTIME, PTHREAD_PROCESS_PRIVATE);
    time_out_on(CLOCK_MONOTONIC, CLOCK_REALTIME, PTHREAD_PROCESS_SHARED);
}

/* One token is signalled while the first waiter is cancelled. If that one does not take it, the
 * signal must reach the second. */
static void a_cancelled_waiter_holds_the_mutex_and_eats_no_signal(void **state) {
    (void)state;
    for (int round = 0; round < 200; round++) {
        pthread_cond_t condition;
        init_with(&condition, CLOCK_REALTIME,
                  round % 4 ? PTHREAD_PROCESS_PRIVATE : PTHREAD_PROCESS_SHARED);
        room shared = ROOM(&condition);
        pthread_t first = start(take_token, &shared);
        await_waiters(&shared, 1);
        pthread_mutex_unlock(&shared.mutex);
        pthread_t second = start(take_token, &shared);
        await_waiters(&shared, 2);
        pthread_cancel(first);
        shared.tokens = 1;
        pthread_cond_signal(&condition);
        pthread_mutex_unlock(&shared.mutex);
        if (join(first) != PTHREAD_CANCELED)
            pthread_cancel(second);
        join(second);
        assert_int_equal(shared.tokens, 0);
    }
}

static void *keep_trying(void *argument) {
    room *shared = argument;
    for (int i = 0; i < 20; i++) {
        REQUIRE(pthread_mutex_trylock(&shared->mutex) == EBUSY);
        usleep(100);
    }
    __atomic_store_n(&shared->tokens, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void a_wait_releases_a_recursive_mutex_only_once(void **state) {
    (void)state;
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    room shared = {.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};
    pthread_mutex_lock(&shared.mutex);
    pthread_mutex_lock(&shared.mutex);
    pthread_t other = start(keep_trying, &shared);
    while (!__atomic_load_n(&shared.tokens, __ATOMIC_RELAXED)) {
        struct timespec soon = in_microseconds(CLOCK_REALTIME, 1000);
        pthread_cond_timedwait(&condition, &shared.mutex, &soon);
    }
    join(other);
    assert_int_equal(pthread_mutex_unlock(&shared.mutex), 0);
    assert_int_equal(pthread_mutex_unlock(&shared.mutex), 0);
    assert_int_equal(pthread_mutex_destroy(&shared.mutex), 0);
}

int oldest_trylock(pthread_mutex_t *mutex);
#if defined(__x86_64__)
__asm__(".symver oldest_trylock, __pthread_mutex_trylock@GLIBC_2.2.5");
#else
__asm__(".symver oldest_trylock, __pthread_mutex_trylock@GLIBC_2.17");
#endif

/* A program names the version of glibc's symbol that it was linked against. */
static void a_versioned_symbol_is_the_same_lock(void **state) {
    (void)state;
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int (*by_name)(pthread_mutex_t *) = dlsym(RTLD_DEFAULT, "pthread_mutex_lock");
    assert_int_equal(by_name(&mutex), 0);
    assert_int_equal(oldest_trylock(&mutex), EBUSY);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
    assert_int_equal(oldest_trylock(&mutex), 0);
    assert_int_equal(try_elsewhere(&mutex), EBUSY);
    assert_int_equal(pthread_mutex_unlock(&mutex), 0);
}

int test_conditions(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_signal_is_lost),
        cmocka_unit_test(a_wait_releases_a_recursive_mutex_only_once),
        cmocka_unit_test(a_condition_may_be_unmapped_after_a_broadcast),
        cmocka_unit_test(a_timed_wait_follows_its_clock),
        cmocka_unit_test(a_cancelled_waiter_holds_the_mutex_and_eats_no_signal),
        cmocka_unit_test(a_versioned_symbol_is_the_same_lock)};
    return cmocka_run_group_tests_name("conditions", tests, NULL, NULL);
}
