/* A future that blocks, and tells the pool so; and a continuation that takes its value. */
#include <stealbench/future.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fetch(sb_worker *worker, void *name, int error, void **text) {
    (void)worker;
    if ((error = sb_blocking_begin()) != 0)
        return error;
    usleep(1000); /* stands for a slow read */
    sb_blocking_end();
    *text = strdup(name);
    return *text ? 0 : -ENOMEM;
}

static int greet(sb_worker *worker, void *context, int error, void **text) {
    (void)worker, (void)context;
    if (!error)
        printf("hello, %s\n", (char *)*text);
    free(*text);
    *text = NULL;
    return error;
}

int main(void) {
    sb_pool *pool;
    if (sb_pool_create(&pool, &(sb_pool_options){.parallelism = 1}) != 0)
        return 1;
    sb_future fetched, greeted;
    sb_future_run(&fetched, pool, fetch, "future");
    sb_future_then(&greeted, &fetched, pool, greet, NULL);
    int error = sb_future_await(&greeted, SB_FOREVER, NULL);
    sb_pool_destroy(pool);
    return error != 0;
}

/* Prints: hello, future */
