/* The library's internal lock: one word, which is 0 when free. It protects such things as a queue
 * of waiters. It is held for a few stores and never across a park, so a virtual thread may take it
 * too. */
#ifndef SB_LOCKS_WORD_LOCK_H
#define SB_LOCKS_WORD_LOCK_H

#include <stdint.h>

void sb_word_lock(uint32_t *word);
void sb_word_unlock(uint32_t *word);

#endif
