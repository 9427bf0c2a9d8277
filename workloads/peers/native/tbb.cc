// The fork/join workloads on oneTBB. The arena has no slot for the caller, which only waits.
#include "workloads/forkjoin/board.h"
#include "workloads/forkjoin/uts_tree.h"
#include "workloads/measure/work.h"
#include "workloads/peers/module.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/task_scheduler_observer.h>
#include <oneapi/tbb/version.h>

#include <atomic>
#include <chrono>
#include <future>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

namespace {

int64_t fib(int64_t n) {
    if (n < 2)
        return n;
    int64_t larger = 0, smaller = 0;
    tbb::parallel_invoke([&] { larger = fib(n - 1); }, [&] { smaller = fib(n - 2); });
    return smaller + larger;
}

// One task a child. parallel_invoke keeps its tasks on the stack, where a task_group allocates.
template <typename Child> int64_t sum_children(int first, int count, const Child &child) {
    if (count < 2)
        return count ? child(first) : 0;
    int half = count / 2;
    int64_t left = 0, right = 0;
    tbb::parallel_invoke([&] { right = sum_children(first + half, count - half, child); },
                         [&] { left = sum_children(first, half, child); });
    return left + right;
}

int64_t skynet(int64_t first, int64_t leaves) {
    if (leaves == 1)
        return first;
    int64_t share = leaves / 10;
    return sum_children(0, 10, [=](int i) { return skynet(first + i * share, share); });
}

int64_t queens(const sb_board &position) {
    if (position.rows == position.side)
        return 1;
    int safe[SB_BOARD_MAX_SIDE], found = 0;
    for (int column = 0; column < position.side; column++)
        if (sb_board_is_safe(&position, column))
            safe[found++] = column;
    return sum_children(0, found, [&](int i) {
        sb_board next;
        sb_board_add_queen(&next, &position, safe[i]);
        return queens(next);
    });
}

int64_t count_nodes(const sb_uts_tree *tree, const sb_uts_node &node) {
    int children = static_cast<int>(sb_uts_child_count(tree, &node));
    return 1 + sum_children(0, children,
                            [&](int i) { return count_nodes(tree, sb_uts_child(&node, i)); });
}

int64_t solve_uts(const sb_peer_job *job) {
    const auto *tree = static_cast<const sb_uts_tree *>(job->data);
    return count_nodes(tree, sb_uts_root(tree));
}

int64_t solve_fib(const sb_peer_job *job) {
    return fib(job->size);
}

int64_t solve_skynet(const sb_peer_job *job) {
    return skynet(0, job->size);
}

int64_t solve_nqueens(const sb_peer_job *job) {
    return queens({{}, 0, static_cast<int>(job->size)});
}

int64_t term(int64_t input, const sb_peer_job *job) {
    return static_cast<int64_t>(sb_work(input, job->work_steps) >> 40);
}

int64_t solve_flat(const sb_peer_job *job) {
    std::vector<int64_t> terms(job->size);
    tbb::task_group group;
    for (int64_t i = 0; i < job->size; i++)
        group.run([slot = &terms[i], i, job] { *slot = term(i, job); });
    group.wait();
    return std::accumulate(terms.begin(), terms.end(), int64_t{0});
}

int64_t solve_chain(const sb_peer_job *job) {
    int64_t sum = 0;
    for (int64_t i = 0; i < job->size; i++)
        sum += sum_children(0, 2, [=](int forked) { return term(2 * i + 1 - forked, job); });
    return sum;
}

class Placer : tbb::task_scheduler_observer {
  public:
    Placer(tbb::task_arena &arena, sb_trial *owner) : task_scheduler_observer(arena), trial(owner) {
        observe(true);
    }

    std::atomic<unsigned> placed{0};

  private:
    // A worker leaves the arena whenever it finds no work, and enters again.
    void on_scheduler_entry(bool) override {
        thread_local bool in_place = false;
        if (in_place)
            return;
        in_place = true;
        trial->place_thread(trial, next_index++);
        placed++;
    }

    sb_trial *trial;
    std::atomic<unsigned> next_index{0};
};

tbb::task_arena *arena;

const char *version() {
    static const std::string text = std::string("oneTBB ") + TBB_runtime_version();
    return text.c_str();
}

// Workers start on demand, which must not happen inside a window: occupy them all at once.
bool start(sb_trial *trial, unsigned threads) {
    using control = tbb::global_control;
    using clock = std::chrono::steady_clock;
    // The limit counts the caller. oneTBB stops stealing on a stack that is half full.
    static control limit(control::max_allowed_parallelism, threads + 1);
    static control stack(control::thread_stack_size, size_t{64} << 20);
    arena = new tbb::task_arena(static_cast<int>(threads), 0);
    static Placer workers(*arena, trial);
    auto await_all = [threads, deadline = clock::now() + std::chrono::seconds(8)] {
        while (workers.placed < threads && clock::now() < deadline)
            std::this_thread::sleep_for(std::chrono::microseconds(100));
    };
    for (unsigned i = 0; i < threads; i++)
        arena->enqueue(await_all);
    await_all();
    return workers.placed == threads;
}

int64_t invoke(const sb_peer_kernel *kernel, const sb_peer_job *job) {
    auto answer = std::make_shared<std::promise<int64_t>>();
    std::future<int64_t> pending = answer->get_future();
    arena->enqueue([=] { answer->set_value(kernel->solve(job)); });
    return pending.get();
}

const sb_peer_kernel kernels[] = {{"fib", solve_fib},         {"skynet", solve_skynet},
                                  {"nqueens", solve_nqueens}, {"flat", solve_flat},
                                  {"chain", solve_chain},     {"uts", solve_uts},
                                  {nullptr, nullptr}};

// `regions` uses the implicit arena, as a program does that only calls parallel_for.
size_t region_threads;

void start_regions(unsigned threads) {
    static tbb::global_control limit(tbb::global_control::max_allowed_parallelism, threads);
    region_threads = threads;
}

void run_loop(const sb_peer_loop *loop) {
    using range = tbb::blocked_range<size_t>;
    auto body = [loop](const range &part) { loop->body(loop->context, part.begin(), part.end()); };
    size_t grain = loop->count / (region_threads * SB_DYNAMIC_PIECES) + 1;
    if (loop->schedule == SB_SCHEDULE_STATIC)
        tbb::parallel_for(range(0, loop->count), body, tbb::static_partitioner());
    else if (loop->schedule == SB_SCHEDULE_DYNAMIC)
        tbb::parallel_for(range(0, loop->count, grain), body, tbb::simple_partitioner());
    else
        tbb::parallel_for(range(0, loop->count), body);
}

void quicksort(sb_peer_partition *partition, uint32_t *keys, size_t count) {
    if (size_t lower = partition(keys, count))
        tbb::parallel_invoke([=] { quicksort(partition, keys + lower, count - lower); },
                             [=] { quicksort(partition, keys, lower); });
}

} // namespace

const sb_peer_library sb_peer_module = {
    version, start, invoke, kernels, {start_regions, run_loop, quicksort}};
