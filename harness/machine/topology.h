/*
 * The CPUs that this process may use, and which of them a placement picks.
 *
 * A CPU is a hardware thread, named by its OS index. A core's CPUs are siblings. A placement stays
 * within one kind of core, because a ratio across kinds would compare the cores. Only an
 * explicit list of CPUs mixes kinds.
 */
#ifndef SB_HARNESS_TOPOLOGY_H
#define SB_HARNESS_TOPOLOGY_H

#include "harness/base/text.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct sb_topology sb_topology;

typedef enum {
    SB_PLACE_NONE,
    SB_PLACE_CORES,
    SB_PLACE_SIBLINGS,
    /* The first two CPUs of `siblings` and of `cores`. Where siblings may be hidden, both are the
     * first two of `cores`, and a probe must tell what those are at the moment. */
    SB_PLACE_ONE_CORE,
    SB_PLACE_TWO_CORES,
    /* One thread a core, as `cores`: only under the first L3, or on each L3 or socket in turn. */
    SB_PLACE_ONE_L3,
    SB_PLACE_SPREAD_L3,
    SB_PLACE_SPREAD_SOCKETS
} sb_placement;

typedef struct {
    unsigned cores, cpus; /* usable by a placement: allowed, and of the one kind */
    uint64_t l1, l2, l3;  /* bytes in one data cache above the first such core; 0 if unknown */
    uint64_t llc;         /* bytes in the outermost caches of all those cores together */
    bool smt;             /* `siblings` has a core to use */
    unsigned smt_cores, smt_cpus; /* those that `siblings` uses */
    bool siblings_assumed;        /* they are counted here, but cannot be placed on */
    bool may_hide_siblings;       /* a host may run two of these cores on one of its own */
    bool mixes_kinds;
    const char *disparity; /* in what the usable cores differ, or NULL */
    unsigned numa_nodes, packages, all_cores, all_cpus, core_kinds; /* allowed, of any kind */
    bool pretended;        /* hwloc was told what to see, by a file or by HWLOC_* variables */
    const char *cpu_model; /* NULL if unknown */
} sb_topology_facts;

/* This machine within the caller's affinity mask, or else the one that `xml_file` describes. */
sb_topology *sb_topology_load(const char *xml_file, sb_error *error);
void sb_topology_free(sb_topology *topology);

/* Keeps exactly the CPUs of a list such as "0,2,4-7", of whatever kinds. All must be allowed. */
bool sb_topology_select(sb_topology *topology, const char *list, sb_error *error);

/* For planning only: the facts become those of cores with this many hardware threads each. */
void sb_topology_assume_siblings(sb_topology *topology, unsigned threads_per_core);

/* Says that a hypervisor presents this topology. Call it after sb_topology_select. */
void sb_topology_distrust(sb_topology *topology);

/* Keeps the calling thread, and all that it starts, off the CPUs that no placement uses. */
bool sb_topology_confine(const sb_topology *topology, sb_error *error);

const sb_topology_facts *sb_topology_describe(const sb_topology *topology);
/* The CPUs that placements choose from, such as "0,2,4-7". */
const char *sb_topology_cpu_list(const sb_topology *topology);

/* False if `name` is no placement. smt-off picks the CPUs of `cores`. */
bool sb_placement_parse(const char *name, sb_placement *placement);

/* Writes the CPUs of the first `threads` threads to `cpus`, and returns how many there are: fewer
 * than `threads` if the placement runs out, and 0 if it has none on this machine. */
unsigned sb_topology_place(const sb_topology *topology, sb_placement placement, unsigned threads,
                           int *cpus);

/* For the calling thread, and all that it starts: takes memory only from the NUMA nodes of these
 * CPUs, or with no CPUs from any; or deals pages out over all nodes. Returns the nodes, such as
 * "0-1". */
const char *sb_topology_set_memory(const sb_topology *topology, bool interleaves, const int *cpus,
                                   unsigned count, sb_error *error);

/* Why sb_topology_place gives `siblings`, `one-core` or `two-cores` no CPUs. */
const char *sb_topology_why_no_siblings(const sb_topology *topology);

#endif
