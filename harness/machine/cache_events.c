#include "harness/machine/cache_events.h"

#include <string.h>

static const char *const l2_names[] = {
    "L2_RQSTS:MISS",   /* Intel */
    "L2_LINES_IN:ALL", /* Intel, where libpfm4 lacks the first */
    "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C", /* AMD Zen */
    "L2D_CACHE_REFILL",                                       /* Arm */
    NULL};

/* A Zen core cannot count in its L3, but it knows which of its fills came from memory. */
static const char *const llc_names[] = {
    "LONGEST_LAT_CACHE:MISS",                                                 /* Intel */
    "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR",              /* AMD Zen 4 */
    "ANY_DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT",                 /* AMD Zen 3 */
    "DATA_CACHE_REFILLS_FROM_SYSTEM:LS_MABRESP_LCL_DRAM:LS_MABRESP_RMT_DRAM", /* AMD Zen 2 */
    "LL_CACHE_MISS_RD",                                                       /* Arm */
    NULL};

static void add_level(sb_events *events, const char *column, const char *const *names) {
    while (*names && sb_events_add(events, *names, column) != 0)
        names++;
    if (!*names) {
        events->list[events->count].name[0] = '\0';
        events->count++; /* keeps its column, as an event that no PMU has */
    }
    events->list[events->count - 1].on_demand = true;
}

void sb_events_add_cache_levels(sb_events *events) {
    add_level(events, "l2_misses", l2_names);
    add_level(events, "llc_misses", llc_names);
}

const char *sb_event_meaning(const sb_event *event, const char *cpuinfo) {
    static const struct {
        const char *sign, *references, *misses;
    } makes[] = {{"GenuineIntel", "last-level references", "last-level misses"},
                 {"AuthenticAMD", "L2 references", "L2 misses"},
                 {"CPU implementer", "L1d accesses", "L1d misses"}};
    if (strcmp(event->column, "l2_misses") == 0 || strcmp(event->column, "llc_misses") == 0)
        return *event->name ? event->name : NULL;
    bool misses = strcmp(event->column, "cache_misses") == 0;
    if (!misses && strcmp(event->column, "cache_references") != 0)
        return NULL;
    for (size_t i = 0; i < sizeof makes / sizeof *makes; i++)
        if (strstr(cpuinfo, makes[i].sign))
            return misses ? makes[i].misses : makes[i].references;
    return "a level that the kernel chooses";
}
