/* Fork and join: each task lives on the stack of the task that forked it. */
#include <stealbench/pool.h>

#include <stdio.h>
#include <string.h>

typedef struct {
    sb_task task; /* first, so that the two pointers convert */
    int n;
    long result;
} fib_task;

static int fib(sb_worker *worker, sb_task *task) {
    fib_task *self = (fib_task *)task;
    if (self->n < 2) {
        self->result = self->n;
        return 0;
    }
    fib_task forked = {.n = self->n - 1}, own = {.n = self->n - 2};
    sb_task_init(&forked.task, fib);
    sb_fork(worker, &forked.task);
    int own_error = fib(worker, &own.task);
    int forked_error = sb_join(worker, &forked.task); /* always, before `forked` goes away */
    self->result = forked.result + own.result;
    return own_error ? own_error : forked_error;
}

int main(void) {
    fib_task root = {.n = 25};
    sb_task_init(&root.task, fib);
    sb_pool *pool;
    int error = sb_pool_create(&pool, NULL);
    if (!error)
        error = sb_pool_invoke(pool, &root.task);
    sb_pool_destroy(pool);
    if (error)
        fprintf(stderr, "fib: %s\n", strerror(-error));
    else
        printf("fib(25) = %ld\n", root.result);
    return error != 0;
}

/* Prints: fib(25) = 75025 */
