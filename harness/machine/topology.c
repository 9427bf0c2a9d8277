#include "harness/machine/topology.h"

#include "harness/base/system_file.h"
#include "harness/machine/core_kinds.h"

#include <ctype.h>
#include <errno.h>
#include <hwloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct sb_topology {
    hwloc_topology_t hwloc;
    hwloc_bitmap_t usable; /* the allowed CPUs of the fastest kind */
    bool selected;         /* by a list, and so of any kind */
    hwloc_obj_type_t core_type;
    sb_topology_facts facts;
};

static hwloc_obj_t next_core(const sb_topology *topology, hwloc_obj_t core) {
    return hwloc_get_next_obj_inside_cpuset_by_type(topology->hwloc, topology->usable,
                                                    topology->core_type, core);
}

static unsigned count_of(const sb_topology *topology, hwloc_obj_type_t type) {
    /* A restricted topology keeps objects that have memory but no allowed CPU. */
    return (unsigned)hwloc_get_nbobjs_inside_cpuset_by_type(
        topology->hwloc, hwloc_topology_get_topology_cpuset(topology->hwloc), type);
}

/* Linux gives an Arm CPU no name, only the codes of its maker and design. NULL on other CPUs. */
static const char *arm_model(int cpu) {
    const char *text =
        sb_file_text(sb_format("/sys/devices/system/cpu/cpu%d/regs/identification/midr_el1", cpu));
    unsigned long id = strtoul(text, NULL, 16);
    return *text ? sb_format("Arm implementer 0x%02lx, part 0x%03lx", id >> 24 & 0xff,
                             id >> 4 & 0xfff)
                 : NULL;
}

static void describe_surroundings(sb_topology *topology) {
    sb_topology_facts *facts = &topology->facts;
    hwloc_obj_t object = hwloc_get_pu_obj_by_os_index(
        topology->hwloc, (unsigned)hwloc_bitmap_first(topology->usable));
    for (; object; object = object->parent) {
        if (object->type == HWLOC_OBJ_L1CACHE)
            facts->l1 = object->attr->cache.size;
        else if (object->type == HWLOC_OBJ_L2CACHE)
            facts->l2 = object->attr->cache.size;
        else if (object->type == HWLOC_OBJ_L3CACHE)
            facts->l3 = object->attr->cache.size;
        if (!facts->cpu_model)
            facts->cpu_model = hwloc_obj_get_info_by_name(object, "CPUModel");
    }
    if (!facts->cpu_model && !facts->pretended)
        facts->cpu_model = arm_model(hwloc_bitmap_first(topology->usable));
}

static hwloc_obj_t outermost_cache(hwloc_obj_t object) {
    hwloc_obj_t cache = NULL;
    for (; object; object = object->parent)
        cache = hwloc_obj_type_is_dcache(object->type) ? object : cache;
    return cache;
}

static uint64_t total_outermost_cache(const sb_topology *topology) {
    uint64_t total = 0;
    hwloc_obj_t previous = NULL;
    for (hwloc_obj_t core = NULL; (core = next_core(topology, core));) {
        hwloc_obj_t cache = outermost_cache(core);
        total += cache && cache != previous ? cache->attr->cache.size : 0;
        previous = cache;
    }
    return total;
}

