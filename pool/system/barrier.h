/* A memory barrier on every running thread of the process, so that their fast paths need none. */
#ifndef SB_POOL_SYSTEM_BARRIER_H
#define SB_POOL_SYSTEM_BARRIER_H

#include <stdbool.h>
#include <stdint.h>

/* False where membarrier is missing or forbidden, and under TSan, which cannot see it. */
bool sb_process_barrier_enable(void);

/* Takes microseconds. */
void sb_process_barrier(void);

uint64_t sb_process_barrier_count(void);

/* A barrier interrupts every CPU of the process. So an owner goes on fencing this many times longer
 * than on a small machine, before it makes others need one. */
unsigned sb_process_barrier_weight(void);

/* From then on each barrier is slow, so owners should keep fencing for themselves. */
bool sb_process_barrier_has_failed(void);

#endif
