#include "workloads/forkjoin/piece.h"

enum { PIECE_NS = 1000 };

int sb_piece_run(sb_worker *worker, sb_task *task) {
    (void)worker;
    sb_piece *self = (sb_piece *)task;
    self->value = sb_piece_result(self->value, self->steps);
    return 0;
}

void sb_piece_run_shared(sb_shared_queue *queue, sb_shared_task *task) {
    (void)queue;
    sb_piece *self = (sb_piece *)task;
    self->value = sb_piece_result(self->value, self->steps);
}

int64_t sb_piece_sum(int64_t count, uint64_t steps) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += sb_piece_result(i, steps);
    return sum;
}

sb_problem sb_piece_problem(const sb_trial *trial, const sb_kernels *kernels, int pieces_per_task) {
    int64_t tasks = sb_trial_integer(trial, "tasks");
    uint64_t steps = sb_work_steps(trial, PIECE_NS);
    return (sb_problem){.kernels = kernels,
                        .size = tasks,
                        .work_steps = steps,
                        .expected = sb_piece_sum(tasks * pieces_per_task, steps),
                        .ops = (uint64_t)tasks};
}
