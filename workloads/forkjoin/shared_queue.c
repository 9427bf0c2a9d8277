/*
 * One doubly linked queue under one mutex, which protects every field of the queue and of its
 * tasks.
 *
 * Idle workers take the oldest task. A join unlinks its task and runs it if it is still queued.
 * Otherwise the joiner helps, but only with tasks deeper in the tree than the one it is running.
 * Depths so rise along every stack, which bounds it by the tree's height; and the deepest running
 * task waits for nobody, which rules out deadlock.
 *
 * A thread with nothing to do spins on `version` outside the mutex for as long as the key `wait`
 * says, like the pool's workers. It then sleeps in a wait set: idle workers and joiners have one
 * each.
 */
#include "workloads/forkjoin/shared_queue.h"

#include <stealbench/unstable.h>

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef struct {
    pthread_cond_t wake;
    unsigned sleepers;
} wait_set;

struct sb_shared_queue {
    pthread_mutex_t mutex;
    sb_shared_task sentinel; /* sentinel.newer is the oldest task, and sentinel.older the newest */
    unsigned spinners, placed;
    wait_set idle, joiners, caller;
    bool is_closing;
    uint64_t parks, parks_at_begin, parks_in_slices;
    sb_wait_policy wait;
    sb_trial *trial;
    /* Rises under the mutex. Relaxed: a spinner takes the mutex before it looks at anything. */
    _Alignas(2 * SB_CACHE_LINE) atomic_uint version;
    unsigned thread_count;
    pthread_t threads[];
};

/* Of the task that this thread is running; the root's is 1. */
static _Thread_local unsigned current_depth;

