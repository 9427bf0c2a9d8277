/* Everything here is relaxed: an ordering added by the tests would hide a missing one from TSan. */
#include "tests/support/faults.h"

#include "tests/support/child.h"
#include "tests/support/test.h"

#include <stealbench/park.h>

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define RELAXED memory_order_relaxed

enum { MAX_BLOCKS = 1024, STOCKED_PARKERS = 16, EXIT_NO_FAULT = 42 };

static atomic_bool counting, failure_lasts, has_failed;
static atomic_long calls, first_failure, live_threads;
/* Addresses are inverted, so that LeakSanitizer does not take them for references. */
static _Atomic uintptr_t blocks[MAX_BLOCKS];

static bool fails(void) {
    long first = atomic_load_explicit(&first_failure, RELAXED);
    if (!first)
        return false;
    long call = atomic_fetch_add_explicit(&calls, 1, RELAXED) + 1;
    if (call < first || (call > first && !atomic_load_explicit(&failure_lasts, RELAXED)))
        return false;
    atomic_store_explicit(&has_failed, true, RELAXED);
    errno = ENOMEM;
    return true;
}

static bool replace_block(uintptr_t from, uintptr_t to) {
    for (int i = 0; i < MAX_BLOCKS; i++) {
        uintptr_t seen = atomic_load_explicit(&blocks[i], RELAXED);
        if (seen == from &&
            atomic_compare_exchange_strong_explicit(&blocks[i], &seen, to, RELAXED, RELAXED))
            return true;
    }
    return false;
}

static void *remember(void *block) {
    if (block && atomic_load_explicit(&counting, RELAXED) && !replace_block(0, ~(uintptr_t)block)) {
        print_error("more than %d blocks are live\n", MAX_BLOCKS);
        abort();
    }
    return block;
}

static void forget(uintptr_t address) {
    if (address && atomic_load_explicit(&counting, RELAXED))
        replace_block(~address, 0);
}

/* Each name here is also in the list of wrapped functions in tests/CMakeLists.txt. */
#define WRAP(result, name, ...)                                                                    \
    result __real_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__);                                                             \
    result __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size) {
    return fails() ? NULL : remember(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size) {
    return fails() ? NULL : remember(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size) {
    return fails() ? NULL : remember(__real_aligned_alloc(alignment, size));
}

WRAP(void *, realloc, void *block, size_t size) {
    if (fails())
        return NULL;
    forget((uintptr_t)block);
    return remember(__real_realloc(block, size));
}

WRAP(void, free, void *block) {
    forget((uintptr_t)block);
    __real_free(block);
}

WRAP(void *, mmap, void *hint, size_t size, int protection, int flags, int file, off_t offset) {
    void *mapping = fails() ? MAP_FAILED : __real_mmap(hint, size, protection, flags, file, offset);
    return mapping == MAP_FAILED ? mapping : remember(mapping);
}

WRAP(int, munmap, void *mapping, size_t size) {
    forget((uintptr_t)mapping);
    return __real_munmap(mapping, size);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*body)(void *), void *argument) {
    int error = fails() ? EAGAIN : __real_pthread_create(thread, attributes, body, argument);
    atomic_fetch_add_explicit(&live_threads, error == 0, RELAXED);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result) {
    int error = __real_pthread_join(thread, result);
    atomic_fetch_sub_explicit(&live_threads, error == 0, RELAXED);
    return error;
}

void faults_begin(long first, bool lasting) {
    for (int i = 0; i < MAX_BLOCKS; i++)
        blocks[i] = 0;
    calls = 0;
    live_threads = 0;
    has_failed = false;
    failure_lasts = lasting;
    first_failure = first;
    counting = true;
}

bool faults_end(void) {
    atomic_store_explicit(&first_failure, 0, RELAXED);
    return atomic_load_explicit(&has_failed, RELAXED);
}

long faults_calls(void) {
    return calls;
}

long faults_live_blocks(void) {
    long live = 0;
    for (int i = 0; i < MAX_BLOCKS; i++)
        live += atomic_load_explicit(&blocks[i], RELAXED) != 0;
    return live;
}

long faults_live_threads(void) {
    return atomic_load_explicit(&live_threads, RELAXED);
}

typedef struct {
    void (*prepare)(void), (*scenario)(void);
    long first;
    bool lasting;
} faulty_run;

static int run_with_fault(void *argument) {
    const faulty_run *run = argument;
    if (run->prepare)
        run->prepare();
    faults_begin(run->first, run->lasting);
    run->scenario();
    return faults_end() ? 0 : EXIT_NO_FAULT;
}

int faults_sweep(void (*prepare)(void), void (*scenario)(void)) {
    int faulty_runs = 0;
    for (int lasting = 0; lasting <= 1; lasting++)
        for (faulty_run run = {prepare, scenario, 1, lasting};; run.first++, faulty_runs++) {
            int status = run_in_child(run_with_fault, &run);
            if (status == EXIT_NO_FAULT)
                break;
            if (status != 0)
                fail_msg("status %d with call %ld failing%s", status, run.first,
                         lasting ? ", and all after it" : "");
        }
    return faulty_runs;
}

static void *hold_parker(void *barrier) {
    sb_parker_self();
    pthread_barrier_wait(barrier);
    return NULL;
}

void faults_stock_parkers(void) {
    pthread_barrier_t barrier;
    pthread_t threads[STOCKED_PARKERS];
    pthread_barrier_init(&barrier, NULL, STOCKED_PARKERS);
    for (int i = 0; i < STOCKED_PARKERS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, hold_parker, &barrier), 0);
    for (int i = 0; i < STOCKED_PARKERS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
}
