/* Whatever waits in this library unmounts a virtual thread, and works between both kinds. */
#include "tests/vthread/fixtures.h"

#include <stealbench/clh.h>
#include <stealbench/condition.h>
#include <stealbench/future.h>
#include <stealbench/latch.h>
#include <stealbench/semaphore.h>

typedef enum { CLH, FAIR, BARGING, MUTEX, SEMAPHORE, WRITE, KINDS, READ } lock_kind;

static const sb_wait_policy waits[] = {SB_WAIT_ADAPTIVE, SB_WAIT_PARK, SB_WAIT_YIELD};

static struct {
    lock_kind kind;
    sb_clh clh;
    sb_lock lock;
    sb_mutex mutex;
    sb_semaphore semaphore;
    sb_rwlock rwlock;
    sb_condition condition;
    long count; /* under the lock */
} shared;

static atomic_uint arrived;

static void make_locks(lock_kind kind, sb_wait_policy wait) {
    shared.kind = kind;
    shared.count = 0;
    arrived = 0;
    CHECK(sb_clh_init(&shared.clh, wait) == 0);
    CHECK(sb_lock_init(&shared.lock, kind == FAIR ? SB_SYNC_FAIR : SB_SYNC_BARGING, wait) == 0);
    CHECK(sb_mutex_init(&shared.mutex, wait) == 0);
    CHECK(sb_semaphore_init(&shared.semaphore, 1, SB_SYNC_FAIR, wait) == 0);
    CHECK(sb_rwlock_init(&shared.rwlock, SB_SYNC_FAIR, wait) == 0);
    CHECK((kind == MUTEX   ? sb_condition_init_mutex(&shared.condition, &shared.mutex)
           : kind == WRITE ? sb_condition_init_rwlock(&shared.condition, &shared.rwlock)
                           : sb_condition_init_lock(&shared.condition, &shared.lock)) == 0);
}

static void destroy_locks(void) {
    CHECK(sb_condition_destroy(&shared.condition) == 0 && sb_clh_destroy(&shared.clh) == 0);
    CHECK(sb_lock_destroy(&shared.lock) == 0 && sb_mutex_destroy(&shared.mutex) == 0);
    CHECK(sb_semaphore_destroy(&shared.semaphore) == 0 && sb_rwlock_destroy(&shared.rwlock) == 0);
}

static int acquire(lock_kind kind, sb_clh_handle *handle, int64_t deadline) {
    switch (kind) {
    case CLH:
        CHECK(sb_clh_handle_init(handle) == 0);
        return sb_clh_lock(&shared.clh, handle);
    case MUTEX:
        return sb_mutex_acquire_until(&shared.mutex, deadline);
    case SEMAPHORE:
        return sb_semaphore_acquire_until(&shared.semaphore, 1, deadline);
    case WRITE:
        return sb_rwlock_acquire_write_until(&shared.rwlock, deadline);
    case READ:
        return sb_rwlock_acquire_read_until(&shared.rwlock, deadline);
    default:
        return sb_lock_acquire_until(&shared.lock, deadline);
    }
}

static int release(lock_kind kind, sb_clh_handle *handle) {
    switch (kind) {
    case CLH:
        CHECK(sb_clh_unlock(&shared.clh, handle) == 0);
        return sb_clh_handle_destroy(handle);
    case MUTEX:
        return sb_mutex_release(&shared.mutex);
    case SEMAPHORE:
        return sb_semaphore_release(&shared.semaphore, 1);
    case WRITE:
        return sb_rwlock_release_write(&shared.rwlock);
    case READ:
        return sb_rwlock_release_read(&shared.rwlock);
    default:
        return sb_lock_release(&shared.lock);
    }
}

static void *pass_through(void *kind) {
    sb_clh_handle handle;
    arrived++;
    CHECK(acquire((lock_kind)(uintptr_t)kind, &handle, SB_FOREVER) == 0);
    CHECK(release((lock_kind)(uintptr_t)kind, &handle) == 0);
    return NULL;
}

enum { WAITERS = 4 };

/* With one carrier, the next can only arrive if the last has unmounted. */
static void start_waiters(sb_vthread **waiters, sb_vthread_fn *wait, void *argument) {
    arrived = 0;
    spawn_all(waiters, WAITERS, wait, argument);
    AWAIT(arrived == WAITERS);
    assert_int_equal(stats().alive, WAITERS);
}

TEST(a_waiter_for_any_lock_leaves_the_only_carrier) {
    START(.parallelism = 1, .max_pool_size = 1);
    /* The last is left out under the JDK's policy, where a waiter that yields starves the rest. */
    for (size_t w = 0; w < COUNT(waits) - !is_guarded(); w++)
        for (lock_kind held = 0; held <= KINDS; held++) {
            lock_kind kind = held == KINDS ? WRITE : held, wanted = held == KINDS ? READ : held;
            sb_vthread *waiters[WAITERS];
            sb_clh_handle handle;
            make_locks(kind, waits[w]);
            assert_int_equal(acquire(kind, &handle, SB_FOREVER), 0);
            start_waiters(waiters, pass_through, (void *)(uintptr_t)wanted);
            assert_int_equal(release(kind, &handle), 0);
            join_all(waiters, WAITERS);
            destroy_locks();
        }
}

