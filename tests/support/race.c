/* Everything here is relaxed: an ordering added by the tests would hide a missing one from TSan. */
#include "tests/support/race.h"

#include "locks/race_point.h"

#include <stealbench/base.h>

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_POINTS = 512 };
enum { TRAP_OFF, TRAP_SET, TRAP_HOLDING };

typedef struct {
    _Atomic(const char *) name;
    _Atomic uint64_t visits;
    atomic_int trap;
} race_point;

static race_point points[MAX_POINTS];
static atomic_uint stall_one_in;
static atomic_uint threads_seeded;

#define PATIENCE_NS INT64_C(30000000000)
#define RELAXED memory_order_relaxed

static race_point *find(const char *name) {
    unsigned hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 31 + (unsigned char)*letter;
    for (;; hash++) {
        race_point *point = &points[hash % MAX_POINTS];
        const char *known = atomic_load_explicit(&point->name, RELAXED);
        if (!known &&
            atomic_compare_exchange_strong_explicit(&point->name, &known, name, RELAXED, RELAXED))
            return point;
        if (known == name || strcmp(known, name) == 0)
            return point;
    }
}

uint32_t test_random(void) {
    static _Thread_local uint64_t state;
    if (!state) {
        const char *seed = getenv("SB_TEST_SEED");
        state = (seed ? strtoull(seed, NULL, 10) << 20 : 0) + 1 +
                atomic_fetch_add_explicit(&threads_seeded, 1, RELAXED);
        state *= 0x9e3779b97f4a7c15U;
    }
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

void test_sleep(int64_t nanoseconds) {
    struct timespec rest = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    while (nanosleep(&rest, &rest) != 0) {
    }
}

void test_await_more(int64_t *deadline, const char *text, const char *file, int line) {
    if (!*deadline)
        *deadline = sb_after(PATIENCE_NS);
    if (sb_now() > *deadline) {
        fprintf(stderr, "%s:%d: waited in vain for: %s\n", file, line, text);
        abort();
    }
    test_sleep(100000);
}

static void stall(void) {
    unsigned kind = test_random() % 16;
    if (kind == 0)
        test_sleep(1000);
    else if (kind < 4)
        sched_yield();
    else
        for (unsigned spins = test_random() % 4000; spins > 0; spins--)
            __asm__ volatile("");
}

void sb_race_point(const char *name) {
    race_point *point = find(name);
    atomic_fetch_add_explicit(&point->visits, 1, RELAXED);
    int trap = TRAP_SET;
    if (atomic_load_explicit(&point->trap, RELAXED) == TRAP_SET &&
        atomic_compare_exchange_strong_explicit(&point->trap, &trap, TRAP_HOLDING, RELAXED,
                                                RELAXED))
        TEST_AWAIT(atomic_load_explicit(&point->trap, RELAXED) != TRAP_HOLDING);
    unsigned one_in = atomic_load_explicit(&stall_one_in, RELAXED);
    if (one_in && test_random() % one_in == 0)
        stall();
}

void race_reset(unsigned one_in) {
    for (int i = 0; i < MAX_POINTS; i++) {
        atomic_store_explicit(&points[i].visits, 0, RELAXED);
        atomic_store_explicit(&points[i].trap, TRAP_OFF, RELAXED);
    }
    atomic_store_explicit(&stall_one_in, one_in, RELAXED);
}

uint64_t race_visits(const char *point) {
    return atomic_load_explicit(&find(point)->visits, RELAXED);
}

void race_trap(const char *point) {
    atomic_store_explicit(&find(point)->trap, TRAP_SET, RELAXED);
}

void race_await_trapped(const char *point) {
    TEST_AWAIT(atomic_load_explicit(&find(point)->trap, RELAXED) == TRAP_HOLDING);
}

void race_release(const char *point) {
    atomic_store_explicit(&find(point)->trap, TRAP_OFF, RELAXED);
}
