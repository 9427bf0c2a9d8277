#include "pool/vthread/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_GUARD_INSTALL
#define MADV_GUARD_INSTALL 102
#endif

enum {
    BATCH = 64,
    /* Checks against stack clashes count on 64 KiB on aarch64, and libc's frames stay below
     * that. One more page keeps the tops of the stacks from all meeting in one set of the TLB. */
    MIN_GUARD = 64 << 10,
    MAX_WARM_BATCHES = 256 /* free stacks past these give their pages back */
};
enum { SHELVES = 32, CPUS_PER_SHELF = 8 };
#define MAX_WARM_BYTES ((size_t)1 << 30)

/* One mapping of BATCH times a guard and a stack, and their blocks. */
typedef struct slab {
    sb_vthread blocks[BATCH];
    struct slab *next;
    char *mapping;
} slab;

enum { WARM, COLD }; /* whether the stacks of a batch may still have their pages */

/* The free blocks of a few CPUs, so that no lock is shared by the whole machine. */
typedef struct {
    SB_APART pthread_mutex_t mutex;   /* to change `batches` */
    _Atomic(sb_vthread *) batches[2]; /* by warmth */
    pthread_mutex_t shared_mutex;     /* taken first */
    sb_cache shared;
} shelf;

struct sb_store {
    sb_store *next;
    size_t stack_size, guard_size;
    void (*prepare)(sb_vthread *block);
    unsigned generation; /* of the process that made it */
    atomic_uint schedulers;
    _Atomic(slab *) slabs;
    SB_APART atomic_uint warm_count;
    shelf shelves[SHELVES];
};

static pthread_mutex_t stores_mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(sb_store *) stores;

/* Another thread may have held any of the mutexes when the process forked. */
static void forget_in_child(void) {
    stores_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    stores = NULL;
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_in_child);
}

bool sb_store_is_orphan(const sb_store *store) {
    return store->generation != sb_process_generation;
}

sb_store *sb_store_join(size_t stack_size, void (*prepare)(sb_vthread *block)) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    pthread_mutex_lock(&stores_mutex);
    sb_store *store = stores;
    while (store && store->stack_size != stack_size)
        store = store->next;
    if (!store && (store = aligned_alloc(alignof(sb_store), sizeof *store))) {
        *store = (sb_store){.next = stores,
                            .stack_size = stack_size,
                            .prepare = prepare,
                            .guard_size = MIN_GUARD + page,
                            .generation = sb_process_generation};
        for (size_t i = 0; i < SHELVES; i++)
            store->shelves[i] = (shelf){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                        .shared_mutex = PTHREAD_MUTEX_INITIALIZER};
        stores = store;
    }
    if (store)
        store->schedulers++;
    pthread_mutex_unlock(&stores_mutex);
    return store;
}

static size_t stride(const sb_store *store) {
    return store->guard_size + store->stack_size;
}

size_t sb_store_guarded_size(const void *address) {
    for (const sb_store *store = stores; store; store = store->next)
        for (const slab *each = store->slabs; each; each = each->next) {
            uintptr_t offset = (uintptr_t)address - (uintptr_t)each->mapping;
            if (offset < BATCH * stride(store) && offset % stride(store) < store->guard_size)
                return store->stack_size;
        }
    return 0;
}

void sb_store_visit_all(void (*visit)(sb_vthread *block, void *context), void *context) {
    for (const sb_store *store = stores; store; store = store->next)
        for (slab *each = store->slabs; each; each = each->next)
            for (unsigned i = 0; i < BATCH; i++)
                visit(&each->blocks[i], context);
}

const sb_vthread *sb_store_block_at(const void *address) {
    for (const sb_store *store = stores; store; store = store->next)
        for (const slab *each = store->slabs; each; each = each->next)
            if ((uintptr_t)address - (uintptr_t)each->blocks < sizeof each->blocks)
                return address;
    return NULL;
}

/* An emulator may accept the advice and do nothing. Reading a path from a guard is EFAULT. */
static bool faults(const char *address) {
    return syscall(SYS_faccessat, AT_FDCWD, address, F_OK) != 0 && errno == EFAULT;
}

/* A marker costs no mapping. mprotect costs two, so it stops at vm.max_map_count. Valgrind
 * knows nothing of markers, and dies when it touches one. */
static int install_guards(const sb_store *store, char *mapping) {
    bool has_markers = !sb_is_under_valgrind();
    for (char *guard = mapping; guard < mapping + BATCH * stride(store); guard += stride(store)) {
        has_markers = has_markers && madvise(guard, store->guard_size, MADV_GUARD_INSTALL) == 0 &&
                      (guard != mapping || faults(guard));
        if (!has_markers && mprotect(guard, store->guard_size, PROT_NONE) != 0)
            return -EAGAIN;
    }
    return 0;
}

static int map_stacks(const sb_store *store, char **mapping) {
    size_t size = BATCH * stride(store);
    *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (*mapping == MAP_FAILED)
        return -ENOMEM;
    madvise(*mapping, size, MADV_NOHUGEPAGE); /* one touch would commit 2 MiB */
    int error = install_guards(store, *mapping);
    if (error)
        munmap(*mapping, size);
    return error;
}

