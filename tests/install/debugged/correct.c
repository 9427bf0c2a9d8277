/*
 * A correct program that passes plain data through everything that the library offers. With an
 * argument it has one fault of its own: "race", "overflow" or "deadlock".
 */
#include <stealbench/clh.h>
#include <stealbench/completer.h>
#include <stealbench/condition.h>
#include <stealbench/future.h>
#include <stealbench/io.h>
#include <stealbench/latch.h>
#include <stealbench/offload.h>
#include <stealbench/parallel.h>
#include <stealbench/semaphore.h>
#include <stealbench/typed.h>
#include <stealbench/vthread.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 50, ITEMS = 256 };

static const char *fault = "";
static sb_mutex mutex, other_mutex;
static sb_condition turned;
static sb_lock lock;
static sb_rwlock rwlock;
static sb_semaphore semaphore;
static sb_clh clh;
static sb_latch counted;
static long counts[6], items[ITEMS], unguarded;
static bool is_keeping; /* relaxed, so that it orders nothing */

static void pause_briefly(void) {
    sb_sleep_until(sb_after(20000));
}

static void *count(void *number) {
    sb_clh_handle handle;
    sb_clh_handle_init(&handle);
    for (int round = 0; round < ROUNDS; round++) {
        sb_mutex_acquire(&mutex);
        while (counts[0] % THREADS != (long)number)
            sb_condition_wait(&turned);
        counts[0]++;
        sb_condition_broadcast(&turned);
        sb_mutex_release(&mutex);
        sb_lock_acquire(&lock);
        counts[1]++;
        sb_lock_release(&lock);
        sb_rwlock_acquire_write(&rwlock);
        counts[2]++;
        sb_rwlock_release_write(&rwlock);
        sb_semaphore_acquire(&semaphore, 1);
        counts[3]++;
        sb_semaphore_release(&semaphore, 1);
        sb_clh_lock(&clh, &handle);
        counts[4]++;
        sb_clh_unlock(&clh, &handle);
    }
    sb_clh_handle_destroy(&handle);
    sb_latch_count_down(&counted);
    return malloc(1);
}

static long use_locks(void) {
    sb_condition_init_mutex(&turned, &mutex);
    sb_lock_init(&lock, SB_SYNC_FAIR, SB_WAIT_PARK);
    sb_rwlock_init(&rwlock, SB_SYNC_FAIR, SB_WAIT_PARK);
    sb_semaphore_init(&semaphore, 1, SB_SYNC_BARGING, SB_WAIT_PARK);
    sb_clh_init(&clh, SB_WAIT_PARK);
    sb_latch_init(&counted, THREADS, SB_WAIT_PARK);
    sb_vthread *threads[THREADS];
    for (long i = 1; i < THREADS; i++)
        sb_vthread_spawn(NULL, &threads[i], count, (void *)i);
    free(count(NULL));
    sb_latch_wait(&counted);
    long total = counts[0] + counts[1] + counts[2] + counts[3] + counts[4];
    for (int i = 1; i < THREADS; i++) {
        void *block;
        sb_vthread_join(threads[i], &block);
        free(block);
    }
    sb_clh_destroy(&clh);
    return total;
}

static int add_one(void *context, size_t begin, size_t end) {
    (void)context;
    pause_briefly();
    for (size_t i = begin; i < end; i++)
        items[i]++;
    return 0;
}

static int fold(void *context, size_t begin, size_t end, void *sum) {
    (void)context;
    pause_briefly();
    for (size_t i = begin; i < end; i++)
        *(long *)sum += items[i];
    return 0;
}

static void combine(void *context, void *left, const void *right) {
    (void)context;
    *(long *)left += *(const long *)right;
}

SB_TYPED_TASK(leaves, long, int);

static long leaves(sb_worker *worker, sb_slot *slot, int depth) {
    if (depth == 0)
        return pause_briefly(), 1;
    leaves_forked left = leaves_fork(worker, &slot, depth - 1);
    long right = leaves(worker, slot, depth - 1);
    return leaves_join(worker, &slot, left) + right;
}

typedef struct {
    sb_task task;
    long depth, leaves;
} node;

static int grow(sb_worker *worker, sb_task *task) {
    node *self = (node *)task, left = {.depth = self->depth - 1}, right = left;
    if (self->depth == 0)
        return pause_briefly(), self->leaves = 1, 0;
    sb_task_init(&left.task, grow);
    sb_fork(worker, &left.task);
    grow(worker, &right.task);
    sb_join(worker, &left.task);
    self->leaves = left.leaves + right.leaves;
    return 0;
}

static sb_completer parts[ITEMS];

static void complete_part(sb_worker *worker, sb_completer *self) {
    if (self == parts) {
        sb_completer_add_pending(self, ITEMS - 1);
        for (int i = 1; i < ITEMS; i++) {
            sb_completer_init(&parts[i], self, complete_part, NULL);
            sb_fork(worker, &parts[i].job.task);
        }
    }
    add_one(NULL, (size_t)(self - parts), (size_t)(self - parts) + 1);
    sb_completer_try_complete(worker, self);
}

