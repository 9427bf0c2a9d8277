/*
 * Which workers may have tasks. A search visits only those, so its cost follows the number of busy
 * workers and not the size of the pool.
 *
 * A worker is marked before it can fork. It is unmarked only while its deques are empty and FENCED
 * (control.c). All accesses are sequentially consistent, so a thread that has changed the control
 * word and then misses a mark can rely on that worker's next fork to see the change.
 *
 * The first few workers count as busy for ever, which spares a small pool all writes here.
 */
#ifndef SB_POOL_BUSY_H
#define SB_POOL_BUSY_H

#include "pool/internal.h"

enum { SB_ALWAYS_BUSY = 8, SB_MARKS_PER_WORD = 64 };

static inline void sb_worker_mark(sb_worker *worker, bool is_busy) {
    _Atomic uint64_t *word = &worker->pool->busy[worker->index / SB_MARKS_PER_WORD];
    uint64_t bit = UINT64_C(1) << worker->index % SB_MARKS_PER_WORD;
    if (worker->index >= SB_ALWAYS_BUSY && is_busy)
        atomic_fetch_or(word, bit);
    else if (worker->index >= SB_ALWAYS_BUSY)
        atomic_fetch_and(word, ~bit);
}

/* The lowest index of a busy worker from `from` up to `end`, or `end`, which is at most the count
 * of workers. */
static inline unsigned sb_pool_next_busy(const sb_pool *pool, unsigned from, unsigned end) {
    while (from >= SB_ALWAYS_BUSY && from < end) {
        uint64_t rest =
            atomic_load(&pool->busy[from / SB_MARKS_PER_WORD]) >> from % SB_MARKS_PER_WORD;
        if (rest) {
            from += (unsigned)__builtin_ctzll(rest);
            break;
        }
        from += SB_MARKS_PER_WORD - from % SB_MARKS_PER_WORD;
    }
    return from < end ? from : end;
}

#define SB_FOR_EACH_BUSY(index, pool, from, end)                                                   \
    for (unsigned(index) = sb_pool_next_busy(pool, from, end); (index) < (end);                    \
         (index) = sb_pool_next_busy(pool, (index) + 1, end))

#endif
