/* What every lock of the table promises, under every wait policy that it heeds. */
#include <stealbench/clh.h>
#include <stealbench/lock.h>
#include <stealbench/mutex.h>
#include <stealbench/rwlock.h>

#include "locks/classic/table.h"
#include "locks/spinner.h"
#include "tests/support/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { QUEUE_LENGTH = 3, MAX_THREADS = 16, STRESS_NS = 20000000 };

typedef struct {
    const sb_lock_type *type;
    sb_wait_policy wait;
    void *lock;
    int64_t end;
    uint64_t count; /* under the lock */
    pthread_t served[QUEUE_LENGTH + 1];
    _Atomic uint64_t passes;
} fixture;

static int set_up(void **state) {
    fixture *f = *state;
    race_reset(0);
    f->lock = f->type->size <= SB_PLUGIN_LOCK_SIZE ? calloc(1, f->type->size) : NULL;
    if (f->lock && f->type->init)
        f->type->init(f->lock, f->wait);
    return !f->lock;
}

static int free_lock(void **state) {
    fixture *f = *state;
    if (f->lock && f->type->destroy)
        f->type->destroy(f->lock);
    free(f->lock);
    f->lock = NULL;
    return 0;
}

static bool sleeps(const fixture *f) {
    return f->type->can_sleep && sb_wait_policy_parks(f->wait);
}

/* Passes through the lock once, and again until `end`. */
static void *pass(void *argument) {
    fixture *f = argument;
    void *lock = f->lock;
    do {
        bool tries = f->end && f->type->try_acquire && test_random() % 4 == 0;
        if (!tries || !f->type->try_acquire(lock))
            f->type->acquire(lock);
        uint64_t seen = f->count;
        f->served[seen % COUNT(f->served)] = pthread_self();
        if (test_random() % 32 == 0)
            test_sleep(1000);
        f->count = seen + 1;
        f->type->release(lock);
        atomic_fetch_add_explicit(&f->passes, 1, memory_order_relaxed);
    } while (sb_now() < f->end);
    return NULL;
}

static void excludes(void **state) {
    fixture *f = *state;
    size_t count = sleeps(f) ? MAX_THREADS : 3;
    pthread_t threads[MAX_THREADS];
    race_reset(8);
    f->end = sb_after(STRESS_NS);
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(pass, f);
    join_threads(threads, count);
    assert_int_equal(f->count, f->passes);
}

static void *try_in_vain(void *argument) {
    fixture *f = argument;
    f->passes += f->type->try_acquire(f->lock);
    if (f->type->acquire_until)
        f->passes += f->type->acquire_until(f->lock, sb_after(100000));
    return NULL;
}

static void a_try_takes_only_a_free_lock(void **state) {
    fixture *f = *state;
    if (!f->type->try_acquire)
        return;
    for (int round = 0; round < 2; round++) {
        assert_true(f->type->try_acquire(f->lock));
        pthread_t other = start_thread(try_in_vain, f);
        join_threads(&other, 1);
        assert_int_equal(f->passes, 0);
        f->type->release(f->lock);
    }
}

static void serves_its_queue_in_order(void **state) {
    fixture *f = *state;
    pthread_t threads[QUEUE_LENGTH];
    f->type->acquire(f->lock);
    for (int i = 0; i < QUEUE_LENGTH; i++) {
        uint64_t queued = race_visits("lock.queued");
        threads[i] = start_thread(pass, f);
        TEST_AWAIT(!f->type->is_fifo || race_visits("lock.queued") > queued);
    }
    if (f->type->uses_policy && sleeps(f))
        TEST_AWAIT(race_visits("park.before_sleep") >= QUEUE_LENGTH);
    else
        assert_int_equal(race_visits("park.before_sleep"), 0);
    f->type->release(f->lock);
    pass(f); /* in a FIFO lock it comes last, although it is running and the others may sleep */
    join_threads(threads, QUEUE_LENGTH);
    assert_int_equal(f->count, QUEUE_LENGTH + 1);
    for (int i = 0; f->type->is_fifo && i < QUEUE_LENGTH; i++)
        assert_true(pthread_equal(f->served[i], threads[i]));
}

/* AddressSanitizer is the judge. A lock with no work left after it has let go has no such point. */
static void may_be_freed_during_the_previous_release(void **state) {
    fixture *f = *state;
    pass(f);
    if (!race_visits("lock.released"))
        skip();
    race_trap("lock.released");
    pthread_t previous = start_thread(pass, f);
    race_await_trapped("lock.released");
    f->type->acquire(f->lock);
    assert_int_equal(f->count, 2);
    f->type->release(f->lock);
    free_lock(state);
    race_release("lock.released");
    join_threads(&previous, 1);
}