__attribute__((noinline)) static int new_batch(sb_store *store, sb_vthread **batch) {
    slab *made = aligned_alloc(alignof(slab), sizeof *made);
    int error = made ? map_stacks(store, &made->mapping) : -ENOMEM;
    if (error) {
        free(made);
        return error;
    }
    for (unsigned i = 0; i < BATCH; i++) {
        sb_vthread *block = &made->blocks[i];
        *block = (sb_vthread){.store = store,
                              .stack = (sb_stack)(made->mapping + (i + 1) * stride(store)),
                              .next = i + 1 < BATCH ? block + 1 : NULL};
        sb_stack_register(sb_stack_top(block->stack) - store->stack_size, store->stack_size);
        store->prepare(block);
    }
    made->next = store->slabs;
    while (!atomic_compare_exchange_weak(&store->slabs, &made->next, made)) {
    }
    *batch = made->blocks;
    return 0;
}

/* Any shelf would be correct, so it does no harm if the thread moves, or the call fails. */
static unsigned nearest_shelf(void) {
    return (unsigned)sched_getcpu() / CPUS_PER_SHELF % SHELVES;
}

static sb_vthread *take_from(shelf *from, unsigned warmth) {
    if (!atomic_load_explicit(&from->batches[warmth], memory_order_relaxed))
        return NULL;
    pthread_mutex_lock(&from->mutex);
    sb_vthread *batch = from->batches[warmth];
    if (batch)
        from->batches[warmth] = batch->next_batch;
    pthread_mutex_unlock(&from->mutex);
    return batch;
}

static int take_batch(sb_store *store, sb_vthread **batch) {
    unsigned first = nearest_shelf();
    for (unsigned warmth = WARM; warmth <= COLD; warmth++)
        for (unsigned i = 0; i < SHELVES; i++)
            if ((*batch = take_from(&store->shelves[(first + i) % SHELVES], warmth))) {
                store->warm_count -= warmth == WARM;
                return 0;
            }
    return new_batch(store, batch);
}

static void cool_block(const sb_store *store, sb_vthread *block) {
    char *top = sb_stack_top(block->stack);
    if (block->stack & SB_STACK_TOUCHED)
        madvise(top - store->stack_size, store->stack_size, MADV_DONTNEED);
    block->stack = (sb_stack)top;
}

static void cool_list(const sb_store *store, sb_vthread *first) {
    for (sb_vthread *block = first; block; block = block->next)
        cool_block(store, block);
}

static void shelve(shelf *to, sb_vthread *batch, unsigned warmth) {
    pthread_mutex_lock(&to->mutex);
    batch->next_batch = to->batches[warmth];
    to->batches[warmth] = batch;
    pthread_mutex_unlock(&to->mutex);
}

static void give_batch(sb_store *store, sb_vthread *batch) {
    bool stays_warm = store->warm_count < MAX_WARM_BATCHES &&
                      (store->warm_count + 1) * store->stack_size <= MAX_WARM_BYTES / BATCH;
    if (!stays_warm)
        cool_list(store, batch);
    store->warm_count += stays_warm;
    shelve(&store->shelves[nearest_shelf()], batch, stays_warm ? WARM : COLD);
}

/* The count bounds the work, as other threads may be shelving batches all the while. */
static void cool_all(sb_store *store) {
    for (shelf *each = store->shelves; each < store->shelves + SHELVES; each++) {
        pthread_mutex_lock(&each->shared_mutex);
        cool_list(store, each->shared.first);
        cool_list(store, each->shared.full);
        pthread_mutex_unlock(&each->shared_mutex);
        sb_vthread *batch;
        for (unsigned left = store->warm_count; left && (batch = take_from(each, WARM)); left--) {
            store->warm_count--;
            cool_list(store, batch);
            shelve(each, batch, COLD);
        }
    }
}

void sb_store_leave(sb_store *store) {
    store->schedulers--;
    cool_all(store);
}

static int take_cached(sb_store *store, sb_cache *cache, sb_vthread **block) {
    if (SB_UNLIKELY(!cache->first)) {
        int error = cache->full ? 0 : take_batch(store, &cache->full);
        if (error)
            return error;
        *cache = (sb_cache){.first = cache->full, .count = BATCH};
    }
    SB_CHECK(cache->count > 0 && cache->count <= BATCH, "a cache's count matches its list");
    *block = cache->first;
    cache->first = (*block)->next;
    cache->count--;
    return 0;
}

static void give_cached(sb_store *store, sb_cache *cache, sb_vthread *block) {
    if (SB_UNLIKELY(cache->count == BATCH)) {
        if (cache->full)
            give_batch(store, cache->full);
        *cache = (sb_cache){.full = cache->first};
    }
    block->next = cache->first;
    cache->first = block;
    cache->count++;
}

int sb_store_take(sb_store *store, sb_cache *cache, sb_vthread **block) {
    if (cache)
        return take_cached(store, cache, block);
    shelf *near = &store->shelves[nearest_shelf()];
    pthread_mutex_lock(&near->shared_mutex);
    int error = take_cached(store, &near->shared, block);
    pthread_mutex_unlock(&near->shared_mutex);
    return error;
}

void sb_store_give(sb_store *store, sb_cache *cache, sb_vthread *block) {
    SB_CHECK(block->store == store, "a block returns to the store that made it");
    if (cache) {
        give_cached(store, cache, block);
        return;
    }
    if (sb_store_is_orphan(store))
        return;
    shelf *near = &store->shelves[nearest_shelf()];
    pthread_mutex_lock(&near->shared_mutex);
    if (!store->schedulers) /* it has been joined after its scheduler's end */
        cool_block(store, block);
    give_cached(store, &near->shared, block);
    pthread_mutex_unlock(&near->shared_mutex);
}

void sb_store_drain(sb_store *store, sb_cache *cache) {
    if (cache->full)
        give_batch(store, cache->full);
    for (sb_vthread *block = cache->first, *next; block; block = next) {
        next = block->next;
        sb_store_give(store, NULL, block);
    }
    *cache = (sb_cache){0};
    cool_all(store);
}
