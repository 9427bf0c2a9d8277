/*
 * The parker: one permit a thread. Everything in the library that sleeps does so here.
 *
 * A parker's memory is recycled but never freed, so unparking a thread that has just ended is
 * safe. The price is that a park may return for no reason: always wait in a loop on a condition.
 */
#ifndef STEALBENCH_PARK_H
#define STEALBENCH_PARK_H

#include <stealbench/base.h>

typedef struct sb_parker sb_parker;

/* The caller's parker, aligned to at least 16 bytes. NULL if the first call cannot allocate it. */
SB_API sb_parker *sb_parker_self(void);

/* Consumes the permit, waiting for it if need be. Returns 0, -ETIMEDOUT, or -EINTR while the
 * caller's interrupt flag is set; the flag stays set. A caller without a parker naps for at most
 * a millisecond, so that its loop still makes progress. */
SB_API int sb_park(int64_t deadline);

/* As sb_park, but the interrupt flag neither ends the wait nor changes. */
SB_API int sb_park_uninterruptibly(int64_t deadline);

/* Makes the permit available. What the caller wrote before is visible to the park that consumes
 * it. NULL is ignored. */
SB_API void sb_unpark(sb_parker *parker);

/* Sets the interrupt flag of a thread that is still alive, and wakes it. */
SB_API void sb_interrupt(sb_parker *parker);

/* Clears the caller's interrupt flag and returns what it was. */
SB_API bool sb_interrupted(void);

#endif