#define CASE(body) cmocka_unit_test_setup_teardown(body, set_up, free_lock)

static int check(const char *name, const sb_lock_type *type) {
    struct CMUnitTest tests[] = {CASE(excludes), CASE(a_try_takes_only_a_free_lock),
                                 CASE(serves_its_queue_in_order),
                                 CASE(may_be_freed_during_the_previous_release)};
    int failures = 0;
    for (int wait = 0; wait <= (type->uses_policy ? SB_WAIT_PARK : 0); wait++) {
        fixture fixtures[COUNT(tests)];
        for (size_t i = 0; i < COUNT(tests); i++) {
            fixtures[i] = (fixture){.type = type, .wait = (sb_wait_policy)wait};
            tests[i].initial_state = &fixtures[i];
        }
        printf("%s, wait policy %d\n", name, wait);
        failures += cmocka_run_group_tests(tests, NULL, NULL);
    }
    return failures;
}

/* The write side of a read-write lock keeps the same promises. */
static sb_sync_order rwlock_order;

static void rwlock_init(void *lock, sb_wait_policy wait) {
    sb_rwlock_init(lock, rwlock_order, wait);
}

static void rwlock_acquire(void *lock) {
    sb_rwlock_acquire_write(lock);
}

static void rwlock_release(void *lock) {
    sb_rwlock_release_write(lock);
}

static int check_rwlock(const char *name, sb_sync_order order) {
    rwlock_order = order;
    return check(name, &(sb_lock_type){.size = sizeof(sb_rwlock),
                                       .init = rwlock_init,
                                       .acquire = rwlock_acquire,
                                       .release = rwlock_release,
                                       .is_fifo = order == SB_SYNC_FAIR,
                                       .can_sleep = true,
                                       .uses_policy = true});
}

/* `init` may use the variable `wait`. */
#define EXPECT_REFUSALS(init, acquire, release, destroy)                                           \
    do {                                                                                           \
        sb_wait_policy wait = (sb_wait_policy)(SB_WAIT_PARK + 1);                                  \
        assert_int_equal(init, -EINVAL);                                                           \
        wait = SB_WAIT_ADAPTIVE;                                                                   \
        assert_int_equal(init, 0);                                                                 \
        assert_int_equal(release, -EPERM);                                                         \
        assert_int_equal(acquire, 0);                                                              \
        assert_int_equal(destroy, -EBUSY);                                                         \
        assert_int_equal(release, 0);                                                              \
        assert_int_equal(destroy, 0);                                                              \
    } while (0)

TEST(the_library_refuses_misuse) {
    sb_mutex mutex;
    sb_lock lock;
    sb_rwlock rwlock;
    sb_clh clh;
    sb_clh_handle handle;
    EXPECT_REFUSALS(sb_mutex_init(&mutex, wait), sb_mutex_acquire(&mutex), sb_mutex_release(&mutex),
                    sb_mutex_destroy(&mutex));
    EXPECT_REFUSALS(sb_lock_init(&lock, SB_SYNC_FAIR, wait), sb_lock_acquire(&lock),
                    sb_lock_release(&lock), sb_lock_destroy(&lock));
    EXPECT_REFUSALS(sb_rwlock_init(&rwlock, SB_SYNC_FAIR, wait), sb_rwlock_acquire_write(&rwlock),
                    sb_rwlock_release_write(&rwlock), sb_rwlock_destroy(&rwlock));
    assert_int_equal(sb_clh_handle_init(&handle), 0);
    EXPECT_REFUSALS(sb_clh_init(&clh, wait), sb_clh_lock(&clh, &handle),
                    sb_clh_unlock(&clh, &handle), sb_clh_destroy(&clh));
    assert_int_equal(sb_clh_handle_destroy(&handle), 0);
}

int main(void) {
    static const char *const names[] = {SB_LOCKS(SB_LOCK_NAME, SB_LOCK_NAME)};
    const struct CMUnitTest misuse[] = {cmocka_unit_test(the_library_refuses_misuse)};
    int failures = cmocka_run_group_tests(misuse, NULL, NULL);
    for (size_t i = 0; i < COUNT(names); i++)
        failures += check(names[i], sb_lock_type_named(names[i]));
    failures += check_rwlock("fair write", SB_SYNC_FAIR);
    failures += check_rwlock("preferred write", SB_SYNC_PREFER_EXCLUSIVE);
    return failures != 0;
}
