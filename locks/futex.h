/* Sleeping on a word, as an OS thread. Neither call changes errno. */
#ifndef SB_LOCKS_FUTEX_H
#define SB_LOCKS_FUTEX_H

#include <stealbench/base.h>

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* Sleeps if the 32 bits at `word` equal `expected`. May return for no reason. Never inlined, as a
 * caller may change OS thread, and with it the address of errno. */
__attribute__((noinline, unused)) static void sb_futex_wait(void *word, uint32_t expected,
                                                            int64_t deadline) {
    struct timespec until = {deadline / 1000000000, deadline % 1000000000};
    int saved = errno;
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, expected,
            deadline == SB_FOREVER ? NULL : &until, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = saved;
}

/* Uses only the address, so the word may have been freed. */
static inline void sb_futex_wake(void *word, int sleepers) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, sleepers, NULL, NULL, 0);
}

#endif
