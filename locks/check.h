/* Checks of the library's own invariants. Debug and sanitizer builds run them, and so do tests. */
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
