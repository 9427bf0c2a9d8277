#include "harness/machine/machine.h"

#include "harness/machine/counter_probe.h"

#include <math.h>
#include <string.h>
#include <sys/utsname.h>

static const double noticeable_share = 0.01;
static const char lower_paranoia[] = "sudo sysctl kernel.perf_event_paranoid=1";

static sb_counts probe(sb_machine *machine, const sb_event *first, unsigned count) {
    sb_events events = {.count = count};
    memcpy(events.list, first, count * sizeof *first);
    sb_counts counts = sb_counters_probe(&events);
    for (unsigned i = 0; i < count; i++) {
        const char *problem = counts.remarks[i] ? counts.remarks[i] : "could not be tried";
        sb_event_verdict verdict = {first[i].column, counts.counted[i] ? NULL : problem};
        SB_APPEND(machine->events, verdict);
    }
    return counts;
}

const char *sb_kernel_version(void) {
    struct utsname system = {0};
    uname(&system);
    return sb_trimmed(system.release, strspn(system.release, "0123456789."));
}

sb_machine sb_machine_survey(const char *root, const sb_topology *topology,
                             const sb_events *events) {
    struct utsname system = {0};
    uname(&system);
    sb_machine machine = {.topology = topology,
                          .architecture = sb_format("%s", system.machine),
                          .kernel = sb_kernel_version(),
                          .conditions = sb_conditions_read(root, topology)};
    machine.usual = probe(&machine, events->list, SB_USUAL_EVENTS);
    probe(&machine, events->list + SB_USUAL_EVENTS, events->count - SB_USUAL_EVENTS);
    return machine;
}

static void warn(sb_warnings *warnings, const char *what, const char *fix) {
    SB_APPEND(*warnings, ((sb_warning){what, fix}));
}

static void warn_of_platform(sb_warnings *warnings, const sb_conditions *conditions,
                             const sb_topology_facts *facts) {
    if (*conditions->emulation)
        warn(warnings,
             sb_format("Emulated (%s): times and counts describe the emulator, not a CPU",
                       conditions->emulation),
             "run on real hardware");
    else if (conditions->hypervisor)
        warn(warnings, "A hypervisor may share or move the CPUs", "run on bare metal");
    if (facts->pretended)
        warn(warnings, "The topology is pretended, so placements mean nothing",
             "unset HWLOC_SYNTHETIC HWLOC_XMLFILE HWLOC_FSROOT");
    if (facts->mixes_kinds)
        warn(warnings, "The CPUs are of several kinds, so a ratio may compare the cores",
             "leave --cpus out");
    if (strcmp(conditions->smt_control, "off") == 0)
        warn(warnings, "SMT is switched off, so the arms on siblings are skipped",
             "echo on | sudo tee /sys/devices/system/cpu/smt/control");
    if (*conditions->governor && strcmp(conditions->governor, "performance") != 0)
        warn(warnings, sb_format("The CPU frequency follows the governor %s", conditions->governor),
             "sudo cpupower frequency-set -g performance");
    if (strcmp(conditions->turbo, "on") == 0)
        warn(warnings, "Turbo is on, so a core runs faster while the others idle",
             conditions->turbo_fix);
}

static void warn_of_rivals(sb_warnings *warnings, const sb_conditions *conditions,
                           const sb_topology *topology) {
    const char *lift_quota = "lift the quota, as with docker update --cpu-quota -1 CONTAINER or "
                             "sudo systemctl set-property UNIT CPUQuota=";
    unsigned cpus = sb_topology_describe(topology)->cpus;
    if (conditions->cpu_quota < cpus)
        warn(warnings,
             sb_format("A quota of %.3g CPUs will stall threads that run on %u",
                       conditions->cpu_quota, cpus),
             sb_format("use fewer with --cpus, or %s", lift_quota));
    if (conditions->throttled.share >= noticeable_share)
        warn(warnings,
             sb_format("The CPU quota throttled %.0f%% of its periods %s",
                       100 * conditions->throttled.share,
                       conditions->throttled.over_run ? "during the run" : "so far"),
             lift_quota);
    /* The average alone would blame the build that has just ended. */
    if (conditions->load >= 1 && conditions->other_runnable >= 1)
        warn(warnings,
             sb_format("Other work is running: the load average is %.1f", conditions->load),
             "stop what ps -eo pid,pcpu,comm --sort=-pcpu lists first");
    if (conditions->stolen.share >= noticeable_share)
        warn(warnings,
             sb_format("The hypervisor stole %.0f%% of the CPU time %s",
                       100 * conditions->stolen.share,
                       conditions->stolen.over_run ? "during the run" : "since boot"),
             "run on dedicated CPUs or bare metal");
}

static void warn_of_counters(sb_warnings *warnings, const sb_machine *machine) {
    const sb_counts *counts = &machine->usual;
    if (strcmp(counts->scope, "user") == 0)
        warn(warnings, "Counters miss the kernel, and with it the cost of parking", lower_paranoia);
    else if (strstr(counts->note, "forbidden by"))
        warn(warnings, "Counters are forbidden to this user", lower_paranoia);
    else if (strstr(counts->note, "forbidden"))
        warn(warnings, "Counters are forbidden by a filter on system calls",
             "in a container: docker run --cap-add PERFMON");
    else if (!*counts->scope)
        warn(warnings, sb_format("No hardware counters: %s", machine->events.items[0].problem),
             "run on bare metal, or give the guest a PMU, as with qemu -cpu host,pmu=on");
    if (strstr(counts->note, "miscounts"))
        warn(warnings, "The instruction counter miscounts a loop of known length, so IPC is wrong",
             "run on bare metal");
}

sb_warnings sb_machine_warnings(const sb_machine *machine) {
    sb_warnings warnings = {0};
    warn_of_platform(&warnings, &machine->conditions, sb_topology_describe(machine->topology));
    warn_of_rivals(&warnings, &machine->conditions, machine->topology);
    warn_of_counters(&warnings, machine);
    return warnings;
}
