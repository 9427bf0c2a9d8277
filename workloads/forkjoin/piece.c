#include "workloads/forkjoin/piece.h"

enum { PIECE_NS = 1000, LANES = 8, ROUGH_NS_TO_CHECK = PIECE_NS / 3 };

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

/* The same sum, several times sooner: one piece's steps wait for each other, but those of several
 * pieces overlap in the CPU. */
static int64_t expected_sum(int64_t count, uint64_t steps) {
    int64_t sum = 0, first = 0;
    for (; first + LANES <= count; first += LANES) {
        uint64_t values[LANES];
        for (int lane = 0; lane < LANES; lane++)
            values[lane] = (uint64_t)(first + lane);
        for (uint64_t step = 0; step < steps; step++)
#pragma GCC unroll 8
            for (int lane = 0; lane < LANES; lane++) {
                values[lane] = sb_work(values[lane], 1);
                __asm__("" : "+r"(values[lane])); /* vectors multiply 64 bits more slowly */
            }
        for (int lane = 0; lane < LANES; lane++)
            sum += sb_piece_result((int64_t)values[lane], 0);
    }
    for (; first < count; first++)
        sum += sb_piece_result(first, steps);
    return sum;
}

int64_t sb_piece_overhead_ns(const sb_trial *trial, int pieces_per_task) {
    return sb_peer_overhead_ns(trial) +
           sb_trial_integer(trial, "tasks") * pieces_per_task * ROUGH_NS_TO_CHECK;
}

sb_problem sb_piece_problem(const sb_trial *trial, const sb_kernels *kernels, int pieces_per_task) {
    int64_t tasks = sb_trial_integer(trial, "tasks");
    uint64_t steps = sb_work_steps(trial, PIECE_NS);
    return (sb_problem){.kernels = kernels,
                        .size = tasks,
                        .work_steps = steps,
                        .expected = expected_sum(tasks * pieces_per_task, steps),
                        .ops = (uint64_t)tasks};
}
