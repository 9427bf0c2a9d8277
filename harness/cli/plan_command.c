/* `plan`: the CPUs that a placement uses, on this machine or on a described one. */
#include "harness/cli/commands.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define PLACEMENTS "cores or siblings, or one-l3, spread-l3 or spread-sockets"

static const char usage[] =
    "usage: stealbench plan --placement NAME --threads N [--cpus LIST] [--topology FILE.xml]\n"
    "NAME is " PLACEMENTS ".\n";

typedef struct {
    const char *placement, *threads, *topology, *cpus;
} request;

SB_PRINTF(1) static int refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("stealbench: ", stderr);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    return SB_EXIT_USAGE;
}

/* Returns an exit status, or SB_CARRY_ON. */
static int read_options(int argc, char **argv, request *asked) {
    static const struct option options[] = {{"placement", required_argument, NULL, 'p'},
                                            {"threads", required_argument, NULL, 'n'},
                                            {"topology", required_argument, NULL, 't'},
                                            {"cpus", required_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    optind = 0;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        switch (option) {
        case 'p':
            asked->placement = optarg;
            break;
        case 'n':
            asked->threads = optarg;
            break;
        case 't':
            asked->topology = optarg;
            break;
        case 'c':
            asked->cpus = optarg;
            break;
        case 'h':
            printf("%sPrints the OS index of each thread's CPU.\n", usage);
            return SB_EXIT_OK;
        case ':':
            return refuse("%s needs a value\n%s", argv[optind - 1], usage);
        default:
            if (optopt)
                return refuse("unknown option '-%c'\n%s", optopt, usage);
            return refuse("unknown option '%s'\n%s", argv[optind - 1], usage);
        }
    }
    if (optind < argc)
        return refuse("unexpected argument '%s'\n%s", argv[optind], usage);
    return SB_CARRY_ON;
}

static int print_plan(const sb_topology *topology, const char *name, sb_placement placement,
                      unsigned threads) {
    int cpus[SB_MAX_THREADS];
    unsigned count = sb_topology_place(topology, placement, threads, cpus);
    if (count == 0 && placement == SB_PLACE_SIBLINGS)
        return refuse("--placement siblings: %s\n", sb_topology_why_no_siblings(topology));
    const sb_topology_facts *facts = sb_topology_describe(topology);
    if (count < threads)
        return refuse("--threads %u: placement %s holds at most %u here%s\n", threads, name, count,
                      facts->cpus < facts->all_cpus
                          ? ", because it keeps to the fastest kind of core; --cpus mixes kinds"
                          : "");
    for (unsigned i = 0; i < count; i++)
        printf("%d%c", cpus[i], i + 1 < count ? ',' : '\n');
    return SB_EXIT_OK;
}

int sb_command_plan(int argc, char **argv) {
    request asked = {0};
    int status = read_options(argc, argv, &asked);
    if (status != SB_CARRY_ON)
        return status;
    if (!asked.placement || !asked.threads)
        return refuse("plan needs %s\n%s", asked.placement ? "--threads" : "--placement", usage);

    sb_placement placement;
    if (!sb_placement_parse(asked.placement, &placement) ||
        (placement != SB_PLACE_CORES && placement != SB_PLACE_SIBLINGS &&
         placement < SB_PLACE_ONE_L3))
        return refuse("--placement '%s': expected " PLACEMENTS "\n", asked.placement);
    char *end;
    long threads = strtol(asked.threads, &end, 10);
    if (*end || threads < 1 || threads > SB_MAX_THREADS)
        return refuse("--threads '%s': expected a whole number from 1 to %d\n", asked.threads,
                      SB_MAX_THREADS);

    sb_error error;
    sb_topology *topology = sb_topology_load(asked.topology, &error);
    if (!topology)
        return sb_refuse(&error);
    if (asked.cpus && !sb_topology_select(topology, asked.cpus, &error))
        status = refuse("--cpus: %s\n", error.message);
    else
        status = print_plan(topology, asked.placement, placement, (unsigned)threads);
    sb_topology_free(topology);
    return status;
}