static int step(sb_worker *worker, void *context, int error, void **value) {
    (void)worker, (void)context, (void)value;
    counts[5]++;
    return error;
}

static void add_in_job(sb_worker *worker, sb_job *job) {
    (void)worker;
    add_one(NULL, 0, ITEMS);
    free(job);
}

static long use_pool(void) {
    sb_pool *pool;
    sb_pool_create(&pool, &(sb_pool_options){.parallelism = 4});
    long sum = 0, typed = 0;
    for (int round = 0; round < 4; round++)
        sb_parallel_for(round % 2 ? pool : NULL, 0, ITEMS, 4, add_one, NULL);
    sb_completer_init(parts, NULL, complete_part, NULL);
    sb_completer_invoke(pool, parts);
    sb_job *job = malloc(sizeof *job);
    sb_job_init(job, add_in_job, NULL);
    sb_pool_submit(pool, &job->task);
    sb_pool_await_quiescence(pool, SB_FOREVER);
    sb_parallel_reduce(pool, 0, ITEMS, 4, fold, combine, NULL, &sum, sizeof sum);
    leaves_invoke(pool, 6, &typed);
    node root = {.depth = 6};
    sb_task_init(&root.task, grow);
    sb_pool_invoke(pool, &root.task);
    sb_future steps[ROUNDS];
    sb_future_run(&steps[0], pool, step, NULL);
    for (int i = 1; i < ROUNDS; i++)
        sb_future_then(&steps[i], &steps[i - 1], pool, step, NULL);
    sb_future_await(&steps[ROUNDS - 1], SB_FOREVER, NULL);
    sum += typed + root.leaves + counts[5];
    sb_pool_destroy(pool);
    return sum;
}

static void *read_until_closed(void *io) {
    char bytes[8];
    long total = 0;
    for (ssize_t size; (size = sb_io_read(*(sb_io *)io, bytes, sizeof bytes, SB_FOREVER)) > 0;)
        total += size;
    sb_io_close(*(sb_io *)io);
    return (void *)total;
}

static void open_pipe(void *ends) {
    if (pipe(ends) != 0)
        abort();
}

static long use_io(void) {
    int ends[2];
    sb_io in, out;
    sb_vthread *reader;
    void *total = NULL;
    if (sb_offload(open_pipe, NULL, ends, SB_FOREVER) != 0 || sb_io_adopt(&in, ends[0]) != 0 ||
        sb_io_adopt(&out, ends[1]) != 0)
        return 0;
    sb_vthread_spawn(NULL, &reader, read_until_closed, &in);
    for (int i = 0; i < ROUNDS; i++, pause_briefly())
        sb_io_write(out, "ab", 2, NULL, SB_FOREVER);
    sb_io_close(out);
    sb_vthread_join(reader, &total);
    return (long)total;
}

/* It still waits when the program ends, and only its stack points to its memory. */
static void *keep_memory(void *unused) {
    char *volatile kept = malloc(100);
    if (strcmp(fault, "overflow") == 0)
        *(volatile char *)&kept[100] = 1;
    if (strcmp(fault, "race") == 0)
        unguarded++;
    __atomic_store_n(&is_keeping, true, __ATOMIC_RELAXED);
    while (sb_park(SB_FOREVER) == 0) {
    }
    free(kept);
    return unused;
}

__attribute__((noinline)) static void take_both(sb_mutex *first, sb_mutex *second) {
    sb_mutex_acquire(first);
    sb_latch_count_down(&counted);
    sb_latch_wait(&counted);
    sb_mutex_acquire(second);
    unguarded++;
}

void *take_in_some_order(void *is_reversed);

void *take_in_some_order(void *is_reversed) {
    take_both(is_reversed ? &other_mutex : &mutex, is_reversed ? &mutex : &other_mutex);
    return NULL;
}

static void deadlock(void) {
    sb_latch_init(&counted, 2, SB_WAIT_PARK);
    sb_vthread_spawn(NULL, NULL, take_in_some_order, NULL);
    sb_vthread_spawn(NULL, NULL, take_in_some_order, &mutex);
    while (sb_mutex_waiters(&mutex, NULL, 0) + sb_mutex_waiters(&other_mutex, NULL, 0) < 2)
        pause_briefly();
    sleep(1); /* a waiter is queued a moment before it leaves its carrier */
    sb_vthread_dump(STDOUT_FILENO);
    raise(SIGABRT);
}

int main(int argc, char **argv) {
    fault = argc > 1 ? argv[1] : "";
    if (strcmp(fault, "deadlock") == 0)
        deadlock();
    sb_vthread_spawn(NULL, NULL, keep_memory, NULL);
    while (!__atomic_load_n(&is_keeping, __ATOMIC_RELAXED))
        usleep(100);
    unguarded++;
    long locks = use_locks(), pool = use_pool();
    printf("%ld %ld %ld\n", locks, pool, use_io());
    return 0;
}
