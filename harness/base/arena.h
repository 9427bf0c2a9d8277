/*
 * Memory for plans and their texts, which are needed until the program ends: nothing is freed.
 * Running out of it ends the program with a message.
 */
#ifndef SB_HARNESS_ARENA_H
#define SB_HARNESS_ARENA_H

#include <stddef.h>

/* Zeroed. */
void *sb_arena_alloc(size_t count, size_t size);

/* An array that holds the `count` items of `items` and has room for one more. */
void *sb_arena_grow(void *items, size_t count, size_t size);

/* A growing array; all zeroes is an empty one. Appending may move the items. */
#define SB_LIST(type)                                                                              \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
    }

#define SB_APPEND(list, item)                                                                      \
    ((list).items = (__typeof__((list).items))sb_arena_grow((void *)(list).items, (list).count,    \
                                                            sizeof(__typeof__(*(list).items))),    \
     (list).items[(list).count] = (item), (void)(list).count++)

#define SB_COUNT(array) (sizeof(array) / sizeof((array)[0]))

#endif
