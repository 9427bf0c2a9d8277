/* Runs plain_errno.c on virtual threads that change carrier. */
#include <stealbench/vthread.h>

int count_wrong_errnos(int own, void (*may_move)(void));

static void nap(void) {
    sb_sleep_until(sb_after(50000));
}

static void *run(void *own) {
    return count_wrong_errnos((int)(intptr_t)own, nap) ? own : NULL;
}

int main(void) {
    sb_scheduler *scheduler;
    sb_vthread *threads[32];
    if (sb_scheduler_create(&scheduler, &(sb_scheduler_options){.parallelism = 4}) != 0)
        return 2;
    for (intptr_t i = 0; i < 32; i++)
        if (sb_vthread_spawn(scheduler, &threads[i], run, (void *)(i + 1)) != 0)
            return 2;
    void *failed = NULL;
    for (int i = 0; i < 32 && !failed; i++)
        sb_vthread_join(threads[i], &failed);
    return failed != NULL;
}
