#include "harness/trial/awake_clock.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stealbench/base.h>

static _Atomic int64_t suspended_ns;

/* Stops by the signal's default action, so that the shell reports what it usually does. */
static void suspend(int number) {
    int saved = errno;
    struct sigaction ours;
    int64_t start = sb_now();
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(number);
    sigaction(number, &ours, NULL);
    suspended_ns += sb_now() - start;
    errno = saved;
}

void sb_awake_clock_start(void) {
    struct sigaction action = {.sa_handler = suspend, .sa_flags = SA_RESTART | SA_NODEFER}, old;
    if (sigaction(SIGTSTP, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(SIGTSTP, &action, NULL);
}

int64_t sb_awake_now(void) {
    for (;;) {
        int64_t before = suspended_ns, now = sb_now();
        if (before == suspended_ns)
            return now - before;
    }
}
