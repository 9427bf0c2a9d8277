/* Counted completers: nobody waits. The last child to finish runs its parent's callback. */
#include <stealbench/completer.h>

#include <stdio.h>

enum { CHILDREN = 10 };

typedef struct {
    sb_completer completer;
    int value;
} square;

typedef struct {
    sb_completer completer;
    square children[CHILDREN];
    int total;
} sum_of_squares;

static void compute_square(sb_worker *worker, sb_completer *completer) {
    square *self = (square *)completer;
    self->value *= self->value;
    sb_completer_try_complete(worker, completer);
}

static void fork_squares(sb_worker *worker, sb_completer *completer) {
    sum_of_squares *self = (sum_of_squares *)completer;
    sb_completer_add_pending(completer, CHILDREN);
    for (int i = 0; i < CHILDREN; i++) {
        square *child = &self->children[i];
        child->value = i + 1;
        sb_completer_init(&child->completer, completer, compute_square, NULL);
        sb_fork(worker, &child->completer.job.task);
    }
    sb_completer_try_complete(worker, completer);
}

static void add_up(sb_worker *worker, sb_completer *completer, sb_completer *last_child) {
    (void)worker, (void)last_child;
    sum_of_squares *self = (sum_of_squares *)completer;
    for (int i = 0; i < CHILDREN; i++)
        self->total += self->children[i].value;
}

int main(void) {
    sum_of_squares root = {.total = 0};
    sb_completer_init(&root.completer, NULL, fork_squares, add_up);
    sb_pool *pool;
    if (sb_pool_common(&pool) != 0 || sb_completer_invoke(pool, &root.completer) != 0)
        return 1;
    printf("the first ten squares add up to %d\n", root.total);
    return 0;
}

/* Prints: the first ten squares add up to 385 */
