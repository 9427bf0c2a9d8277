/* Typed tasks: a join that no thief got to is a direct call. */
#include <stealbench/typed.h>

#include <stdio.h>

SB_TYPED_TASK(fib, long, int);

__attribute__((noinline)) static long split(sb_worker *worker, sb_slot *slot, int n) {
    fib_forked child = fib_fork(worker, &slot, n - 1);
    long second = fib(worker, slot, n - 2);
    return fib_join(worker, &slot, child) + second;
}

/* Apart from `split`, so that each caller tests for a leaf itself and a leaf costs no call. */
static inline long fib(sb_worker *worker, sb_slot *slot, int n) {
    return n < 2 ? n : split(worker, slot, n);
}

int main(void) {
    sb_pool *pool;
    long result;
    int error = sb_pool_common(&pool);
    if (!error)
        error = fib_invoke(pool, 30, &result);
    if (error)
        fprintf(stderr, "typed_fib: %s\n", strerror(-error));
    else
        printf("fib(30) = %ld\n", result);
    return error != 0;
}

/* Prints: fib(30) = 832040 */
