#include "pool/internal.h"

#include <stealbench/parallel.h>

#include <errno.h>
#include <string.h>

typedef struct {
    size_t threshold;
    size_t finest;     /* the threshold of a worker that has nothing left to offer to thieves */
    sb_range_fn *body; /* or else the rest, for a reduction */
    sb_fold_fn *fold;
    sb_combine_fn *combine;
    const void *identity;
    size_t size;
    void *context;
    atomic_int error;
} loop_plan;

typedef struct {
    sb_task task;
    loop_plan *loop;
    size_t begin, end;
    void *accumulator;
} piece;

static void fail(loop_plan *loop, int error) {
    int none = 0; /* relaxed: the joins order it before the caller's read */
    if (error)
        atomic_compare_exchange_strong_explicit(&loop->error, &none, error, memory_order_relaxed,
                                                memory_order_relaxed);
}

static bool has_failed(loop_plan *loop) {
    return atomic_load_explicit(&loop->error, memory_order_relaxed) != 0;
}

static int run_piece(sb_worker *worker, sb_task *task);

static void solve(sb_worker *worker, loop_plan *loop, size_t begin, size_t end, void *accumulator) {
    /* A piece goes in steps, so that the rest can be shared once thieves have taken all else. */
    for (; end - begin <= loop->threshold && end - begin > loop->finest &&
           sb_deque_size(&worker->deque) > 0 && !has_failed(loop);
         begin += loop->finest)
        fail(loop, loop->body(loop->context, begin, begin + loop->finest));
    if (has_failed(loop))
        return;
    if (end - begin <= loop->finest) {
        if (loop->body) {
            fail(loop, loop->body(loop->context, begin, end));
        } else {
            memcpy(accumulator, loop->identity, loop->size);
            fail(loop, loop->fold(loop->context, begin, end, accumulator));
        }
        return;
    }
    max_align_t right_accumulator[loop->size / sizeof(max_align_t) + 1];
    piece right = {.loop = loop,
                   .begin = begin + (end - begin) / 2,
                   .end = end,
                   .accumulator = right_accumulator};
    sb_task_init(&right.task, run_piece);
    sb_worker_fork(worker, &right.task);
    solve(worker, loop, begin, right.begin, accumulator);
    fail(loop, sb_join(worker, &right.task));
    if (loop->combine && !has_failed(loop))
        loop->combine(loop->context, accumulator, right_accumulator);
}

static int run_piece(sb_worker *worker, sb_task *task) {
    piece *self = (piece *)task;
    solve(worker, self->loop, self->begin, self->end, self->accumulator);
    return 0;
}

static int run_loop(sb_pool *pool, loop_plan *loop, size_t begin, size_t end, void *result) {
    if (end <= begin)
        return end == begin ? 0 : -EINVAL;
    int error = pool ? 0 : sb_pool_common(&pool);
    if (error)
        return error;
    size_t workers = pool->options.parallelism + (pool->reserved != NULL);
    /* The pieces of a reduction must not depend on timing. */
    bool adapts = !loop->threshold && loop->body && workers > 1;
    if (!loop->threshold)
        loop->threshold = (end - begin - 1) / (SB_PIECES_PER_WORKER * workers) + 1;
    loop->finest = adapts ? (loop->threshold - 1) / SB_STEPS_PER_PIECE + 1 : loop->threshold;
    max_align_t total[loop->size / sizeof(max_align_t) + 1];
    piece whole = {.loop = loop, .begin = begin, .end = end, .accumulator = total};
    sb_task_init(&whole.task, run_piece);
    if (!sb_pool_run_in_caller(pool, &whole.task))
        fail(loop, sb_pool_invoke(pool, &whole.task));
    if (result && !has_failed(loop))
        memcpy(result, total, loop->size);
    return loop->error;
}

int sb_parallel_for(sb_pool *pool, size_t begin, size_t end, size_t threshold, sb_range_fn *body,
                    void *context) {
    loop_plan loop = {.threshold = threshold, .body = body, .context = context};
    return body ? run_loop(pool, &loop, begin, end, NULL) : -EINVAL;
}

int sb_parallel_reduce(sb_pool *pool, size_t begin, size_t end, size_t threshold, sb_fold_fn *fold,
                       sb_combine_fn *combine, void *context, void *result, size_t size) {
    if (!fold || !combine || !result || size > SB_REDUCE_MAX_SIZE)
        return -EINVAL;
    loop_plan loop = {.threshold = threshold,
                      .fold = fold,
                      .combine = combine,
                      .identity = result,
                      .size = size,
                      .context = context};
    return run_loop(pool, &loop, begin, end, result);
}
