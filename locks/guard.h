/* A guard is the small internal lock that protects a queue of waiters. It is one word, which is 0
 * when free. It is held for a few stores and never across a park, so a virtual thread may take it
 * too. */
#ifndef SB_LOCKS_GUARD_H
#define SB_LOCKS_GUARD_H

#include <stdint.h>

void sb_guard_take(uint32_t *guard);
void sb_guard_drop(uint32_t *guard);

#endif