static void *await_latch(void *latch) {
    arrived++;
    CHECK(sb_latch_wait(latch) == 0);
    return NULL;
}

static void *await_future(void *future) {
    void *value;
    arrived++;
    CHECK(sb_future_await(future, SB_FOREVER, &value) == -EDOM && value == future);
    return NULL;
}

static void *invoke_in(void *pool) {
    probe task;
    arrived++;
    CHECK(sb_worker_self() == NULL);
    CHECK(sb_pool_invoke(pool, init_probe(&task)) == 0 && task.runs == 1);
    return NULL;
}

TEST(so_does_one_for_a_latch_a_future_or_a_task) {
    START(.parallelism = 1, .max_pool_size = 1);
    sb_vthread *waiters[WAITERS];
    sb_latch latch;
    sb_latch_init(&latch, 1, SB_WAIT_ADAPTIVE);
    start_waiters(waiters, await_latch, &latch);
    sb_latch_count_down(&latch);
    join_all(waiters, WAITERS);

    sb_future future;
    sb_future_init(&future);
    start_waiters(waiters, await_future, &future);
    sb_future_complete(&future, -EDOM, &future);
    join_all(waiters, WAITERS);

    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    gate busy;
    occupy_worker(pool, &busy);
    start_waiters(waiters, invoke_in, pool);
    open_gate(&busy);
    join_all(waiters, WAITERS);
    sb_pool_destroy(pool);
}

enum { VIRTUAL = 6, OS = 2, ROUNDS = 60 };

static void run_on_both_kinds(sb_vthread_fn *body) {
    sb_vthread *virtual[VIRTUAL];
    pthread_t os[OS];
    spawn_all(virtual, VIRTUAL, body, NULL);
    for (int i = 0; i < OS; i++)
        os[i] = start_thread(body, NULL);
    for (int i = 0; i < OS; i++)
        pthread_join(os[i], NULL);
    join_all(virtual, VIRTUAL);
}

/* It leaves its carrier with the lock held, and gives up some of its waits. */
static void *count_under_the_lock(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        sb_clh_handle handle;
        int error = acquire(shared.kind, &handle, sb_after(test_random() % 50000));
        CHECK(!error || (error == -ETIMEDOUT && acquire(shared.kind, &handle, SB_FOREVER) == 0));
        long before = shared.count;
        if (round % 16 == 0)
            sb_sleep_until(sb_after(10000));
        else if (sb_vthread_self())
            sb_yield();
        shared.count = before + 1;
        CHECK(release(shared.kind, &handle) == 0);
    }
    return unused;
}

TEST(each_lock_excludes_threads_of_both_kinds) {
    START(.parallelism = 2);
    race_reset(16);
    for (lock_kind kind = 0; kind < KINDS; kind++) {
        make_locks(kind, SB_WAIT_ADAPTIVE);
        run_on_both_kinds(count_under_the_lock);
        assert_int_equal(shared.count, (VIRTUAL + OS) * ROUNDS);
        destroy_locks();
    }
}

static void *take_turns(void *unused) {
    long place = arrived++;
    CHECK(acquire(shared.kind, NULL, SB_FOREVER) == 0);
    for (int round = 0; round < ROUNDS / 6; round++) {
        while (shared.count % (VIRTUAL + OS) != place)
            CHECK(sb_condition_wait(&shared.condition) == 0);
        shared.count++;
        CHECK(sb_condition_broadcast(&shared.condition) == 0);
    }
    CHECK(release(shared.kind, NULL) == 0);
    return unused;
}

TEST(conditions_pass_a_token_between_both_kinds_on_one_carrier) {
    START(.parallelism = 1, .max_pool_size = 1);
    race_reset(16);
    const lock_kind kinds[] = {FAIR, BARGING, MUTEX, WRITE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        make_locks(kinds[i], SB_WAIT_ADAPTIVE);
        run_on_both_kinds(take_turns);
        assert_int_equal(shared.count, (VIRTUAL + OS) * (ROUNDS / 6));
        destroy_locks();
    }
}

/* Threads with even places make items, and the others use them up. A first wait is hasty. */
static void *trade_items(void *unused) {
    bool makes = arrived++ % 2 == 0;
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(sb_mutex_acquire(&shared.mutex) == 0);
        for (int64_t deadline = sb_after(test_random() % 20000); !makes && shared.count == 0;
             deadline = SB_FOREVER)
            sb_condition_wait_until(&shared.condition, deadline);
        shared.count += makes ? 1 : -1;
        if (makes)
            CHECK(sb_condition_signal(&shared.condition) == 0);
        CHECK(sb_mutex_release(&shared.mutex) == 0);
        if (makes)
            sb_yield();
    }
    return unused;
}

