/*
 * The library calls its users' tasks and loop bodies through SB_CALL_NOEXCEPT.
 *
 * A C++ exception that went through the library's frames would leave forked tasks behind on a dead
 * part of the stack. So its search for a handler fails here, before anything is unwound, and the
 * C++ runtime calls std::terminate. The function is in noexcept.S.
 */
#ifndef SB_POOL_SYSTEM_NOEXCEPT_H
#define SB_POOL_SYSTEM_NOEXCEPT_H

#include <stdint.h>

int sb_call_noexcept(uintptr_t, uintptr_t, uintptr_t, uintptr_t, void (*function)(void));

/* The function takes up to four integers or pointers, and returns an int or nothing. */
#define SB_CALL_NOEXCEPT(function, a, b, c, d)                                                     \
    sb_call_noexcept((uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d),               \
                     (void (*)(void))(function))

#endif
