#include "harness/base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct block {
    struct block *previous;
    max_align_t data[];
} block;

static block *latest;

void *sb_arena_alloc(size_t count, size_t size) {
    size_t bytes;
    block *fresh = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
        fresh = calloc(1, sizeof *fresh + bytes);
    if (!fresh) {
        fputs("stealbench: out of memory\n", stderr);
        exit(1);
    }
    fresh->previous = latest;
    latest = fresh;
    return fresh->data;
}

/* The capacity is the count rounded up to a power of two, so it need not be stored. */
void *sb_arena_grow(void *items, size_t count, size_t size) {
    if (count & (count - 1))
        return items;
    void *larger = sb_arena_alloc(count ? 2 * count : 1, size);
    return count ? memcpy(larger, items, count * size) : larger;
}
