/* Numbered pieces of a microsecond's work, which `flat` and `chain` fork in different patterns. */
#ifndef SB_WORKLOADS_PIECE_H
#define SB_WORKLOADS_PIECE_H

#include "workloads/forkjoin/shared_queue.h"
#include "workloads/measure/work.h"

typedef struct {
    union {
        sb_task task;
        sb_shared_task shared_task;
    };
    uint64_t steps;
    int64_t value; /* its number going in, its result coming out */
} sb_piece;

/* Only the top bits, so that a sum fits the signed integers of every language. */
static inline int64_t sb_piece_result(int64_t number, uint64_t steps) {
    return (int64_t)(sb_work((uint64_t)number, steps) >> 40);
}

typedef struct {
    int64_t number;
    uint64_t steps;
} sb_piece_input;

SB_TYPED_TASK(sb_typed_piece, int64_t, sb_piece_input);

static inline int64_t sb_typed_piece(sb_worker *worker, sb_slot *slot, sb_piece_input order) {
    (void)worker, (void)slot;
    return sb_piece_result(order.number, order.steps);
}

int sb_piece_run(sb_worker *worker, sb_task *task);
void sb_piece_run_shared(sb_shared_queue *queue, sb_shared_task *task);

static inline void sb_piece_fork(sb_worker *worker, sb_piece *piece, int64_t number,
                                 uint64_t steps) {
    sb_task_init(&piece->task, sb_piece_run);
    piece->value = number;
    piece->steps = steps;
    sb_fork(worker, &piece->task);
}

static inline void sb_piece_fork_shared(sb_shared_queue *queue, sb_piece *piece, int64_t number,
                                        uint64_t steps) {
    piece->value = number;
    piece->steps = steps;
    sb_shared_fork(queue, &piece->shared_task, sb_piece_run_shared);
}

/* The problem of adding up the results of `pieces_per_task` times the key `tasks` pieces. */
sb_problem sb_piece_problem(const sb_trial *trial, const sb_kernels *kernels, int pieces_per_task);

/* The `overhead_ns` of a workload with that problem. */
int64_t sb_piece_overhead_ns(const sb_trial *trial, int pieces_per_task);

/* The sum of the results of pieces 0 to count - 1. */
int64_t sb_piece_sum(int64_t count, uint64_t steps);

#endif
