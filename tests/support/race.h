/* Seeded delays, visit counts and traps at the library's race points. */
#ifndef SB_TESTS_RACE_H
#define SB_TESTS_RACE_H

#include <stdbool.h>
#include <stdint.h>

/* Clears all counts and traps. From now on about one visit in `one_in` stalls (0: none).
 * SB_TEST_SEED in the environment changes the sequence of delays. */
void race_reset(unsigned one_in);

uint64_t race_visits(const char *point);

/* The next thread to reach `point` stays there until race_release. */
void race_trap(const char *point);
void race_await_trapped(const char *point);
void race_release(const char *point);

void test_sleep(int64_t nanoseconds);

/* A thread's own seeded random numbers. */
uint32_t test_random(void);

/* Without it, clang warns of a loop that never changes its condition. Another thread does that. */
static inline bool test_holds(bool condition) {
    return condition;
}

/* Polls until `condition` holds, on any thread. After 30 s of that it names the line and aborts. */
#define TEST_AWAIT(condition)                                                                      \
    for (int64_t test_deadline = 0; !test_holds(condition);)                                       \
    test_await_more(&test_deadline, #condition, __FILE__, __LINE__)

void test_await_more(int64_t *deadline, const char *text, const char *file, int line);

#endif
