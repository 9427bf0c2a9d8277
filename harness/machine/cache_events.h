/* The kernel's generic cache events count another level on each make of CPU. These do not. */
#ifndef SB_HARNESS_CACHE_EVENTS_H
#define SB_HARNESS_CACHE_EVENTS_H

#include "harness/machine/counters.h"

/* Appends l2_misses and llc_misses, each by the first of its names that libpfm4 knows on this CPU.
 * They are `on_demand`, because with the others they would exceed the counters of most CPUs. */
void sb_events_add_cache_levels(sb_events *events);

/* What the event's column counts on the CPU that `cpuinfo`, the text of /proc/cpuinfo, describes.
 * NULL where the column's name says it all. */
const char *sb_event_meaning(const sb_event *event, const char *cpuinfo);

#endif
