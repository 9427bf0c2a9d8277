#include "posix.h"

#include <stdio.h>

void give_up(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

void *join(pthread_t thread) {
    void *result;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

void run_together(void *(*body)(void *), void *argument) {
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = start(body, argument);
    for (int i = 0; i < THREADS; i++)
        join(threads[i]);
}

struct timespec in_microseconds(clockid_t clock, long count) {
    struct timespec time;
    clock_gettime(clock, &time);
    long nanoseconds = time.tv_nsec + count * 1000;
    return (struct timespec){time.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

bool has_passed(clockid_t clock, struct timespec time) {
    struct timespec now = in_microseconds(clock, 0);
    return now.tv_sec > time.tv_sec || (now.tv_sec == time.tv_sec && now.tv_nsec >= time.tv_nsec);
}

static void *try_and_unlock(void *mutex) {
    intptr_t error = pthread_mutex_trylock(mutex);
    if (!error)
        REQUIRE(pthread_mutex_unlock(mutex) == 0);
    return (void *)error;
}

int try_elsewhere(pthread_mutex_t *mutex) {
    return (int)(intptr_t)join(start(try_and_unlock, mutex));
}

int main(void) {
    return test_mutexes() + test_conditions() + test_processes() != 0;
}