static void describe(sb_topology *topology) {
    sb_topology_facts *facts = &topology->facts;
    *facts = (sb_topology_facts){.pretended = facts->pretended};
    topology->core_type = count_of(topology, HWLOC_OBJ_CORE) ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    facts->core_kinds = sb_core_kinds_choose(topology->hwloc, topology->selected, topology->usable);
    facts->mixes_kinds = topology->selected && facts->core_kinds > 1;
    facts->disparity = sb_core_kinds_disparity(topology->hwloc, topology->usable);
    facts->numa_nodes = (unsigned)hwloc_get_nbobjs_by_type(topology->hwloc, HWLOC_OBJ_NUMANODE);
    facts->llc = total_outermost_cache(topology);
    for (hwloc_obj_t core = NULL; (core = next_core(topology, core));) {
        unsigned cpus = (unsigned)hwloc_bitmap_weight(core->cpuset);
        facts->cores++;
        facts->cpus += cpus;
        facts->smt_cores += cpus > 1;
        facts->smt_cpus += cpus > 1 ? cpus : 0;
    }
    facts->smt = facts->cpus > facts->cores;
    facts->packages = count_of(topology, HWLOC_OBJ_PACKAGE);
    facts->packages += facts->packages == 0;
    facts->all_cores = count_of(topology, topology->core_type);
    facts->all_cpus = count_of(topology, HWLOC_OBJ_PU);
    describe_surroundings(topology);
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool load_file(sb_topology *topology, const char *path) {
    topology->facts.pretended = true;
    return hwloc_topology_set_xml(topology->hwloc, path) == 0 &&
           hwloc_topology_load(topology->hwloc) == 0;
}

/* Left to itself, hwloc ignores taskset, and answers a bad HWLOC_* value with the real topology. */
static bool load_this_machine(sb_topology *topology, sb_error *error) {
    const char *synthetic = variable("HWLOC_SYNTHETIC"), *file = variable("HWLOC_XMLFILE");
    topology->facts.pretended = synthetic || variable("HWLOC_FSROOT");
    hwloc_topology_set_flags(topology->hwloc, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                                  HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
    if (synthetic && hwloc_topology_set_synthetic(topology->hwloc, synthetic) != 0)
        return SB_FAIL(error, "HWLOC_SYNTHETIC='%s' does not describe a topology", synthetic);
    if (file && !synthetic)
        return load_file(topology, file) ||
               SB_FAIL(error, "HWLOC_XMLFILE='%s' is not a readable hwloc XML file", file);
    return hwloc_topology_load(topology->hwloc) == 0 ||
           SB_FAIL(error, "hwloc cannot read this machine: %s", strerror(errno));
}

static bool load(sb_topology *topology, const char *xml_file, sb_error *error) {
    if (!xml_file)
        return load_this_machine(topology, error);
    if (access(xml_file, R_OK) != 0)
        return SB_FAIL(error, "cannot read %s: %s", xml_file, strerror(errno));
    return load_file(topology, xml_file) ||
           SB_FAIL(error, "%s is not an hwloc XML file; `lstopo FILE.xml` writes one", xml_file);
}

sb_topology *sb_topology_load(const char *xml_file, sb_error *error) {
    sb_topology *topology = calloc(1, sizeof *topology);
    if (topology)
        topology->usable = hwloc_bitmap_alloc();
    if (!topology || !topology->usable || hwloc_topology_init(&topology->hwloc) != 0) {
        error->message = "no memory for the topology";
    } else if (load(topology, xml_file, error)) {
        describe(topology);
        return topology;
    }
    sb_topology_free(topology);
    return NULL;
}

void sb_topology_free(sb_topology *topology) {
    if (!topology)
        return;
    if (topology->hwloc)
        hwloc_topology_destroy(topology->hwloc);
    hwloc_bitmap_free(topology->usable);
    free(topology);
}

static const char *list_of(hwloc_const_bitmap_t cpus) {
    size_t size = (size_t)hwloc_bitmap_list_snprintf(NULL, 0, cpus) + 1;
    char *text = sb_arena_alloc(size, 1);
    hwloc_bitmap_list_snprintf(text, size, cpus);
    return text;
}

const char *sb_topology_cpu_list(const sb_topology *topology) {
    return list_of(topology->usable);
}

static bool parse_index(const char *text, unsigned long *index) {
    char *end;
    *index = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end;
}

/* hwloc's own parser takes "0-" for all CPUs and "010" for 8. */
static bool add_range(hwloc_bitmap_t cpus, const char *text, hwloc_const_bitmap_t allowed,
                      sb_error *error) {
    size_t dash = strcspn(text, "-");
    const char *upper = text[dash] ? text + dash + 1 : text;
    unsigned long first, last;
    if (!parse_index(sb_trimmed(text, dash), &first) ||
        !parse_index(sb_trimmed(upper, strlen(upper)), &last) || first > last)
        return SB_FAIL(error, "'%s' is no CPU or rising range; expected a list such as 0,2,4-7",
                       sb_excerpt(text));
    for (unsigned long cpu = first; cpu <= last; cpu++) {
        if (cpu > INT32_MAX || !hwloc_bitmap_isset(allowed, (unsigned)cpu))
            return SB_FAIL(error, "CPU %lu is absent, offline or not allowed\n  valid: %s", cpu,
                           list_of(allowed));
        hwloc_bitmap_set(cpus, (unsigned)cpu);
    }
    return true;
}

bool sb_topology_select(sb_topology *topology, const char *list, sb_error *error) {
    sb_strings ranges = sb_split(list, ",");
    if (ranges.count == 0)
        return SB_FAIL(error, "the list names no CPU; expected one such as 0,2,4-7");
    hwloc_bitmap_zero(topology->usable);
    for (size_t i = 0; i < ranges.count; i++)
        if (!add_range(topology->usable, ranges.items[i],
                       hwloc_topology_get_topology_cpuset(topology->hwloc), error))
            return false;
    if (hwloc_topology_restrict(topology->hwloc, topology->usable, 0) != 0)
        return SB_FAIL(error, "hwloc cannot keep to these CPUs: %s", strerror(errno));
    topology->selected = true;
    describe(topology);
    return true;
}

void sb_topology_assume_siblings(sb_topology *topology, unsigned threads_per_core) {
    sb_topology_facts *facts = &topology->facts;
    facts->smt = facts->siblings_assumed = threads_per_core > 1;
    facts->smt_cores = facts->smt ? facts->cores : 0;
    facts->smt_cpus = facts->smt_cores * threads_per_core;
    facts->cpus = facts->cores * threads_per_core;
}

void sb_topology_distrust(sb_topology *topology) {
    sb_topology_facts *facts = &topology->facts;
    facts->may_hide_siblings =
        facts->all_cpus == facts->all_cores && facts->cores > 1 && !facts->pretended;
}

bool sb_topology_confine(const sb_topology *topology, sb_error *error) {
    if ((!topology->selected && topology->facts.core_kinds == 1) ||
        hwloc_set_cpubind(topology->hwloc, topology->usable, HWLOC_CPUBIND_THREAD) == 0)
        return true;
    return SB_FAIL(error, "cannot keep to CPUs %s: %s", list_of(topology->usable), strerror(errno));
}

const sb_topology_facts *sb_topology_describe(const sb_topology *topology) {
    return &topology->facts;
}

bool sb_placement_parse(const char *name, sb_placement *placement) {
    static const char *const names[] = {"none",      "cores",  "siblings",  "one-core",
                                        "two-cores", "one-l3", "spread-l3", "spread-sockets"};
    if (strcmp(name, "smt-off") == 0)
        name = "cores";
    for (sb_placement each = SB_PLACE_NONE; each <= SB_PLACE_SPREAD_SOCKETS; each++)
        if (strcmp(name, names[each]) == 0) {
            *placement = each;
            return true;
        }
    return false;
}

static int cpus_taken_from(hwloc_obj_t core, sb_placement placement) {
    int siblings = hwloc_bitmap_weight(core->cpuset);
    if (placement == SB_PLACE_SIBLINGS)
        return siblings > 1 ? siblings : 0;
    return placement == SB_PLACE_CORES;
}

/* Takes the first core of each group, then the second of each, and so on. A machine without such
 * groups is one group. */
static unsigned place_by_group(const sb_topology *topology, sb_placement placement,
                               unsigned threads, int *cpus) {
    hwloc_obj_type_t type =
        placement == SB_PLACE_SPREAD_SOCKETS ? HWLOC_OBJ_PACKAGE : HWLOC_OBJ_L3CACHE;
    unsigned count = 0;
    for (unsigned round = 0; round < topology->facts.cores; round++) {
        hwloc_obj_t previous = NULL;
        unsigned rank = 0;
        for (hwloc_obj_t core = NULL; count < threads && (core = next_core(topology, core));) {
            hwloc_obj_t group = hwloc_get_ancestor_obj_by_type(topology->hwloc, type, core);
            if (group != previous && rank > 0 && placement == SB_PLACE_ONE_L3)
                break;
            rank = group == previous ? rank + 1 : 1;
            previous = group;
            if (rank == round + 1)
                cpus[count++] = hwloc_bitmap_first(core->cpuset);
        }
    }
    return count;
}

unsigned sb_topology_place(const sb_topology *topology, sb_placement placement, unsigned threads,
                           int *cpus) {
    if (placement >= SB_PLACE_ONE_L3)
        return place_by_group(topology, placement, threads, cpus);
    if (placement == SB_PLACE_TWO_CORES && topology->facts.cores < 2)
        return 0;
    if (placement == SB_PLACE_ONE_CORE || placement == SB_PLACE_TWO_CORES) {
        bool known = placement == SB_PLACE_ONE_CORE && !topology->facts.may_hide_siblings;
        placement = known ? SB_PLACE_SIBLINGS : SB_PLACE_CORES;
        threads = threads < 2 ? threads : 2;
    }
    unsigned count = 0;
    for (hwloc_obj_t core = NULL; (core = next_core(topology, core));) {
        int cpu = -1;
        for (int left = cpus_taken_from(core, placement); left > 0 && count < threads; left--) {
            cpu = hwloc_bitmap_next(core->cpuset, cpu);
            cpus[count++] = cpu;
        }
    }
    return count;
}

const char *sb_topology_set_memory(const sb_topology *topology, bool interleaves, const int *cpus,
                                   unsigned count, sb_error *error) {
    hwloc_bitmap_t nodes = hwloc_bitmap_dup(hwloc_topology_get_allowed_nodeset(topology->hwloc));
    if (nodes && !interleaves && count > 0)
        hwloc_bitmap_zero(nodes);
    for (unsigned i = 0; nodes && !interleaves && i < count; i++) {
        hwloc_obj_t cpu = hwloc_get_pu_obj_by_os_index(topology->hwloc, (unsigned)cpus[i]);
        if (cpu)
            hwloc_bitmap_or(nodes, nodes, cpu->nodeset);
    }
    int flags = HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET | HWLOC_MEMBIND_STRICT;
    bool is_set =
        nodes &&
        hwloc_set_membind(topology->hwloc, nodes,
                          interleaves ? HWLOC_MEMBIND_INTERLEAVE : HWLOC_MEMBIND_BIND, flags) == 0;
    if (!is_set)
        error->message = sb_format("the kernel does not place memory: %s", strerror(errno));
    const char *list = is_set ? list_of(nodes) : NULL;
    hwloc_bitmap_free(nodes);
    return list;
}

const char *sb_topology_why_no_siblings(const sb_topology *topology) {
    if (topology->facts.smt)
        return "there is no second core to run on";
    if (topology->facts.all_cpus > topology->facts.all_cores)
        return "no SMT on the fastest kind of core";
    return "no SMT: no core has two allowed hardware threads";
}
