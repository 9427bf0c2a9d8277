#include "locks/condition_locks.h"

#include <stealbench/lock.h>
#include <stealbench/rwlock.h>

#include "locks/parker.h"

#include <sched.h>

static uint32_t mutex_holds(const void *mutex) {
    return sb_mutex_is_held(mutex);
}

static void mutex_release(void *mutex, sb_lock_place *place, sb_parker *self) {
    place->mutex = (sb_mutex_waiter){.parker = self, .cpu = sched_getcpu()};
    sb_mutex_release_for_wait(mutex);
}

static void mutex_enqueue(void *mutex, sb_lock_place *place) {
    sb_mutex_enqueue(mutex, &place->mutex);
}

/* An OS thread that was woken at once might take the owner's CPU, only to wait for the owner. So
 * the release wakes the last one. */
static void mutex_ready(void *any, sb_parker *parker) {
    sb_mutex *mutex = any;
    if (parker && parker->ops) {
        sb_unpark(parker);
    } else {
        sb_unpark(mutex->signalled);
        mutex->signalled = parker;
    }
}

static void mutex_reacquire(void *mutex, sb_lock_place *place, uint32_t holds) {
    (void)holds;
    if (place)
        sb_mutex_acquire_queued(mutex, &place->mutex);
    else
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

const sb_condition_ops sb_condition_mutex_ops = {mutex_holds, mutex_release, mutex_enqueue,
                                                 mutex_reacquire, mutex_ready};
const sb_condition_ops sb_condition_lock_ops = {lock_holds, lock_release, lock_enqueue,
                                                lock_reacquire, NULL};
const sb_condition_ops sb_condition_rwlock_ops = {rwlock_holds, rwlock_release, rwlock_enqueue,
                                                  rwlock_reacquire, NULL};
