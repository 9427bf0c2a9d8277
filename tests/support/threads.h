/* OS threads whose start and join must succeed. */
#ifndef SB_TESTS_THREADS_H
#define SB_TESTS_THREADS_H

#include "tests/support/race.h"
#include "tests/support/test.h"

#include <pthread.h>

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

static inline void join_threads(const pthread_t *threads, size_t count) {
    for (size_t i = 0; i < count; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
}

#endif
