#include "harness/machine/core_kinds.h"

#include "harness/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double same_speed = 0.10, same_top_frequency = 0.15;

static const char *kind_info(hwloc_topology_t hwloc, int kind, const char *name) {
    unsigned count = 0;
    struct hwloc_info_s *infos = NULL;
    hwloc_cpukinds_get_info(hwloc, (unsigned)kind, NULL, NULL, &count, &infos, 0);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(infos[i].name, name) == 0)
            return infos[i].value;
    return NULL;
}

static bool are_within(const char *a, const char *b, double share) {
    double first = strtod(a, NULL), second = strtod(b, NULL);
    return fabs(first - second) <= share * fmax(first, second);
}

/* hwloc also splits identical cores by how high each may boost, and the firmware's figures for
 * their capacity can differ by a few percent. Those are one kind here. */
static bool same_kind(hwloc_topology_t hwloc, int a, int b) {
    static const char *const traits[] = {"CoreType", "LinuxCapacity", "FrequencyBaseMHz", NULL};
    for (const char *const *trait = traits; *trait; trait++) {
        const char *of_a = kind_info(hwloc, a, *trait), *of_b = kind_info(hwloc, b, *trait);
        if (of_a && of_b)
            return trait == traits ? strcmp(of_a, of_b) == 0 : are_within(of_a, of_b, same_speed);
    }
    return a == b ||
           (kind_info(hwloc, a, "FrequencyMaxMHz") && kind_info(hwloc, b, "FrequencyMaxMHz"));
}

static int kind_of(hwloc_topology_t hwloc, hwloc_obj_t cpu) {
    return hwloc_cpukinds_get_by_cpuset(hwloc, cpu->cpuset, 0);
}

static hwloc_obj_t next_cpu(hwloc_topology_t hwloc, hwloc_obj_t cpu) {
    return hwloc_get_next_obj_by_type(hwloc, HWLOC_OBJ_PU, cpu);
}

static uint64_t cache_size(hwloc_topology_t hwloc, hwloc_obj_t cpu, hwloc_obj_type_t level) {
    hwloc_obj_t cache = hwloc_get_ancestor_obj_by_type(hwloc, level, cpu);
    return cache ? cache->attr->cache.size : 0;
}

static uint64_t outer_caches(hwloc_topology_t hwloc, hwloc_obj_t cpu) {
    return cache_size(hwloc, cpu, HWLOC_OBJ_L2CACHE) + cache_size(hwloc, cpu, HWLOC_OBJ_L3CACHE);
}

/* Where hwloc tells no kinds apart, as with AMD's large and small cores, the caches do. */
static unsigned choose_by_caches(hwloc_topology_t hwloc, bool takes_all, hwloc_bitmap_t usable) {
    sb_strings sizes = {0};
    uint64_t largest = 0;
    for (hwloc_obj_t cpu = NULL; (cpu = next_cpu(hwloc, cpu));) {
        uint64_t size = outer_caches(hwloc, cpu);
        sb_strings_add(&sizes, sb_format("%" PRIu64, size));
        largest = size > largest ? size : largest;
    }
    for (hwloc_obj_t cpu = NULL; !takes_all && (cpu = next_cpu(hwloc, cpu));)
        if (outer_caches(hwloc, cpu) < largest)
            hwloc_bitmap_clr(usable, cpu->os_index);
    return (unsigned)sizes.count;
}

/* hwloc ranks kinds from the most frugal up, and may keep one that has no allowed CPU. */
unsigned sb_core_kinds_choose(hwloc_topology_t hwloc, bool takes_all, hwloc_bitmap_t usable) {
    SB_LIST(int) kinds = {0};
    int fastest = -1;
    for (hwloc_obj_t cpu = NULL; (cpu = next_cpu(hwloc, cpu));) {
        int kind = kind_of(hwloc, cpu);
        size_t seen = 0;
        while (seen < kinds.count && !same_kind(hwloc, kinds.items[seen], kind))
            seen++;
        if (seen == kinds.count)
            SB_APPEND(kinds, kind);
        fastest = kind > fastest ? kind : fastest;
    }
    hwloc_bitmap_zero(usable);
    for (hwloc_obj_t cpu = NULL; (cpu = next_cpu(hwloc, cpu));)
        if (takes_all || same_kind(hwloc, kind_of(hwloc, cpu), fastest))
            hwloc_bitmap_set(usable, cpu->os_index);
    return kinds.count > 1 ? (unsigned)kinds.count : choose_by_caches(hwloc, takes_all, usable);
}

const char *sb_core_kinds_disparity(hwloc_topology_t hwloc, hwloc_const_bitmap_t cpus) {
    hwloc_obj_t first = hwloc_get_next_obj_inside_cpuset_by_type(hwloc, cpus, HWLOC_OBJ_PU, NULL);
    sb_strings traits = {0};
    for (hwloc_obj_t cpu = first; cpu;
         cpu = hwloc_get_next_obj_inside_cpuset_by_type(hwloc, cpus, HWLOC_OBJ_PU, cpu)) {
        if (cache_size(hwloc, cpu, HWLOC_OBJ_L2CACHE) !=
            cache_size(hwloc, first, HWLOC_OBJ_L2CACHE))
            sb_strings_add(&traits, "the size of their L2");
        if (cache_size(hwloc, cpu, HWLOC_OBJ_L3CACHE) !=
            cache_size(hwloc, first, HWLOC_OBJ_L3CACHE))
            sb_strings_add(&traits, "the size of their L3");
        const char *top = kind_info(hwloc, kind_of(hwloc, cpu), "FrequencyMaxMHz");
        const char *first_top = kind_info(hwloc, kind_of(hwloc, first), "FrequencyMaxMHz");
        if (top && first_top && !are_within(top, first_top, same_top_frequency))
            sb_strings_add(&traits, "their highest frequency");
    }
    return traits.count ? sb_join(traits, " and ") : NULL;
}
