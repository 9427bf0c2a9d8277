/* A virtual thread whose one frame is far larger than its stack and the guard below it. */
#include <stealbench/vthread.h>

#include <stdio.h>

static void *use_a_big_frame(void *size) {
    char buffer[(size_t)size];
    snprintf(buffer, sizeof buffer, "%p", size);
    return (void *)(long)puts(buffer);
}

int main(void) {
    sb_vthread *thread;
    /* The end of the buffer falls into the next stack down. */
    sb_vthread_spawn(NULL, &thread, use_a_big_frame, (void *)(160L << 10));
    return sb_vthread_join(thread, NULL);
}
