/* How much memory this process holds, and how much more it could have. -1 where unknown. */
#ifndef SB_WORKLOADS_MEMORY_H
#define SB_WORKLOADS_MEMORY_H

#include <stdint.h>

/* Resident pages and page tables. */
int64_t sb_memory_held(void);

/* What the machine has available, or the lowest limit of its control groups (v2) if that is less.
 */
int64_t sb_memory_available(void);

#endif
