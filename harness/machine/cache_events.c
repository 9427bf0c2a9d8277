#include "harness/machine/cache_events.h"

#include <stdlib.h>
#include <string.h>

enum { ZEN_1_FAMILY = 0x17, ZEN_3_FAMILY = 0x19, ZEN_5_FAMILY = 0x1a };

static const char generic_references[] = "perf::PERF_COUNT_HW_CACHE_REFERENCES",
                  generic_misses[] = "perf::PERF_COUNT_HW_CACHE_MISSES";

static long amd_family(const char *cpuinfo) {
    const char *line = strstr(cpuinfo, "AuthenticAMD") ? strstr(cpuinfo, "cpu family") : NULL;
    return line ? strtol(line + strcspn(line, "0123456789"), NULL, 10) : 0;
}

sb_cache_events sb_cache_events_of(const char *cpuinfo, bool has_l3) {
    /* Whatever misses L2 is a reference to L3. */
    if (strstr(cpuinfo, "GenuineIntel"))
        return (sb_cache_events){has_l3 ? generic_references : generic_misses, generic_misses,
                                 "last-level"};
    /* L2D_CACHE_REFILL and LL_CACHE_MISS_RD. Apple's CPUs give those numbers other meanings. */
    if (strstr(cpuinfo, "CPU implementer"))
        return strstr(cpuinfo, "CPU implementer\t: 0x61") ? (sb_cache_events){"", "", "L1d"}
                                                          : (sb_cache_events){"r17", "r37", "L1d"};
    /* A Zen core cannot count in its L3, but it knows where its fills came from. This is event
     * 0x44 for fills from another chiplet's cache (0x14) or from memory (0x48). Before Zen 3, one
     * mask covers both the core's own L3 and its neighbour's. */
    long family = amd_family(cpuinfo);
    if (family >= ZEN_1_FAMILY)
        return (sb_cache_events){
            generic_misses, family == ZEN_3_FAMILY || family == ZEN_5_FAMILY ? "r5c44" : "", "L2"};
    return (sb_cache_events){"", "", NULL};
}
