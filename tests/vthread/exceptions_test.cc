// C++ exceptions: they follow a virtual thread, and end the program if they leave a task.
#include <stealbench/parallel.h>
#include <stealbench/typed.h>
#include <stealbench/vthread.h>

#include <cstdio>
#include <exception>
#include <sys/wait.h>
#include <unistd.h>

namespace {

enum { TERMINATED = 42 };

void nap() {
    sb_sleep_until(sb_after(1000000));
}

struct naps_while_unwinding {
    bool &is_right;
    ~naps_while_unwinding() {
        nap();
        is_right = is_right && std::uncaught_exceptions() == 1;
    }
};

void *rethrow_after_a_nap(void *own) {
    bool is_right = !std::current_exception() && std::uncaught_exceptions() == 0;
    try {
        try {
            // NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): its destructor is the use
            naps_while_unwinding guard{is_right};
            throw reinterpret_cast<intptr_t>(own);
        } catch (...) {
            nap();
            throw;
        }
    } catch (intptr_t caught) {
        return is_right ? reinterpret_cast<void *>(caught) : nullptr;
    }
}

bool each_thread_keeps_its_exception() {
    sb_vthread *threads[50];
    for (sb_vthread *&thread : threads)
        sb_vthread_spawn(nullptr, &thread, rethrow_after_a_nap, static_cast<void *>(&thread));
    bool is_right = true;
    for (sb_vthread *&thread : threads) {
        void *caught = nullptr;
        is_right &= sb_vthread_join(thread, &caught) == 0 && caught == &thread;
    }
    return is_right;
}

int throwing_task(sb_worker *, sb_task *) {
    throw 1;
}

// NOLINTNEXTLINE(bugprone-exception-escape): that the join then terminates is what is tested
SB_TYPED_TASK(throwing_typed, int, int);

int throwing_typed(sb_worker *, sb_slot *, int number) {
    if (number)
        throw 1;
    return 0;
}

int way;

// The handler here would go on with forked tasks left on a dead part of the stack.
int catch_from_below(sb_worker *worker, sb_task *) {
    sb_task child, *children[] = {&child};
    sb_task_init(&child, throwing_task);
    sb_slot *slot = sb_free_slot(worker);
    try {
        if (way == 0)
            sb_parallel_for(
                sb_worker_pool(worker), 0, 8, 1, [](void *, size_t, size_t) -> int { throw 1; },
                nullptr);
        else if (way == 1 && sb_fork(worker, &child) == 0)
            sb_join(worker, &child);
        else if (way == 2)
            sb_invoke_all(worker, children, 1);
        else
            throwing_typed_join(worker, &slot, throwing_typed_fork(worker, &slot, 1));
    } catch (int) {
        _exit(1);
    }
    return 0;
}

bool terminates() {
    pid_t child = fork();
    if (child == 0) {
        std::set_terminate([] { _exit(TERMINATED); });
        sb_pool_options options{};
        options.parallelism = 1;
        sb_pool *pool;
        sb_task task;
        sb_task_init(&task, catch_from_below);
        _exit(sb_pool_create(&pool, &options) == 0 && sb_pool_invoke(pool, &task) == 0);
    }
    int status;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == TERMINATED;
}

} // namespace

int main() {
    for (way = 0; way < 4; way++)
        if (!terminates()) {
            std::fprintf(stderr, "an exception got out of a task in way %d\n", way);
            return 1;
        }
    return each_thread_keeps_its_exception() ? 0 : 2;
}
