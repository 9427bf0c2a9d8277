/* What every lock promises, under every wait policy. */
#include <stealbench/clh.h>
#include <stealbench/lock.h>
#include <stealbench/mutex.h>
#include <stealbench/rwlock.h>

#include "locks/spinner.h"
#include "tests/support/threads.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

typedef union {
    sb_clh clh;
    sb_lock reentrant;
    sb_mutex mutex;
    sb_rwlock rwlock;
} any_lock;

typedef struct {
    int (*init)(any_lock *lock, sb_sync_order order, sb_wait_policy wait);
    int (*destroy)(any_lock *lock);
    int (*acquire)(any_lock *lock, sb_clh_handle *handle);
    int (*release)(any_lock *lock, sb_clh_handle *handle);
    uint64_t (*arrivals)(any_lock *lock); /* grows by one as a thread joins the queue */
    const char *released;                 /* the race point just after the lock is let go */
} lock_family;

static int clh_init(any_lock *lock, sb_sync_order order, sb_wait_policy wait) {
    (void)order;
    return sb_clh_init(&lock->clh, wait);
}

static int clh_destroy(any_lock *lock) {
    return sb_clh_destroy(&lock->clh);
}

static int clh_acquire(any_lock *lock, sb_clh_handle *handle) {
    return sb_clh_lock(&lock->clh, handle);
}

static int clh_release(any_lock *lock, sb_clh_handle *handle) {
    return sb_clh_unlock(&lock->clh, handle);
}

static uint64_t clh_arrivals(any_lock *lock) {
    (void)lock;
    return race_visits("clh.queued");
}

static int reentrant_init(any_lock *lock, sb_sync_order order, sb_wait_policy wait) {
    return sb_lock_init(&lock->reentrant, order, wait);
}

static int reentrant_destroy(any_lock *lock) {
    return sb_lock_destroy(&lock->reentrant);
}

static int reentrant_acquire(any_lock *lock, sb_clh_handle *handle) {
    (void)handle;
    return sb_lock_acquire(&lock->reentrant);
}

static int reentrant_release(any_lock *lock, sb_clh_handle *handle) {
    (void)handle;
    return sb_lock_release(&lock->reentrant);
}

static uint64_t reentrant_arrivals(any_lock *lock) {
    return sb_sync_statistics(&lock->reentrant.sync).waits;
}

static int mutex_init(any_lock *lock, sb_sync_order order, sb_wait_policy wait) {
    (void)order;
    return sb_mutex_init(&lock->mutex, wait);
}

static int mutex_destroy(any_lock *lock) {
    return sb_mutex_destroy(&lock->mutex);
}

static int mutex_acquire(any_lock *lock, sb_clh_handle *handle) {
    (void)handle;
    return sb_mutex_acquire(&lock->mutex);
}

static int mutex_release(any_lock *lock, sb_clh_handle *handle) {
    (void)handle;
    return sb_mutex_release(&lock->mutex);
}

static uint64_t mutex_arrivals(any_lock *lock) {
    return sb_mutex_statistics(&lock->mutex).waits;
}

static int rwlock_init(any_lock *lock, sb_sync_order order, sb_wait_policy wait) {
    return sb_rwlock_init(&lock->rwlock, order, wait);
}

static int rwlock_destroy(any_lock *lock) {
    return sb_rwlock_destroy(&lock->rwlock);
}

static int rwlock_acquire(any_lock *lock, sb_clh_handle *handle) {
    (void)handle;
    return sb_rwlock_acquire_write(&lock->rwlock);
}

static int rwlock_release(any_lock *lock, sb_clh_handle *handle) {
    (void)handle;
    return sb_rwlock_release_write(&lock->rwlock);
}

static uint64_t rwlock_arrivals(any_lock *lock) {
    return sb_sync_statistics(&lock->rwlock.sync).waits;
}

static const lock_family clh = {clh_init,    clh_destroy,  clh_acquire,
                                clh_release, clh_arrivals, "clh.released"};
static const lock_family reentrant = {reentrant_init,    reentrant_destroy,  reentrant_acquire,
                                      reentrant_release, reentrant_arrivals, "sync.released"};
static const lock_family mutex = {mutex_init,    mutex_destroy,  mutex_acquire,
                                  mutex_release, mutex_arrivals, NULL};
static const lock_family rwlock = {rwlock_init,    rwlock_destroy,  rwlock_acquire,
                                   rwlock_release, rwlock_arrivals, "sync.released"};

/* One line a lock. */
static const struct lock_kind {
    const char *name;
    const lock_family *family;
    sb_sync_order order;
} kinds[] = {
    {"clh", &clh, SB_SYNC_FAIR},
    {"fair", &reentrant, SB_SYNC_FAIR},
    {"barging", &reentrant, SB_SYNC_BARGING},
    {"mutex", &mutex, SB_SYNC_BARGING},
    {"fair write", &rwlock, SB_SYNC_FAIR},
    {"preferred write", &rwlock, SB_SYNC_PREFER_EXCLUSIVE},
};

enum { QUEUE_LENGTH = 3, MAX_THREADS = 32, STRESS_NS = 40000000 };

typedef struct {
    const struct lock_kind *kind;
    const lock_family *family;
    sb_wait_policy wait;
    any_lock *lock;
    sb_clh_handle handle; /* the test thread's */
    int64_t end;
    uint64_t guarded;
    pthread_t served[QUEUE_LENGTH + 1];
    _Atomic uint64_t passes, errors;
} fixture;

