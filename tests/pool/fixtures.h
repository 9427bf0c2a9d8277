/* Tasks and steps that the pool's tests share. */
#ifndef SB_TESTS_POOL_FIXTURES_H
#define SB_TESTS_POOL_FIXTURES_H

#include "tests/support/race.h"
#include "tests/support/test.h"
#include "tests/support/threads.h"

#include <stealbench/pool.h>

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define MILLISECONDS INT64_C(1000000)

static inline sb_pool *make_pool(sb_pool_options options) {
    sb_pool *pool;
    assert_int_equal(sb_pool_create(&pool, &options), 0);
    return pool;
}

static inline sb_pool_stats stats_of(sb_pool *pool) {
    sb_pool_stats stats;
    sb_pool_get_stats(pool, &stats);
    return stats;
}

/* Runs a function as a task of its own and returns its result. */
static inline int run_in(sb_pool *pool, sb_task_fn *body) {
    sb_task task;
    sb_task_init(&task, body);
    return sb_pool_invoke(pool, &task);
}

/* Counts its runs. */
typedef struct {
    sb_task task;
    atomic_int runs;
} probe;

static inline int run_probe(sb_worker *worker, sb_task *task) {
    (void)worker;
    atomic_fetch_add_explicit(&((probe *)task)->runs, 1, memory_order_relaxed);
    return 0;
}

static inline sb_task *init_probe(probe *self) {
    sb_task_init(&self->task, run_probe);
    atomic_init(&self->runs, 0);
    return &self->task;
}

/* Holds its worker, without telling the pool, until it is opened. */
typedef struct {
    sb_task task;
    atomic_bool entered, open;
} gate;

static inline int run_gate(sb_worker *worker, sb_task *task) {
    (void)worker;
    gate *self = (gate *)task;
    self->entered = true;
    TEST_AWAIT(self->open);
    return 0;
}

static inline sb_task *init_gate(gate *self) {
    *self = (gate){0};
    sb_task_init(&self->task, run_gate);
    return &self->task;
}

static inline void occupy_worker(sb_pool *pool, gate *self) {
    assert_int_equal(sb_pool_submit(pool, init_gate(self)), 0);
    TEST_AWAIT(self->entered);
}

static inline void open_gate(gate *self) {
    self->open = true;
    assert_int_equal(sb_task_wait(&self->task, SB_FOREVER), 0);
}

/* Once `go` is set, blocks with the pool's knowledge until it is opened. Its result is that of
 * sb_blocking_begin. */
typedef struct {
    sb_task task;
    atomic_bool started, go, blocked, open;
} blocker;

static inline int run_blocker(sb_worker *worker, sb_task *task) {
    (void)worker;
    blocker *self = (blocker *)task;
    self->started = true;
    TEST_AWAIT(self->go);
    int error = sb_blocking_begin();
    if (error)
        return error;
    self->blocked = true;
    TEST_AWAIT(self->open);
    sb_blocking_end();
    return 0;
}

static inline int submit_blocker(sb_pool *pool, blocker *self, bool go) {
    *self = (blocker){.go = go};
    sb_task_init(&self->task, run_blocker);
    return sb_pool_submit(pool, &self->task);
}

static inline int open_blocker(blocker *self) {
    self->open = true;
    return sb_task_wait(&self->task, SB_FOREVER);
}

static inline void invoke_probe(sb_pool *pool) {
    probe task;
    assert_int_equal(sb_pool_invoke(pool, init_probe(&task)), 0);
    assert_int_equal(task.runs, 1);
}

/* A random tree whose result is its `size`, if each node runs exactly once. Children are joined in
 * a random order and freed at once, and the counts are plain fields, for the sanitizers to check.
 */
typedef struct {
    sb_task task;
    int size, counted;
} tree;

static inline int run_tree(sb_worker *worker, sb_task *task) {
    enum { MAX_CHILDREN = 5 };
    tree *self = (tree *)task, *children[MAX_CHILDREN];
    int count = 0, error = 0;
    for (int left = self->size - 1; left > 0; count++) {
        tree *child = children[count] = calloc(1, sizeof *child);
        child->size = count == MAX_CHILDREN - 1 ? left : 1 + (int)(test_random() % (unsigned)left);
        left -= child->size;
        sb_task_init(&child->task, run_tree);
        sb_fork(worker, &child->task);
    }
    self->counted++;
    while (count > 0) {
        int pick = test_random() % 4 ? count - 1 : (int)(test_random() % (unsigned)count);
        int result = sb_join(worker, &children[pick]->task);
        error = error ? error : result;
        self->counted += children[pick]->counted;
        free(children[pick]);
        children[pick] = children[--count];
    }
    return error;
}

static inline int count_tree(sb_pool *pool, int size) {
    tree root = {.size = size};
    sb_task_init(&root.task, run_tree);
    int error = sb_pool_invoke(pool, &root.task);
    return error ? error : root.counted;
}

#endif
