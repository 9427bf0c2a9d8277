/*
 * Which events count the misses of each cache, by make of CPU. They are the kernel's generic events
 * or raw codes, because a distribution's libpfm4 knows no names for CPUs that are newer than it.
 */
#ifndef SB_HARNESS_CACHE_EVENTS_H
#define SB_HARNESS_CACHE_EVENTS_H

#include <stdbool.h>

typedef struct {
    const char *l2_misses, *llc_misses; /* libpfm4 names; empty if no event is known */
    const char *generic_level; /* the cache behind the generic cache events, or NULL if unknown */
} sb_cache_events;

/* `cpuinfo` is the text of /proc/cpuinfo. */
sb_cache_events sb_cache_events_of(const char *cpuinfo, bool has_l3);

#endif
