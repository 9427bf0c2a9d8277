/*
 * The list that every queue of waiting threads uses: doubly linked, oldest first, and intrusive.
 *
 * A list is any struct with the pointers `first` and `last`, and all zeros is an empty list. A
 * waiter is any struct with the pointers `previous` and `next`, and lives on its thread's stack.
 * The caller holds whatever lock protects the list.
 *
 * These are macros so that each queue keeps its own type of waiter. The lists of <sys/queue.h>
 * would not do, because a zeroed sb_mutex must be valid and their heads need initialising.
 */
#ifndef SB_LOCKS_WAITER_LIST_H
#define SB_LOCKS_WAITER_LIST_H

#include "locks/check.h"

#include <stddef.h>

#define SB_WAITERS_APPEND(list, waiter)                                                            \
    do {                                                                                           \
        (waiter)->previous = (list)->last;                                                         \
        (waiter)->next = NULL;                                                                     \
        *((list)->last ? &(list)->last->next : &(list)->first) = (waiter);                         \
        (list)->last = (waiter);                                                                   \
    } while (0)

/* The waiter's own links keep their values, so the caller can still see where it stood. */
#define SB_WAITERS_REMOVE(list, waiter)                                                            \
    do {                                                                                           \
        SB_CHECK(((waiter)->previous ? (waiter)->previous->next : (list)->first) == (waiter) &&    \
                     ((waiter)->next ? (waiter)->next->previous : (list)->last) == (waiter),       \
                 "a waiter that is removed is in the list");                                       \
        *((waiter)->previous ? &(waiter)->previous->next : &(list)->first) = (waiter)->next;       \
        *((waiter)->next ? &(waiter)->next->previous : &(list)->last) = (waiter)->previous;        \
    } while (0)

/* Stores the `parker` of each of the first `capacity` waiters. */
#define SB_WAITERS_LIST(list, parkers, capacity)                                                   \
    do {                                                                                           \
        __typeof__((list)->first) each = (list)->first;                                            \
        for (size_t i = 0; each && i < (capacity); each = each->next)                              \
            (parkers)[i++] = each->parker;                                                         \
    } while (0)

#endif
