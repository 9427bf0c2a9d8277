/* `plan`: the CPUs that a placement uses, on this machine or on a described one. */
#include "harness/cli/commands.h"

#include <stdio.h>

static const char usage[] = "Usage: stealbench plan --placement NAME --threads N [OPTION]...\n\n"
                            "Prints the OS index of each thread's CPU.";

static bool print_cpus(const sb_topology *topology, const char *name, unsigned threads,
                       sb_error *error) {
    sb_placement placement;
    if (!sb_placement_parse(name, &placement) ||
        (placement != SB_PLACE_CORES && placement != SB_PLACE_SIBLINGS &&
         placement < SB_PLACE_ONE_L3))
        return SB_FAIL(error, "--placement '%s': expected " SB_PLANNED_PLACEMENTS, name);
    int cpus[SB_MAX_THREADS];
    unsigned count = sb_topology_place(topology, placement, threads, cpus);
    if (count == 0 && placement == SB_PLACE_SIBLINGS)
        return SB_FAIL(error, "--placement siblings: %s", sb_topology_why_no_siblings(topology));
    const sb_topology_facts *facts = sb_topology_describe(topology);
    if (count < threads)
        return SB_FAIL(error, "--threads %u: placement %s holds at most %u here%s", threads, name,
                       count,
                       facts->cpus < facts->all_cpus
                           ? ", because it keeps to the fastest kind of core; --cpus mixes kinds"
                           : "");
    for (unsigned i = 0; i < count; i++)
        printf("%d%c", cpus[i], i + 1 < count ? ',' : '\n');
    return true;
}

static bool plan(const sb_options *options, sb_error *error) {
    if (options->arguments.count > 0)
        return SB_FAIL(error, "unexpected argument '%s'", sb_excerpt(options->arguments.items[0]));
    if (!options->placement || !options->threads)
        return SB_FAIL(error, "plan needs %s\n%s", options->placement ? "--threads" : "--placement",
                       usage);
    sb_topology *topology = sb_topology_load(options->topology, error);
    if (!topology)
        return false;
    bool printed =
        options->cpus && !sb_topology_select(topology, options->cpus, error)
            ? sb_fail_at(error, "--cpus")
            : print_cpus(topology, options->placement, (unsigned)options->threads, error);
    sb_topology_free(topology);
    return printed;
}

int sb_command_plan(int argc, char **argv) {
    sb_options options;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_PLAN, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    return plan(&options, &error) ? SB_EXIT_OK : sb_refuse(&error);
}
