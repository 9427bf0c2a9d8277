/* The start and the end of threads, joins, and the end of the process. */
#include "locks/preload/profiler/profiler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <threads.h>

typedef struct {
    void *(*function)(void *);
    thrd_start_t c11_function; /* in its place */
    void *argument;
    pid_t creator;
} thread_start;

static int64_t time_on(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static void end_thread(void *unused) {
    (void)unused;
    sb_profile_event event = {.type = SB_EVENT_THREAD_ENDS,
                              .object = pthread_self(),
                              .ns = time_on(CLOCK_THREAD_CPUTIME_ID)};
    prctl(PR_GET_NAME, event.name);
    sb_emit(event);
}

static void *run_thread(void *argument) {
    thread_start start = *(thread_start *)argument;
    free(argument);
    sb_emit((sb_profile_event){.type = SB_EVENT_THREAD_STARTS,
                               .object = (uint64_t)start.creator,
                               .place = sb_place_of_symbol(start.function
                                                               ? (void *)start.function
                                                               : (void *)start.c11_function)});
    void *result;
    pthread_cleanup_push(end_thread, NULL);
    result = start.function ? start.function(start.argument)
                            : (void *)(intptr_t)start.c11_function(start.argument);
    pthread_cleanup_pop(1);
    return result;
}

static int create(pthread_t *thread, const pthread_attr_t *attributes, thread_start start) {
    __typeof__(&pthread_create) next_create = SB_NEXT(pthread_create);
    thread_start *copy = malloc(sizeof *copy);
    if (!copy)
        return EAGAIN;
    *copy = start;
    copy->creator = sb_thread_id();
    int error = next_create(thread, attributes, run_thread, copy);
    if (error)
        free(copy);
    return error;
}

SB_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*function)(void *), void *argument) {
    return create(thread, attributes, (thread_start){.function = function, .argument = argument});
}

SB_EXPORT int thrd_create(thrd_t *thread, thrd_start_t function, void *argument) {
    int error =
        create(thread, NULL, (thread_start){.c11_function = function, .argument = argument});
    return error ? thrd_error : thrd_success;
}

SB_EXPORT int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                   const struct timespec *until) {
    __typeof__(&pthread_clockjoin_np) join = SB_NEXT(pthread_clockjoin_np);
    sb_wait_begins(SB_ON_JOIN, (void *)thread, 0);
    int error = join(thread, result, clock, until);
    sb_wait_ends(error != 0);
    return error;
}

SB_EXPORT int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *until) {
    return pthread_clockjoin_np(thread, result, CLOCK_REALTIME, until);
}

SB_EXPORT int pthread_join(pthread_t thread, void **result) {
    __typeof__(&pthread_join) join = SB_NEXT(pthread_join);
    sb_wait_begins(SB_ON_JOIN, (void *)thread, 0);
    int error = join(thread, result);
    sb_wait_ends(error != 0);
    return error;
}

SB_EXPORT int thrd_join(thrd_t thread, int *result) {
    void *value;
    if (pthread_join(thread, &value) != 0)
        return thrd_error;
    if (result)
        *result = (int)(intptr_t)value;
    return thrd_success;
}

__attribute__((constructor)) static void start_process(void) {
    sb_preload_mode();
}

__attribute__((destructor)) static void end_process(void) {
    sb_emit(
        (sb_profile_event){.type = SB_EVENT_PROCESS_ENDS, .ns = time_on(CLOCK_PROCESS_CPUTIME_ID)});
}
