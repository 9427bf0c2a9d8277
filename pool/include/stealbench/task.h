/*
 * Tasks: fork and join. A task lives in the caller's memory, usually as the first member of a
 * struct that holds its arguments, and must stay there until its join has returned.
 *
 * A task that was forked or submitted ends exactly once: it runs, or it ends with an error in
 * place of running (-ECANCELED, or whatever made the fork or submit fail). Its join returns either.
 */
#ifndef STEALBENCH_TASK_H
#define STEALBENCH_TASK_H

#include <stealbench/base.h>

typedef struct sb_worker sb_worker;
typedef struct sb_task sb_task;
typedef struct sb_job sb_job;

/* `worker` is the one that runs the task; pass it on to fork and join. The result, by convention
 * 0 or -errno, reaches the joiner. */
typedef int sb_task_fn(sb_worker *worker, sb_task *task);

/* The fields of every struct in this header are private. */
struct sb_task {
    sb_task_fn *run;
    uint64_t state;
    uint64_t thief;
    int64_t position;
};

/* A job is a task that nobody joins. Exactly one of its two callbacks is called, and from then on
 * the pool does not touch it, so the callback may free it. Fork or submit its `task`. */
typedef void sb_job_fn(sb_worker *worker, sb_job *job);
typedef void sb_job_discard_fn(sb_job *job, int error);

struct sb_job {
    sb_task task;
    sb_job_fn *run;
    sb_job_discard_fn *discard;
};

/* `discard` may be NULL. */
SB_API void sb_job_init(sb_job *job, sb_job_fn *run, sb_job_discard_fn *discard);

/* Asks that the task not start; its join then returns -ECANCELED. A task that has started can poll
 * sb_task_cancelled. It must be joined either way. False if it had already ended. */
SB_API bool sb_task_cancel(sb_task *task);
SB_API bool sb_task_cancelled(const sb_task *task);
SB_API bool sb_task_done(const sb_task *task);

/* A join with a deadline. It runs the task if that is still in the worker's own deque, however long
 * that takes. After -ETIMEDOUT, unless sb_task_done, the task is alive and needs another join. */
SB_API int sb_join_until(sb_worker *worker, sb_task *task, int64_t deadline);

/* A join for any thread, inside a pool or not. One thread at a time may wait for a task; a second
 * gets -EBUSY where that can be seen. Use a future for several. In the child of a fork,
 * -ESHUTDOWN for a task that the parent has submitted and that had not ended. */
SB_API int sb_task_wait(sb_task *task, int64_t deadline);

/* Runs all the tasks, and returns the first result that is not 0 once all have ended. */
SB_API int sb_invoke_all(sb_worker *worker, sb_task *const *tasks, size_t count);

/* Private, up to sb_task_init: the part of a worker that the inline paths use. */
typedef struct {
    __attribute__((aligned(2 * SB_CACHE_LINE))) int64_t word; /* the oldest position, and a mode */
    __attribute__((aligned(2 * SB_CACHE_LINE))) int64_t seen; /* the rest is the owner's */
    int32_t quiet_pops;
    bool may_bias;
} sb_base;

typedef struct sb_deque {
    int64_t top;   /* the next free position */
    int64_t limit; /* a push that takes `top` this far goes on in sb_fork_slow_ */
    sb_task **slots;
    int64_t mask;
    struct sb_ring *ring;
    sb_base base;
} sb_deque;

#define SB_TASK_DONE_(result) ((uint64_t)(uint32_t)(result) << 32 | 1)

/*
 * The owner stores its top and then loads a word that others write. Only the compiler is kept from
 * swapping the two: whoever needs the CPU's half of that fence supplies it with membarrier. The
 * release pairs with the load in sb_deque_top: a thief that sees the top sees the task.
 *
 * On x86-64 both forms give the same instructions, but gcc holds the address of each atomic in a
 * register of its own, which a recursive caller then has to spill.
 */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SB_RELEASE_(field, value)                                                                  \
    (__atomic_signal_fence(__ATOMIC_RELEASE), *(volatile int64_t *)&(field) = (value))
#define SB_RELAXED_(field) (*(volatile int64_t *)&(field))
#else
#define SB_RELEASE_(field, value) __atomic_store_n(&(field), value, __ATOMIC_RELEASE)
#define SB_RELAXED_(field) __atomic_load_n(&(field), __ATOMIC_RELAXED)
#endif

SB_API int sb_fork_slow_(sb_worker *worker);
SB_API int sb_invoke_slow_(sb_worker *worker, sb_task *task);
SB_API bool sb_deque_claim_slow_(sb_deque *deque);

static inline void sb_set_top_(int64_t *top, int64_t value) {
    SB_RELEASE_(*top, value);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline int64_t sb_deque_push_(sb_deque *deque, sb_task *task) {
    int64_t top = deque->top;
    __atomic_store_n(&task->position, top, __ATOMIC_RELAXED);
    __atomic_store_n(&deque->slots[top & deque->mask], task, __ATOMIC_RELAXED);
    sb_set_top_(&deque->top, top + 1);
    return top + 1;
}

/* Once a thief has come by, a mode bit fails the comparison. */
static inline bool sb_deque_claim_newest_(sb_deque *deque, int64_t newest) {
    sb_set_top_(&deque->top, newest);
    return __builtin_expect(SB_RELAXED_(deque->base.word) < newest, 1) ||
           sb_deque_claim_slow_(deque);
}

/* Call it again before a task that has ended is used again. */
static inline void sb_task_init(sb_task *task, sb_task_fn *run) {
    task->run = run;
    task->state = 0;
    task->thief = 0;
}

/* Offers the task to other workers. Fails with -ENOMEM, or -ECANCELED after sb_pool_shutdown_now;
 * the join returns that error too, so it need not be checked here. */
static inline int sb_fork(sb_worker *worker, sb_task *task) {
    sb_deque *deque = (sb_deque *)(void *)worker;
    int64_t top = sb_deque_push_(deque, task);
    if (__builtin_expect(top < SB_RELAXED_(deque->limit), 1))
        return 0;
    return sb_fork_slow_(worker);
}

/* Takes back the worker's newest fork unless a thief has it. The task is then as if never forked,
 * and the caller can do its work with a direct call. */
static inline bool sb_try_unfork(sb_worker *worker, sb_task *task) {
    sb_deque *deque = (sb_deque *)(void *)worker;
    /* Not top - 1, which would chain every fork and join to the one before through memory. */
    int64_t newest = SB_RELAXED_(task->position);
    return __builtin_expect(deque->top - newest == 1 && deque->slots[newest & deque->mask] == task,
                            1) &&
           sb_deque_claim_newest_(deque, newest);
}

/* Runs a task that was not forked, here and now. */
static inline int sb_invoke(sb_worker *worker, sb_task *task) SB_NOEXCEPT_ {
    if (__builtin_expect(__atomic_load_n(&task->state, __ATOMIC_RELAXED) != 0, 0))
        return sb_invoke_slow_(worker, task);
    int result = task->run(worker, task);
    /* Release pairs with the acquire in sb_task_done. */
    __atomic_store_n(&task->state, SB_TASK_DONE_(result), __ATOMIC_RELEASE);
    return result;
}

/* Returns the task's result once it has ended. Any order works; newest first is the fast one. */
static inline int sb_join(sb_worker *worker, sb_task *task) {
    return sb_try_unfork(worker, task) ? sb_invoke(worker, task)
                                       : sb_join_until(worker, task, SB_FOREVER);
}

#endif
