/*
 * Makes `errno` right on a virtual thread. Its value follows the thread from one OS thread to the
 * next, but glibc tells the compiler that its address never changes. Here each use looks it up.
 *
 * Every header of the library includes this one. So does libc/errno.h, which pkg-config and CMake
 * put on the include path, for the sake of files that include nothing of the library.
 */
#ifndef STEALBENCH_MOVING_ERRNO_H
#define STEALBENCH_MOVING_ERRNO_H

#include <errno.h>

#ifndef __ASSEMBLER__
/* It is never compiled on its own, so code that uses it need not link the library. */
extern __inline __attribute__((__gnu_inline__, __always_inline__)) int *sb_find_errno_(void) {
    int *(*find)(void) = __errno_location;
    __asm__ __volatile__("" : "+r"(find)); /* the compiler no longer knows which function it is */
    return find();
}

#undef errno
#define errno (*sb_find_errno_())
#endif

#endif
