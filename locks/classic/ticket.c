/*
 * The ticket lock: take a number, and wait until it is served.
 *
 * Threads get the lock in the order in which they came, so none can starve. But all waiters watch
 * one word, so each release disturbs them all. And if the thread whose number is up has lost its
 * CPU, nobody else may have the lock until that thread runs again.
 */
#include "locks/classic/table.h"
#include "locks/race_point.h"

#include <stealbench/unstable.h>

#include <stdatomic.h>

/* The lock is free when the two are equal. They may wrap around. */
typedef struct {
    atomic_uint next, serving;
} ticket_lock;

/* Acquire, here and in try_acquire, pairs with the release below. */
static void acquire(void *lock) {
    ticket_lock *self = lock;
    unsigned mine = atomic_fetch_add_explicit(&self->next, 1, memory_order_relaxed);
    SB_RACE_POINT("lock.queued");
    while (atomic_load_explicit(&self->serving, memory_order_acquire) != mine)
        sb_cpu_relax();
}

/* A number cannot be given back, so this takes one only if it is being served. */
static bool try_acquire(void *lock) {
    ticket_lock *self = lock;
    unsigned serving = atomic_load_explicit(&self->serving, memory_order_acquire);
    return atomic_compare_exchange_strong_explicit(&self->next, &serving, serving + 1,
                                                   memory_order_relaxed, memory_order_relaxed);
}

/* Only the holder writes `serving`, so a load and a store will do. */
static void release(void *lock) {
    ticket_lock *self = lock;
    unsigned mine = atomic_load_explicit(&self->serving, memory_order_relaxed);
    atomic_store_explicit(&self->serving, mine + 1, memory_order_release);
}

const sb_lock_type sb_lock_type_ticket = {.size = sizeof(ticket_lock),
                                          .acquire = acquire,
                                          .try_acquire = try_acquire,
                                          .release = release,
                                          .is_fifo = true};
