#include "harness/cli/commands.h"
#include "workloads/measure/work.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static const char usage[] =
    "Usage: stealbench doctor [OPTION]...\n\n"
    "Shows the topology, how far apart two CPUs really are, which counters count, and what will\n"
    "distort results.";

enum { PROBES = 400 };

static void print_fact(const char *name, const char *value) {
    printf("  %-18s %s\n", name, *value ? value : "not reported");
}

static const char *number(double value, const char *unit) {
    return isnan(value) ? "" : sb_format("%.3g%s", value, unit);
}

static const char *cache(uint64_t bytes) {
    return bytes ? sb_format("%.0f KiB", (double)bytes / 1024) : "not reported";
}

static void print_topology(const sb_machine *machine) {
    const sb_topology_facts *facts = sb_topology_describe(machine->topology);
    puts("Topology");
    print_fact("CPU", facts->cpu_model ? facts->cpu_model : "");
    print_fact("kernel", sb_format("%s, %s", machine->kernel, machine->architecture));
    print_fact("allowed",
               sb_format("packages %u, cores %u, CPUs %u, kinds of core %u", facts->packages,
                         facts->all_cores, facts->all_cpus, facts->core_kinds));
    print_fact("in use", sb_format("cores %u, CPUs %u (%s)", facts->cores, facts->cpus,
                                   sb_topology_cpu_list(machine->topology)));
    print_fact("siblings", facts->smt
                               ? sb_format("cores %u, CPUs %u", facts->smt_cores, facts->smt_cpus)
                               : sb_topology_why_no_siblings(machine->topology));
    print_fact("caches", sb_format("L1d %s, L2 %s, L3 %s", cache(facts->l1), cache(facts->l2),
                                   cache(facts->l3)));
}

static void print_survey(const char *title, const sb_pair_survey *survey) {
    static const char *const meanings[SB_DISTANCE_COUNT] = {
        [SB_DISTANCE_SIBLINGS] = "one core",
        [SB_DISTANCE_NEAR] = "two cores that share a cache",
        [SB_DISTANCE_APART] = "two cores",
        [SB_DISTANCE_FAR] = "two chiplets or sockets"};
    if (survey->probes == 0)
        return;
    printf("\nCPUs %d and %d, %s, in %u probes\n", survey->cpus[0], survey->cpus[1], title,
           survey->probes);
    for (int each = SB_DISTANCE_SIBLINGS; each < SB_DISTANCE_MIXED; each++)
        if (survey->counts[each])
            print_fact(sb_distance_name((sb_distance)each),
                       sb_format("%.0f%%: %s; a cache line moves in %.0f ns",
                                 100.0 * survey->counts[each] / survey->probes, meanings[each],
                                 survey->line_ns[each]));
    if (survey->counts[SB_DISTANCE_UNKNOWN])
        print_fact("cannot tell",
                   sb_format("%.0f%%: other work disturbed the probe",
                             100.0 * survey->counts[SB_DISTANCE_UNKNOWN] / survey->probes));
    print_fact("load from memory", number(survey->memory_ns, " ns"));
    print_fact("core contended", number(round(100 * survey->contended_share), "% of the time"));
}

static void print_counters(const sb_machine *machine) {
    puts("\nCounters");
    for (size_t i = 0; i < machine->events.count; i++) {
        sb_event_verdict event = machine->events.items[i];
        const char *verdict = event.problem ? event.problem : "counts";
        print_fact(event.column,
                   event.meaning ? sb_format("%s (%s)", verdict, event.meaning) : verdict);
    }
    print_fact("scope", *machine->usual.scope ? machine->usual.scope : "none");
    print_fact("paranoid level", number(machine->conditions.paranoid, ""));
    double watchdog = machine->conditions.nmi_watchdog;
    print_fact("NMI watchdog", isnan(watchdog) ? "" : watchdog != 0 ? "on" : "off");
    print_fact("estimated clock", number(machine->clock_ghz, " GHz"));
    if (!isnan(machine->clock_check))
        print_fact("counted cycles", number(machine->clock_check, " for each estimated one"));
}

static void print_conditions(const sb_conditions *conditions) {
    puts("\nConditions");
    print_fact("governor", conditions->governor);
    print_fact("turbo", conditions->turbo);
    print_fact("SMT control", conditions->smt_control);
    print_fact("CPU quota",
               isnan(conditions->cpu_quota) ? "none" : number(conditions->cpu_quota, " CPUs"));
    if (!isnan(conditions->cpu_quota))
        print_fact("throttled", number(100 * conditions->throttled.share, "% of the periods"));
    print_fact("load average", number(conditions->load, ""));
    print_fact("steal time", number(100 * conditions->stolen.share, "% since boot"));
    print_fact("hypervisor", conditions->hypervisor ? "yes" : "no sign of one");
    print_fact("emulator", *conditions->emulation ? conditions->emulation : "no sign of one");
}

static void print_warnings(sb_warnings warnings) {
    puts(warnings.count ? "\nWhat will distort or limit results"
                        : "\nFound nothing that distorts results.");
    for (size_t i = 0; i < warnings.count; i++)
        printf("  %s\n    fix: %s\n", warnings.items[i].what, warnings.items[i].fix);
}

static bool survey(const sb_options *options, sb_study *study, sb_error *error) {
    sb_plan_context context;
    if (options->arguments.count > 0)
        return SB_FAIL(error, "doctor takes no argument such as '%s'",
                       sb_excerpt(options->arguments.items[0]));
    if (options->sysroot && access(sb_format("%s/.", options->sysroot), X_OK) != 0)
        return SB_FAIL(error, "--sysroot: cannot read %s: %s", options->sysroot, strerror(errno));
    if (!sb_study_prepare(options, study, &context, error))
        return false;
    study->run.machine = sb_machine_survey(options->sysroot ? options->sysroot : "",
                                           study->run.topology, &study->events);
    sb_machine_probe(&study->run.machine, PROBES);
    return true;
}

int sb_command_doctor(int argc, char **argv) {
    sb_options options;
    sb_study study;
    sb_error error;
    int status = sb_command_begin(argc, argv, SB_FOR_DOCTOR, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    if (!survey(&options, &study, &error))
        return sb_refuse(&error);
    if (options.json) {
        sb_machine_write(stdout, SB_FORMAT, &study.run.machine, sb_work_calibrate());
        return SB_EXIT_OK;
    }
    print_topology(&study.run.machine);
    print_survey("which hwloc calls two cores", &study.run.machine.cores);
    print_survey("which hwloc calls siblings", &study.run.machine.siblings);
    print_counters(&study.run.machine);
    print_conditions(&study.run.machine.conditions);
    print_warnings(sb_machine_warnings(&study.run.machine));
    return SB_EXIT_OK;
}