static int set_up(void **state) {
    fixture *f = *state;
    race_reset(0);
    f->lock = malloc(sizeof *f->lock);
    return sb_clh_handle_init(&f->handle) || f->family->init(f->lock, f->kind->order, f->wait);
}

static void free_lock(fixture *f) {
    assert_int_equal(f->family->destroy(f->lock), 0);
    free(f->lock);
    f->lock = NULL;
}

static int tear_down(void **state) {
    fixture *f = *state;
    if (f->lock)
        free_lock(f);
    return sb_clh_handle_destroy(&f->handle) || f->errors;
}

static void expect_zero(fixture *f, int result) {
    if (result != 0)
        f->errors++;
}

/* Passes through the lock once, and again until `end`. */
static void *pass(void *argument) {
    fixture *f = argument;
    any_lock *lock = f->lock;
    sb_clh_handle handle;
    expect_zero(f, sb_clh_handle_init(&handle));
    do {
        expect_zero(f, f->family->acquire(lock, &handle));
        uint64_t seen = f->guarded;
        f->served[seen % COUNT(f->served)] = pthread_self();
        if (test_random() % 32 == 0)
            test_sleep(1000);
        f->guarded = seen + 1;
        expect_zero(f, f->family->release(lock, &handle));
        atomic_fetch_add_explicit(&f->passes, 1, memory_order_relaxed);
    } while (sb_now() < f->end);
    expect_zero(f, sb_clh_handle_destroy(&handle));
    return NULL;
}

static void excludes(void **state) {
    fixture *f = *state;
    size_t count = sb_wait_policy_parks(f->wait) ? MAX_THREADS : 3;
    pthread_t threads[MAX_THREADS];
    race_reset(8);
    f->end = sb_after(STRESS_NS);
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(pass, f);
    join_threads(threads, count);
    assert_int_equal(f->guarded, f->passes);
}

static void serves_its_queue_in_order(void **state) {
    fixture *f = *state;
    pthread_t threads[QUEUE_LENGTH];
    assert_int_equal(f->family->acquire(f->lock, &f->handle), 0);
    for (int i = 0; i < QUEUE_LENGTH; i++) {
        uint64_t arrivals = f->family->arrivals(f->lock);
        threads[i] = start_thread(pass, f);
        TEST_AWAIT(f->family->arrivals(f->lock) > arrivals);
    }
    if (sb_wait_policy_parks(f->wait))
        TEST_AWAIT(race_visits("park.before_sleep") >= QUEUE_LENGTH);
    else
        assert_int_equal(race_visits("park.before_sleep"), 0);
    assert_int_equal(f->family->release(f->lock, &f->handle), 0);
    if (f->kind->order == SB_SYNC_FAIR)
        pass(f); /* comes last, although it is running and the others may sleep */
    join_threads(threads, QUEUE_LENGTH);
    if (f->family == &mutex) /* which may pass over a waiter for one on a better CPU */
        return;
    for (int i = 0; i < QUEUE_LENGTH; i++)
        assert_true(pthread_equal(f->served[i], threads[i]));
}

static void refuses_misuse(void **state) {
    fixture *f = *state;
    any_lock other;
    assert_int_equal(f->family->init(&other, f->kind->order, (sb_wait_policy)5), -EINVAL);
    assert_int_equal(f->family->release(f->lock, &f->handle), -EPERM);
    assert_int_equal(f->family->acquire(f->lock, &f->handle), 0);
    assert_int_equal(f->family->destroy(f->lock), -EBUSY);
    assert_int_equal(f->family->release(f->lock, &f->handle), 0);
}

/* AddressSanitizer is the judge. */
static void may_be_freed_during_the_previous_release(void **state) {
    fixture *f = *state;
    if (!f->family->released) /* the mutex has one only with waiters: see mutex_test.c */
        skip();
    race_trap(f->family->released);
    pthread_t previous = start_thread(pass, f);
    race_await_trapped(f->family->released);
    assert_int_equal(f->family->acquire(f->lock, &f->handle), 0);
    assert_int_equal(f->guarded, 1);
    assert_int_equal(f->family->release(f->lock, &f->handle), 0);
    free_lock(f);
    race_release(f->family->released);
    join_threads(&previous, 1);
}

#define CASE(body) cmocka_unit_test_setup_teardown(body, set_up, tear_down)

static int run_cases(const struct lock_kind *kind, sb_wait_policy wait) {
    struct CMUnitTest tests[] = {CASE(excludes), CASE(serves_its_queue_in_order),
                                 CASE(refuses_misuse),
                                 CASE(may_be_freed_during_the_previous_release)};
    fixture fixtures[COUNT(tests)];
    for (size_t i = 0; i < COUNT(tests); i++) {
        fixtures[i] = (fixture){.kind = kind, .family = kind->family, .wait = wait};
        tests[i].initial_state = &fixtures[i];
    }
    printf("%s, wait policy %d\n", kind->name, wait);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) {
    int failures = 0;
    for (size_t i = 0; i < COUNT(kinds); i++)
        for (int wait = 0; wait <= SB_WAIT_PARK; wait++)
            failures += run_cases(&kinds[i], (sb_wait_policy)wait);
    return failures != 0;
}