TEST(no_signal_is_lost_between_both_kinds) {
    _Static_assert((VIRTUAL + OS) % 2 == 0, "as many make as use");
    START(.parallelism = 2);
    race_reset(16);
    make_locks(MUTEX, SB_WAIT_ADAPTIVE);
    run_on_both_kinds(trade_items);
    assert_int_equal(shared.count, 0);
    destroy_locks();
}

static void *fail_to_get_in(void *unused) {
    CHECK(release(shared.kind, NULL) == -EPERM);
    CHECK(acquire(shared.kind, NULL, sb_after(MILLISECONDS)) == -ETIMEDOUT);
    arrived++;
    CHECK(acquire(shared.kind, NULL, SB_FOREVER) == -EINTR);
    return unused;
}

static void *hold_against_a_neighbour(void *unused) {
    CHECK(acquire(shared.kind, NULL, SB_FOREVER) == 0);
    sb_vthread *neighbour = spawn(fail_to_get_in, NULL);
    while (sb_vthread_join_until(neighbour, NULL, sb_after(5 * MILLISECONDS)) != 0)
        if (arrived)
            sb_interrupt(sb_vthread_parker(neighbour));
    CHECK(release(shared.kind, NULL) == 0);
    return unused;
}

TEST(a_lock_belongs_to_the_thread_and_not_to_its_carrier) {
    START(.parallelism = 1, .max_pool_size = 1);
    const lock_kind kinds[] = {FAIR, MUTEX, WRITE};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        make_locks(kinds[i], SB_WAIT_ADAPTIVE);
        join(spawn(hold_against_a_neighbour, NULL));
        destroy_locks();
    }
}

static void *take_and_free(void *mutex) {
    CHECK(sb_mutex_acquire(mutex) == 0 && sb_mutex_release(mutex) == 0);
    CHECK(sb_mutex_destroy(mutex) == 0);
    free(mutex);
    return NULL;
}

static void *hand_mutexes_over(void *unused) {
    for (int i = 0; i < SCALED(1000); i++) {
        sb_mutex *mutex = calloc(1, sizeof *mutex);
        CHECK(sb_mutex_acquire(mutex) == 0);
        sb_vthread *next = spawn(take_and_free, mutex);
        sb_yield();
        CHECK(sb_mutex_release(mutex) == 0);
        join(next);
    }
    return unused;
}

TEST(the_next_owner_frees_the_lock_at_once) {
    START(.parallelism = 2);
    race_reset(8);
    join(spawn(hand_mutexes_over, NULL));
}

static void *take_once(void *mutex) {
    CHECK(sb_mutex_acquire(mutex) == 0 && sb_mutex_release(mutex) == 0);
    return NULL;
}

TEST(a_woken_waiter_without_a_carrier_holds_up_no_os_thread) {
    START(.parallelism = 1, .max_pool_size = 1);
    sb_mutex mutex = {0};
    assert_int_equal(sb_mutex_acquire(&mutex), 0);
    sb_vthread *waiter = spawn(take_once, &mutex);
    AWAIT(sb_mutex_waiters(&mutex, NULL, 0) == 1);
    stop at = {0};
    sb_vthread *hog = spawn(stay_running, &at);
    AWAIT(at.arrived);
    assert_int_equal(sb_mutex_release(&mutex), 0);
    assert_int_equal(sb_mutex_acquire(&mutex), 0);

    pthread_t sleepers[3];
    for (size_t i = 0; i < COUNT(sleepers); i++)
        assert_int_equal(pthread_create(&sleepers[i], NULL, take_once, &mutex), 0);
    AWAIT(sb_mutex_waiters(&mutex, NULL, 0) == 1 + COUNT(sleepers));
    assert_int_equal(sb_mutex_release(&mutex), 0);
    AWAIT(sb_mutex_waiters(&mutex, NULL, 0) == 1);

    for (size_t i = 0; i < COUNT(sleepers); i++)
        pthread_join(sleepers[i], NULL);
    let_go(&at, &hog, 1);
    join(waiter);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH(a_waiter_for_any_lock_leaves_the_only_carrier),
        BOTH(so_does_one_for_a_latch_a_future_or_a_task),
        BOTH(each_lock_excludes_threads_of_both_kinds),
        BOTH(no_signal_is_lost_between_both_kinds),
        BOTH(conditions_pass_a_token_between_both_kinds_on_one_carrier),
        BOTH(a_lock_belongs_to_the_thread_and_not_to_its_carrier),
        BOTH(a_woken_waiter_without_a_carrier_holds_up_no_os_thread),
        BOTH(the_next_owner_frees_the_lock_at_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
