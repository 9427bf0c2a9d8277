/* Which of a machine's cores are alike enough to be compared. */
#ifndef SB_HARNESS_CORE_KINDS_H
#define SB_HARNESS_CORE_KINDS_H

#include <hwloc.h>
#include <stdbool.h>

/* Sets `usable` to the CPUs of the fastest kind, or to all, and returns how many kinds there are.
 */
unsigned sb_core_kinds_choose(hwloc_topology_t hwloc, bool takes_all, hwloc_bitmap_t usable);

/* In what these CPUs differ, such as "the size of their L3", or NULL. */
const char *sb_core_kinds_disparity(hwloc_topology_t hwloc, hwloc_const_bitmap_t cpus);

#endif
