#include <stealbench/base.h>

#include <time.h>

int64_t sb_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t sb_after(int64_t nanoseconds) {
    int64_t deadline;
    return __builtin_add_overflow(sb_now(), nanoseconds, &deadline) ? SB_FOREVER : deadline;
}
