/* C11 and C++17. Each part needs one of the library's thread-locals. */
#include <stealbench/lock.h>
#include <stealbench/typed.h>
#include <stealbench/vthread.h>

#include <stdio.h>

enum { THREADS = 8, ROUNDS = 100 };

SB_TYPED_TASK(fib, long, int);

static long fib(sb_worker *worker, sb_slot *slot, int n) {
    if (n < 2)
        return n;
    fib_forked child = fib_fork(worker, &slot, n - 1);
    long second = fib(worker, slot, n - 2);
    return fib_join(worker, &slot, child) + second;
}

static sb_lock lock;

static void *count(void *total) {
    for (int i = 0; i < ROUNDS; i++) {
        sb_lock_acquire(&lock);
        long before = *(long *)total;
        sb_yield();
        *(long *)total = before + (sb_vthread_self() != NULL);
        sb_lock_release(&lock);
    }
    return NULL;
}

int main(void) {
    sb_pool *pool;
    sb_vthread *threads[THREADS];
    long result, total = 0;
    if (sb_pool_common(&pool) != 0 || fib_invoke(pool, 20, &result) != 0 ||
        sb_lock_init(&lock, SB_SYNC_FAIR, SB_WAIT_PARK) != 0)
        return 1;
    for (int i = 0; i < THREADS; i++)
        if (sb_vthread_spawn(NULL, &threads[i], count, &total) != 0)
            return 1;
    count(&total);
    for (int i = 0; i < THREADS; i++)
        sb_vthread_join(threads[i], NULL);
    sb_lock_destroy(&lock);
    printf("%ld %ld\n", result, total);
    return 0;
}
