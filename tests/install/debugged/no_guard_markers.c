/* Linked into a program, this makes the kernel look older than guard markers. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { GUARD_INSTALL = 102 };

int madvise(void *address, size_t length, int advice) {
    if (advice != GUARD_INSTALL)
        return (int)syscall(SYS_madvise, address, length, advice);
    errno = EINVAL;
    return -1;
}
