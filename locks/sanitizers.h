/*
 * Sanitizers. SB_UNDER_ASAN and SB_UNDER_TSAN say which one this build of the library has.
 *
 * A program may also bring ThreadSanitizer to a library that was built without it. That sees none
 * of our atomic operations, and would report races in correct code. So wherever the library orders
 * its users' memory accesses, it says so through sb_note_release and sb_note_acquire. A build that
 * has the sanitizer itself leaves them out, so that its real memory orders are what is checked.
 */
#ifndef SB_LOCKS_SANITIZERS_H
#define SB_LOCKS_SANITIZERS_H

#include <stdbool.h>

#ifdef __has_feature
#define SB_HAS_FEATURE(name) __has_feature(name)
#else
#define SB_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || SB_HAS_FEATURE(address_sanitizer)
#define SB_UNDER_ASAN 1
#else
#define SB_UNDER_ASAN 0
#endif

#if defined(__SANITIZE_THREAD__) || SB_HAS_FEATURE(thread_sanitizer)
#define SB_UNDER_TSAN 1
#else
#define SB_UNDER_TSAN 0
#endif

/* These are null unless the program has the sanitizer's runtime. */
__attribute__((weak)) void __tsan_release(void *address);
__attribute__((weak)) void __tsan_acquire(void *address);

static inline bool sb_tsan_needs_notes(void) {
    return !SB_UNDER_TSAN && __builtin_expect(__tsan_acquire != 0, 0);
}

/* Call it just before the operation that releases. */
static inline void sb_note_release(const void *address) {
    if (sb_tsan_needs_notes())
        __tsan_release((void *)address);
}

/* Call it just after the operation that acquires. */
static inline void sb_note_acquire(const void *address) {
    if (sb_tsan_needs_notes())
        __tsan_acquire((void *)address);
}

#endif
