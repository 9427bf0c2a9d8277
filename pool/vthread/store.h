/*
 * Free thread blocks, each with a guarded stack. There is one store for each stack size, shared by
 * the whole process and never freed. Carriers trade with it in batches, through a cache each.
 *
 * A free stack is warm if it still has its pages. It cools, which gives them back to the kernel,
 * when too many are warm, when a carrier retires, and when a scheduler is destroyed.
 */
#ifndef SB_POOL_VTHREAD_STORE_H
#define SB_POOL_VTHREAD_STORE_H

#include <stealbench/vthread.h>

/* The address of a stack's top, with the lowest bit set if its pages may be resident. */
typedef uintptr_t sb_stack;
enum { SB_STACK_TOUCHED = 1 };

typedef struct sb_store sb_store;

typedef struct {
    sb_vthread *first;
    unsigned count;
    sb_vthread *full; /* one more batch, so that use which hovers at a boundary stays local */
} sb_cache;

static inline char *sb_stack_top(sb_stack stack) {
    return (char *)(stack & ~(sb_stack)SB_STACK_TOUCHED);
}

/* A scheduler calls these as it is made and as it is freed. `stack_size` is a multiple of the page
 * size, and `prepare` runs once for each new block. NULL if there is no memory. */
sb_store *sb_store_join(size_t stack_size, void (*prepare)(sb_vthread *block));
void sb_store_leave(sb_store *store);

/* `cache` NULL uses one that a few CPUs share, under a lock. Taking fails with -ENOMEM or -EAGAIN.
 */
int sb_store_take(sb_store *store, sb_cache *cache, sb_vthread **block);
void sb_store_give(sb_store *store, sb_cache *cache, sb_vthread *block);

/* For a carrier that retires, which shows that the load has fallen. */
void sb_store_drain(sb_store *store, sb_cache *cache);

/* The size of the stack whose guard holds `address`, or 0. Safe in a signal handler. */
size_t sb_store_guarded_size(const void *address);

/* Whether it is from before a fork, and this is the child. */
bool sb_store_is_orphan(const sb_store *store);

/* Every block of the process, free or not; and the block that begins at `address`, or NULL. */
void sb_store_visit_all(void (*visit)(sb_vthread *block, void *context), void *context);
const sb_vthread *sb_store_block_at(const void *address);

#endif
