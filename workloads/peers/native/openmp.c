/* The fork/join workloads as OpenMP tasks. The caller is thread 0 of the team, not an extra one. */
#include "workloads/forkjoin/board.h"
#include "workloads/measure/work.h"
#include "workloads/peers/module.h"

#include <omp.h>

static int64_t fib(int64_t n) {
    if (n < 2)
        return n;
    int64_t larger = 0;
#pragma omp task shared(larger)
    larger = fib(n - 1);
    int64_t smaller = fib(n - 2);
#pragma omp taskwait
    return smaller + larger;
}

static int64_t total(const int64_t *terms, int count) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += terms[i];
    return sum;
}

static int64_t skynet(int64_t first, int64_t leaves) {
    if (leaves == 1)
        return first;
    int64_t sums[10] = {0}, share = leaves / 10;
    for (int i = 0; i < 10; i++) {
#pragma omp task shared(sums)
        sums[i] = skynet(first + i * share, share);
    }
#pragma omp taskwait
    return total(sums, 10);
}

static int64_t queens(const sb_board *position) {
    if (position->rows == position->side)
        return 1;
    int64_t solutions[SB_BOARD_MAX_SIDE];
    int children = 0;
    for (int column = 0; column < position->side; column++)
        if (sb_board_is_safe(position, column)) {
            int64_t *slot = &solutions[children++];
            sb_board next;
            sb_board_add_queen(&next, position, column);
#pragma omp task
            *slot = queens(&next);
        }
#pragma omp taskwait
    return total(solutions, children);
}

static int64_t solve_fib(const sb_peer_job *job) {
    return fib(job->size);
}

static int64_t solve_skynet(const sb_peer_job *job) {
    return skynet(0, job->size);
}

static int64_t solve_nqueens(const sb_peer_job *job) {
    return queens(&(sb_board){.side = (int)job->size});
}

static int64_t term(int64_t input, const sb_peer_job *job) {
    return (int64_t)(sb_work((uint64_t)input, job->work_steps) >> 40);
}

static int64_t solve_flat(const sb_peer_job *job) {
    int64_t sum = 0;
#pragma omp taskgroup task_reduction(+ : sum)
    for (int64_t i = 0; i < job->size; i++) {
#pragma omp task in_reduction(+ : sum)
        sum += term(i, job);
    }
    return sum;
}

static int64_t solve_chain(const sb_peer_job *job) {
    int64_t sum = 0;
    for (int64_t i = 0; i < job->size; i++) {
        int64_t forked = 0;
#pragma omp task shared(forked)
        forked = term(2 * i, job);
        sum += term(2 * i + 1, job);
#pragma omp taskwait
        sum += forked;
    }
    return sum;
}

static const char *version(void) {
#ifdef __clang__
    return "OpenMP of clang " __clang_version__;
#else
    return "OpenMP of GCC " __VERSION__;
#endif
}

static bool start(sb_trial *trial, unsigned threads) {
    unsigned placed = 0;
    omp_set_dynamic(0);
    omp_set_num_threads((int)threads);
#pragma omp parallel reduction(+ : placed)
    {
        trial->place_thread(trial, (unsigned)omp_get_thread_num());
        placed++;
    }
    return placed == threads;
}

static int64_t invoke(const sb_peer_kernel *kernel, const sb_peer_job *job) {
    int64_t answer = -1;
#pragma omp parallel
#pragma omp single nowait
    answer = kernel->solve(job);
    return answer;
}

static const sb_peer_kernel kernels[] = {{"fib", solve_fib},         {"skynet", solve_skynet},
                                         {"nqueens", solve_nqueens}, {"flat", solve_flat},
                                         {"chain", solve_chain},     {NULL, NULL}};

static void start_regions(unsigned threads) {
    omp_set_dynamic(0);
    omp_set_num_threads((int)threads);
}

/* One piece a thread is what a plain `parallel for` does. */
static void run_loop(const sb_peer_loop *loop) {
    size_t count = loop->count, pieces = (size_t)omp_get_max_threads();
    if (loop->schedule == SB_SCHEDULE_DYNAMIC) {
        pieces *= SB_DYNAMIC_PIECES;
#pragma omp parallel for schedule(dynamic)
        for (size_t i = 0; i < pieces; i++)
            loop->body(loop->context, count * i / pieces, count * (i + 1) / pieces);
        return;
    }
#pragma omp parallel for schedule(static)
    for (size_t i = 0; i < pieces; i++)
        loop->body(loop->context, count * i / pieces, count * (i + 1) / pieces);
}

/* The end of the region waits for every task, which is faster than a taskwait at each level. */
static void sort_part(sb_peer_partition *partition, uint32_t *keys, size_t count) {
    for (size_t lower; (lower = partition(keys, count)) != 0; count = lower) {
#pragma omp task
        sort_part(partition, keys + lower, count - lower);
    }
}

static void quicksort(sb_peer_partition *partition, uint32_t *keys, size_t count) {
#pragma omp parallel
#pragma omp single nowait
    sort_part(partition, keys, count);
}

const sb_peer_library sb_peer_module = {
    version, start, invoke, kernels, {start_regions, run_loop, quicksort}};
