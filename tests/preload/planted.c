/*
 * usage: planted CAUSE [ROUNDS [fixed]]
 *
 * Programs with one planted reason each to be slow on two CPUs, for `contention` to name. With
 * `fixed`, a program does the same work without that reason. A round takes about a millisecond.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NAMED __attribute__((noinline)) static
#define TOGETHER(...) together((body *const[]){__VA_ARGS__, NULL})

typedef void *body(void *);

static long rounds = 500;
static bool is_fixed;
static atomic_bool is_done;

static void work(long microseconds) {
    uint64_t value = 1;
    for (long i = 0; i < microseconds * 750; i++) {
        value = value * UINT64_C(6364136223846793005) + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static pthread_t start(body *function) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, NULL) != 0)
        abort();
    return thread;
}

static void together(body *const *functions) {
    pthread_t threads[8];
    size_t count = 0;
    for (; functions[count]; count++)
        threads[count] = start(functions[count]);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* One function holds a mutex for long, and another waits for it. */

static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;

NAMED void compact(void) {
    work(is_fixed ? 20000 : 0);
    pthread_mutex_lock(&index_lock); /* the long hold */
    work(is_fixed ? 0 : 20000);
    pthread_mutex_unlock(&index_lock);
}

NAMED void look_up(void) {
    pthread_mutex_lock(&index_lock);
    work(1);
    pthread_mutex_unlock(&index_lock);
}

static void *compactor(void *unused) {
    for (long i = 0; i < rounds / 40; i++) {
        compact();
        usleep(500);
    }
    return unused;
}

static void *endless_compactor(void *unused) {
    while (!is_done) {
        compact();
        work(20000);
    }
    return unused;
}

static void *searcher(void *unused) {
    for (long i = 0; i < rounds * 4; i++) {
        look_up();
        work(120);
    }
    return unused;
}

static void with_background(body *background, body *foreground) {
    pthread_t threads[] = {start(background), start(foreground)};
    pthread_join(threads[1], NULL);
    is_done = true;
    pthread_join(threads[0], NULL);
}

/* Equal threads take jobs from one count, and do them under a mutex on the heap. */

static pthread_mutex_t *job_lock;
static atomic_long jobs_taken;

NAMED void open_jobs(void) {
    job_lock = malloc(sizeof(pthread_mutex_t));
    if (!job_lock || pthread_mutex_init(job_lock, NULL) != 0)
        abort();
}

static void *do_jobs(void *unused) {
    while (jobs_taken++ < rounds) {
        work(is_fixed ? 1000 : 0);
        pthread_mutex_lock(job_lock);
        work(is_fixed ? 0 : 1000);
        pthread_mutex_unlock(job_lock);
    }
    return unused;
}

/* A writer blocks a reader. */

static pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;

NAMED void rebuild(void) {
    work(is_fixed ? 4000 : 0);
    pthread_rwlock_wrlock(&table_lock);
    work(is_fixed ? 0 : 4000);
    pthread_rwlock_unlock(&table_lock);
}

static void *writer(void *unused) {
    for (long i = 0; i < rounds / 10; i++) {
        rebuild();
        usleep(300);
    }
    return unused;
}

static void *reader(void *unused) {
    for (long i = 0; i < rounds * 4; i++) {
        pthread_rwlock_rdlock(&table_lock);
        work(10);
        pthread_rwlock_unlock(&table_lock);
        work(90);
    }
    return unused;
}

/* The middle stage of a pipeline is slow. */

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t has_items, has_room;
    int count;
} queue;

static queue parsed = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                       PTHREAD_COND_INITIALIZER, 0},
             encoded = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                        PTHREAD_COND_INITIALIZER, 0};

NAMED void put(queue *into) {
    pthread_mutex_lock(&into->lock);
    while (into->count == 8)
        pthread_cond_wait(&into->has_room, &into->lock);
    into->count++;
    pthread_cond_signal(&into->has_items);
    pthread_mutex_unlock(&into->lock);
}

NAMED void get(queue *from) {
    pthread_mutex_lock(&from->lock);
    while (from->count == 0)
        pthread_cond_wait(&from->has_items, &from->lock);
    from->count--;
    pthread_cond_signal(&from->has_room);
    pthread_mutex_unlock(&from->lock);
}

static void *parse(void *unused) {
    for (long i = 0; i < rounds; i++) {
        work(80);
        put(&parsed);
    }
    return unused;
}

static void *encode(void *unused) {
    while (jobs_taken++ < rounds) {
        get(&parsed);
        work(1000);
        put(&encoded);
    }
    return unused;
}

static void *store(void *unused) {
    for (long i = 0; i < rounds; i++) {
        get(&encoded);
        work(80);
    }
    return unused;
}

/* The same between two stages, with a semaphore or with a futex. */

static sem_t frames;
static atomic_int tickets;

