/* What all parts of the interposer share. */
#include "locks/preload/preload.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

sb_preload_calls sb_glibc;
sb_wait_policy sb_preload_wait;
sb_tally *sb_preload_tally;

static struct iovec piece(const char *text) {
    return (struct iovec){(void *)text, strlen(text)};
}

void sb_preload_fail(const char *what, const char *detail) {
    struct iovec line[] = {piece("stealbench: "), piece(what), piece(detail), piece("\n")};
    ssize_t written = writev(STDERR_FILENO, line, 4);
    (void)written;
    _exit(125);
}

void *sb_preload_map(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || madvise(memory, size, MADV_WIPEONFORK) != 0)
        sb_preload_fail("the interposer cannot map memory with MADV_WIPEONFORK", "");
    return memory;
}

int64_t sb_preload_deadline(clockid_t clock, const struct timespec *until) {
    enum { YEAR_SECONDS = 365 * 24 * 3600 };
    struct timespec now;
    clock_gettime(clock, &now);
    if (until->tv_sec < now.tv_sec)
        return 0;
    int64_t seconds = until->tv_sec - now.tv_sec;
    if (seconds > INT64_C(100) * YEAR_SECONDS)
        return SB_FOREVER;
    return sb_after(seconds * 1000000000 + until->tv_nsec - now.tv_nsec);
}
