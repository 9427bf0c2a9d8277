/*
 * Takes pthread mutexes where an interposer is most easily caught out: before any constructor has
 * run, and inside malloc, which threads also call as they start and end. The status is the verdict.
 */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

enum { THREADS = 4, GENERATIONS = 20, ALLOCATIONS = 500 };

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);

/* A call that came back in from the interposer would get EDEADLK. */
static pthread_mutex_t heap_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t early_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile long allocations;

static void count_allocation(void) {
    if (pthread_mutex_lock(&heap_lock) != 0)
        abort();
    long count = allocations;
    if (count % 64 == 0)
        sched_yield();
    allocations = count + 1;
    if (pthread_mutex_unlock(&heap_lock) != 0)
        abort();
}

void *malloc(size_t size) {
    count_allocation();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    count_allocation();
    return __libc_calloc(count, size);
}

/* The mutex stays held while the interposer's constructor runs. */
static void before_constructors(void) {
    if (pthread_mutex_lock(&early_lock) != 0)
        abort();
}

__attribute__((section(".preinit_array"),
               used)) static void (*const early)(void) = before_constructors;

static void *allocate(void *unused) {
    pthread_mutex_lock(&early_lock);
    pthread_mutex_unlock(&early_lock);
    for (int i = 0; i < ALLOCATIONS; i++) {
        void *volatile block = malloc(16);
        free(block);
    }
    return unused;
}

int main(void) {
    if (pthread_mutex_trylock(&early_lock) == 0)
        return 1;
    for (int generation = 0; generation < GENERATIONS; generation++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            if (pthread_create(&threads[i], NULL, allocate, NULL) != 0)
                return 2;
        if (generation == 0)
            pthread_mutex_unlock(&early_lock);
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    return allocations >= (long)GENERATIONS * THREADS * ALLOCATIONS ? 0 : 3;
}