static void bump_version(sb_shared_queue *queue) {
    if (queue->spinners > 0)
        atomic_store_explicit(&queue->version,
                              atomic_load_explicit(&queue->version, memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

static void wake_all(wait_set *set) {
    if (set->sleepers > 0)
        pthread_cond_broadcast(&set->wake);
}

static void sleep_in(sb_shared_queue *queue, wait_set *set) {
    set->sleepers++;
    pthread_cond_wait(&set->wake, &queue->mutex);
    set->sleepers--;
}

/* Lets go of the mutex until something may have changed. */
static void await_change(sb_shared_queue *queue, wait_set *set) {
    unsigned seen = atomic_load_explicit(&queue->version, memory_order_relaxed);
    queue->spinners++;
    pthread_mutex_unlock(&queue->mutex);
    sb_spinner spinner = sb_spinner_start(queue->wait, SB_FOREVER);
    while (atomic_load_explicit(&queue->version, memory_order_relaxed) == seen &&
           sb_spinner_step(&spinner)) {
    }
    pthread_mutex_lock(&queue->mutex);
    queue->spinners--;
    if (atomic_load_explicit(&queue->version, memory_order_relaxed) == seen) {
        queue->parks++;
        sleep_in(queue, set);
    }
}

static void enqueue(sb_shared_queue *queue, sb_shared_task *task, sb_shared_fn *run) {
    *task = (sb_shared_task){.older = queue->sentinel.older,
                             .newer = &queue->sentinel,
                             .run = run,
                             .depth = current_depth + 1,
                             .state = SB_SHARED_QUEUED};
    task->older->newer = queue->sentinel.older = task;
    bump_version(queue);
    if (queue->idle.sleepers > 0)
        pthread_cond_signal(&queue->idle.wake);
    else
        wake_all(&queue->joiners);
}

/* Called with the mutex, and returns without. */
static void take_and_run(sb_shared_queue *queue, sb_shared_task *task) {
    task->older->newer = task->newer;
    task->newer->older = task->older;
    task->state = SB_SHARED_TAKEN;
    pthread_mutex_unlock(&queue->mutex);
    unsigned outer_depth = current_depth;
    current_depth = task->depth;
    task->run(queue, task);
    current_depth = outer_depth;
}

/* Runs the oldest task that this thread may, or waits. Called with the mutex, and returns with. */
static void help_or_wait(sb_shared_queue *queue, wait_set *set) {
    sb_shared_task *task = queue->sentinel.newer;
    while (task != &queue->sentinel && task->depth <= current_depth)
        task = task->newer;
    if (task == &queue->sentinel) {
        await_change(queue, set);
        return;
    }
    take_and_run(queue, task);
    pthread_mutex_lock(&queue->mutex);
    task->state = SB_SHARED_DONE;
    bump_version(queue);
    wake_all(task->depth == 1 ? &queue->caller : &queue->joiners);
}

void sb_shared_fork(sb_shared_queue *queue, sb_shared_task *task, sb_shared_fn *run) {
    pthread_mutex_lock(&queue->mutex);
    enqueue(queue, task, run);
    pthread_mutex_unlock(&queue->mutex);
}

void sb_shared_join(sb_shared_queue *queue, sb_shared_task *task) {
    pthread_mutex_lock(&queue->mutex);
    if (task->state == SB_SHARED_QUEUED) {
        take_and_run(queue, task);
        return;
    }
    while (task->state != SB_SHARED_DONE)
        help_or_wait(queue, &queue->joiners);
    pthread_mutex_unlock(&queue->mutex);
}

static void *work(void *argument) {
    sb_shared_queue *queue = argument;
    pthread_mutex_lock(&queue->mutex);
    queue->trial->place_thread(queue->trial, queue->placed++);
    wake_all(&queue->caller);
    while (!queue->is_closing)
        help_or_wait(queue, &queue->idle);
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

static void close_queue(void *self) {
    sb_shared_queue *queue = self;
    pthread_mutex_lock(&queue->mutex);
    queue->is_closing = true;
    bump_version(queue);
    wake_all(&queue->idle);
    pthread_mutex_unlock(&queue->mutex);
    for (unsigned i = 0; i < queue->thread_count; i++)
        pthread_join(queue->threads[i], NULL);
}

static sb_outcome open_queue(void **self, sb_trial *trial, const sb_problem *problem) {
    (void)problem;
    unsigned threads = (unsigned)sb_trial_integer(trial, "threads");
    sb_shared_queue *queue = *self =
        sb_trial_allocate(trial, sizeof *queue + threads * sizeof(pthread_t));
    /* Adaptive, because the mutex is held for nanoseconds: sleeping at once would be unfair. */
    *queue = (sb_shared_queue){.mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                               .sentinel = {.older = &queue->sentinel, .newer = &queue->sentinel},
                               .idle.wake = PTHREAD_COND_INITIALIZER,
                               .joiners.wake = PTHREAD_COND_INITIALIZER,
                               .caller.wake = PTHREAD_COND_INITIALIZER,
                               .wait = (sb_wait_policy)sb_trial_integer(trial, "wait"),
                               .trial = trial};
    for (; queue->thread_count < threads; queue->thread_count++) {
        int error = pthread_create(&queue->threads[queue->thread_count], NULL, work, queue);
        if (error) {
            close_queue(queue);
            return sb_trial_note(trial, SB_FAILED, "cannot start a worker: %s", strerror(error));
        }
    }
    pthread_mutex_lock(&queue->mutex);
    while (queue->placed < threads)
        sleep_in(queue, &queue->caller);
    pthread_mutex_unlock(&queue->mutex);
    return SB_OK;
}

typedef struct {
    sb_shared_task task;
    const sb_problem *problem;
    int64_t answer;
} root_task;

static void run_root(sb_shared_queue *queue, sb_shared_task *task) {
    root_task *root = (root_task *)task;
    root->answer = root->problem->kernels->shared_queue(queue, root->problem);
}

static int64_t solve(void *self, const sb_problem *problem) {
    sb_shared_queue *queue = self;
    root_task root = {.problem = problem};
    pthread_mutex_lock(&queue->mutex);
    enqueue(queue, &root.task, run_root);
    while (root.task.state != SB_SHARED_DONE)
        sleep_in(queue, &queue->caller);
    pthread_mutex_unlock(&queue->mutex);
    return root.answer;
}

static uint64_t parks_so_far(sb_shared_queue *queue) {
    pthread_mutex_lock(&queue->mutex);
    uint64_t parks = queue->parks;
    pthread_mutex_unlock(&queue->mutex);
    return parks;
}

static void begin(void *self) {
    sb_shared_queue *queue = self;
    queue->parks_at_begin = parks_so_far(queue);
}

static void end(void *self) {
    sb_shared_queue *queue = self;
    queue->parks_in_slices += parks_so_far(queue) - queue->parks_at_begin;
}

static void report(void *self, sb_trial *trial) {
    sb_shared_queue *queue = self;
    sb_trial_report(trial, "parks", (double)queue->parks_in_slices);
    sb_trial_report(trial, "peak_threads", queue->thread_count);
}

const sb_runtime sb_shared_queue_runtime = {.impl = "shared-queue",
                                            .open = open_queue,
                                            .begin = begin,
                                            .end = end,
                                            .solve = solve,
                                            .report = report,
                                            .close = close_queue};
