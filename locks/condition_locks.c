#include "locks/condition_locks.h"

#include <stealbench/condition.h>

#include "locks/parker.h"

#include <errno.h>

enum { RELEASE_STEPS = 64 };

static uint32_t mutex_holds(const void *mutex) {
    return sb_mutex_is_held(mutex);
}

static void mutex_release(void *mutex, sb_lock_place *place, sb_parker *self) {
    place->mutex = (sb_mutex_waiter){.parker = self};
    sb_mutex_release_for_wait(mutex);
}

/* The waiter is queued as if behind a slow owner, so that even a regular's release wakes
 * somebody. */
static void mutex_enqueue(void *mutex, sb_lock_place *place) {
    sb_mutex_fall_asleep(mutex, &place->mutex, true);
}

/* A waiter that saw its signal while it was spinning gets here before the signaller has released.
 */
static void spin_for_release(const sb_mutex *mutex, const sb_mutex_waiter *self) {
    sb_spinner spinner = sb_spinner_start(mutex->wait, SB_FOREVER);
    for (int left = RELEASE_STEPS; left > 0; left--)
        if (atomic_load_explicit(&self->woken, memory_order_relaxed) || !sb_spinner_step(&spinner))
            return;
}

/* A waiter that is woken and finds the mutex taken starts again as an arrival. */
static void mutex_reacquire(void *mutex, sb_lock_place *place, uint32_t holds) {
    (void)holds;
    if (place) {
        uint64_t parks_before = sb_parker_parks();
        spin_for_release(mutex, &place->mutex);
        sb_mutex_sleep(mutex, &place->mutex, false, SB_FOREVER);
        bool acquired = sb_mutex_try_acquire(mutex) == 0;
        sb_mutex_leave_queue(mutex, &place->mutex, true, sb_parker_parks() - parks_before);
        if (acquired)
            return;
    }
    sb_mutex_acquire(mutex);
}

static void ready_sync_place(sb_lock_place *place, sb_parker *self) {
    place->sync = (sb_sync_node){
        .parker = self, .mode = SB_SYNC_EXCLUSIVE, .amount = 1, .status = SB_SYNC_NODE_PARKING};
}

/* `owner` is relaxed, as in the lock that it belongs to. */
static void reacquire_sync(sb_sync *sync, sb_lock_place *place, const void **owner) {
    if (place)
        sb_sync_acquire_queued(sync, &place->sync);
    else
        sb_sync_acquire(sync, SB_SYNC_EXCLUSIVE, 1);
    __atomic_store_n(owner, sb_thread_identity(), __ATOMIC_RELAXED);
}

static uint32_t lock_holds(const void *lock) {
    return sb_lock_holds(lock);
}

static void lock_release(void *lock, sb_lock_place *place, sb_parker *self) {
    ready_sync_place(place, self);
    ((sb_lock *)lock)->holds = 1;
    sb_lock_release(lock);
}

static void lock_enqueue(void *lock, sb_lock_place *place) {
    sb_sync_enqueue(&((sb_lock *)lock)->sync, &place->sync);
}

static void lock_reacquire(void *any, sb_lock_place *place, uint32_t holds) {
    sb_lock *lock = any;
    reacquire_sync(&lock->sync, place, &lock->owner);
    lock->holds = holds;
}

static uint32_t rwlock_holds(const void *lock) {
    return sb_rwlock_is_writer(lock);
}

static void rwlock_release(void *lock, sb_lock_place *place, sb_parker *self) {
    ready_sync_place(place, self);
    sb_rwlock_release_write(lock);
}

static void rwlock_enqueue(void *lock, sb_lock_place *place) {
    sb_sync_enqueue(&((sb_rwlock *)lock)->sync, &place->sync);
}

static void rwlock_reacquire(void *any, sb_lock_place *place, uint32_t holds) {
    (void)holds;
    sb_rwlock *lock = any;
    reacquire_sync(&lock->sync, place, &lock->writer);
}

static int init(sb_condition *condition, void *lock, const sb_condition_ops *ops, uint8_t wait) {
    *condition = (sb_condition){.lock = lock, .ops = ops, .wait = wait};
    return 0;
}

int sb_condition_init_mutex(sb_condition *condition, sb_mutex *mutex) {
    static const sb_condition_ops ops = {mutex_holds, mutex_release, mutex_enqueue, mutex_reacquire,
                                         true};
    return mutex ? init(condition, mutex, &ops, mutex->wait) : -EINVAL;
}

int sb_condition_init_lock(sb_condition *condition, sb_lock *lock) {
    static const sb_condition_ops ops = {lock_holds, lock_release, lock_enqueue, lock_reacquire,
                                         false};
    return lock ? init(condition, lock, &ops, lock->sync.wait) : -EINVAL;
}

int sb_condition_init_rwlock(sb_condition *condition, sb_rwlock *lock) {
    static const sb_condition_ops ops = {rwlock_holds, rwlock_release, rwlock_enqueue,
                                         rwlock_reacquire, false};
    return lock ? init(condition, lock, &ops, lock->sync.wait) : -EINVAL;
}