static void *render(void *unused) {
    while (jobs_taken++ < rounds) {
        work(1000);
        sem_post(&frames);
    }
    return unused;
}

static void *show(void *unused) {
    for (long i = 0; i < rounds; i++) {
        sem_wait(&frames);
        work(100);
    }
    return unused;
}

static void *issue(void *unused) {
    while (jobs_taken++ < rounds) {
        work(1000);
        tickets++;
        syscall(SYS_futex, &tickets, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
    return unused;
}

static void *redeem(void *unused) {
    for (int i = 0; i < rounds; i++) {
        while (tickets == i)
            syscall(SYS_futex, &tickets, FUTEX_WAIT_PRIVATE, i, NULL, NULL, 0);
        work(100);
    }
    return unused;
}

/* Uneven work before a barrier, or before a join. */

static pthread_barrier_t step_end;

static void *large_part(void *unused) {
    for (long i = 0; i < rounds / 2; i++) {
        work(is_fixed ? 1150 : 2000);
        pthread_barrier_wait(&step_end);
    }
    return unused;
}

static void *small_part(void *unused) {
    for (long i = 0; i < rounds / 2; i++) {
        work(is_fixed ? 1150 : 300);
        pthread_barrier_wait(&step_end);
    }
    return unused;
}

static void *do_part(void *unused) {
    work(rounds * (is_fixed ? 600 : jobs_taken++ ? 200 : 1000));
    return unused;
}

/* More threads than CPUs share a spin lock. */

static pthread_spinlock_t tally_lock;

static void *tally(void *unused) {
    for (long i = 0; i < rounds * 2; i++) {
        (void)(is_fixed ? pthread_mutex_lock(&index_lock) : pthread_spin_lock(&tally_lock));
        work(10);
        (void)(is_fixed ? pthread_mutex_unlock(&index_lock) : pthread_spin_unlock(&tally_lock));
        work(20);
    }
    return unused;
}

/* Threads fight over a mutex, or wait for jobs, but the result comes from another. */

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

static void *logger(void *unused) {
    while (!is_done) {
        if (!is_fixed)
            pthread_mutex_lock(&log_lock);
        usleep(2000);
        if (!is_fixed)
            pthread_mutex_unlock(&log_lock);
        usleep(100);
    }
    return unused;
}

static void *solve(void *unused) {
    work(rounds * 1000);
    return unused;
}

static void harmless(void) {
    pthread_t others[] = {start(logger), start(logger)};
    with_background(logger, solve);
    pthread_join(others[0], NULL);
    pthread_join(others[1], NULL);
}

static void *idle_worker(void *unused) {
    get(&parsed);
    return unused;
}

static void beside_idle_workers(body *function) {
    pthread_t workers[] = {start(idle_worker), start(idle_worker)};
    function(NULL);
    put(&parsed);
    put(&parsed);
    pthread_join(workers[0], NULL);
    pthread_join(workers[1], NULL);
}

static void *do_jobs_together(void *unused) {
    TOGETHER(do_jobs, do_jobs);
    return unused;
}

int main(int argc, char **argv) {
    const char *cause = argc > 1 ? argv[1] : "";
    rounds = argc > 2 ? strtol(argv[2], NULL, 10) : rounds;
    is_fixed = argc > 3;
    open_jobs();
    sem_init(&frames, 0, 0);
    pthread_barrier_init(&step_end, NULL, 2);
    pthread_spin_init(&tally_lock, PTHREAD_PROCESS_PRIVATE);
    if (strcmp(cause, "holder") == 0)
        TOGETHER(compactor, searcher);
    else if (strcmp(cause, "background") == 0)
        with_background(endless_compactor, searcher);
    else if (strcmp(cause, "jobs") == 0)
        beside_idle_workers(do_jobs_together);
    else if (strcmp(cause, "writer") == 0)
        TOGETHER(writer, reader);
    else if (strcmp(cause, "pipeline") == 0)
        TOGETHER(parse, encode, store, is_fixed ? encode : NULL);
    else if (strcmp(cause, "semaphore") == 0)
        TOGETHER(render, show, is_fixed ? render : NULL);
    else if (strcmp(cause, "futex") == 0)
        TOGETHER(issue, redeem, is_fixed ? issue : NULL);
    else if (strcmp(cause, "barrier") == 0)
        TOGETHER(small_part, large_part);
    else if (strcmp(cause, "join") == 0)
        TOGETHER(do_part, do_part);
    else if (strcmp(cause, "spin") == 0)
        TOGETHER(tally, tally, tally, tally, tally, tally, tally, tally);
    else if (strcmp(cause, "harmless") == 0)
        harmless();
    else if (strcmp(cause, "idle") == 0)
        beside_idle_workers(solve);
    else
        return fputs("usage: planted CAUSE [ROUNDS [fixed]]\n", stderr), 2;
    return 0;
}
