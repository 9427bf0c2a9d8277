/*
 * Checks of the library's own invariants. They run in debug builds, in sanitizer builds and in the
 * tests' copy of the library. In a release build they compile to nothing.
 *
 * A check that reads an atomic should do so in relaxed order, or it could hide a race from
 * ThreadSanitizer.
 */
#ifndef SB_LOCKS_CHECK_H
#define SB_LOCKS_CHECK_H

#if !defined(NDEBUG) || defined(SB_CHECKED)
#include <stdio.h>
#include <stdlib.h>

/* Aborts, naming the invariant, unless `condition` holds. The condition must have no effects. */
#define SB_CHECK(condition, invariant)                                                             \
    do {                                                                                           \
        if (__builtin_expect(!(condition), 0)) {                                                   \
            fprintf(stderr, "stealbench: broken invariant: %s (%s:%d)\n", invariant, __FILE__,     \
                    __LINE__);                                                                     \
            abort();                                                                               \
        }                                                                                          \
    } while (0)
#else
#define SB_CHECK(condition, invariant) ((void)sizeof(!(condition)))
#endif

#endif
