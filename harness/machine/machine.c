#include "harness/machine/machine.h"

#include "harness/machine/core_clock.h"
#include "harness/machine/counter_check.h"

#include <math.h>
#include <string.h>
#include <sys/utsname.h>

enum { FEW_PROBES = 10 };

static const double noticeable_share = 0.01, tolerated_clock_error = 0.05;
static const char lower_paranoia[] = "sudo sysctl kernel.perf_event_paranoid=1";

static const char *meaning_of(const sb_event *event) {
    if (strcmp(event->column, "l2_misses") == 0 || strcmp(event->column, "llc_misses") == 0)
        return *event->name ? event->name : NULL;
    if (strcmp(event->column, "cache_misses") != 0 &&
        strcmp(event->column, "cache_references") != 0)
        return NULL;
    const char *level = sb_local_cache_events().generic_level;
    return level ? sb_format("%s %s", level, event->column + strlen("cache_"))
                 : "a level that the kernel chooses";
}

static sb_counts check_events(sb_machine *machine, const sb_events *all, unsigned from,
                              unsigned to) {
    unsigned count = to - from;
    const sb_event *first = all->list + from;
    sb_events events = {.switched_off = all->switched_off, .count = count};
    memcpy(events.list, first, count * sizeof *first);
    for (unsigned i = 0; i < count; i++)
        events.list[i].on_demand = false;
    sb_counts counts = sb_counters_check(&events);
    for (unsigned i = 0; i < count; i++) {
        const char *problem = counts.remarks[i] ? counts.remarks[i] : "could not be tried";
        sb_event_verdict verdict = {first[i].column, counts.counted[i] ? NULL : problem,
                                    meaning_of(&first[i])};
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
    machine.usual = check_events(&machine, events, 0, SB_ALWAYS_OPEN_EVENTS);
    check_events(&machine, events, SB_ALWAYS_OPEN_EVENTS, SB_USUAL_EVENTS);
    check_events(&machine, events, SB_USUAL_EVENTS, events->count);
    machine.clock_ghz = sb_core_clock_ghz();
    machine.clock_check = machine.usual.counted[0] ? sb_counters_check_clock(events->list) : NAN;
    sb_machine_probe(&machine, FEW_PROBES);
    return machine;
}

void sb_machine_probe(sb_machine *machine, unsigned probes) {
    probes = *machine->conditions.emulation ? 0 : probes; /* its timings would mean nothing */
    machine->cores = sb_survey_pair(machine->topology, SB_PLACE_CORES, probes);
    machine->siblings = sb_survey_pair(machine->topology, SB_PLACE_SIBLINGS, probes);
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
        warn(warnings, "This is a virtual machine, whose hypervisor may share or move its CPUs",
             "run on bare metal");
    if (facts->pretended)
        warn(warnings, "The topology is pretended, so placements mean nothing",
             "unset HWLOC_SYNTHETIC HWLOC_XMLFILE HWLOC_FSROOT");
    if (facts->mixes_kinds)
        warn(warnings, "The CPUs are of several kinds, so a ratio may compare the cores",
             "leave --cpus out");
    else if (facts->disparity)
        warn(warnings,
             sb_format("The cores in use differ in %s, so a ratio may compare the cores",
                       facts->disparity),
             "choose equal ones with --cpus; lstopo shows them");
    if (!conditions->trusts_counter)
        warn(warnings,
             "The kernel does not vouch for the CPU's time counter, so each wait is timed by a "
             "slower clock",
             "see why with dmesg | grep -i -e tsc -e clocksource");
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

const char *sb_counters_advice(const sb_machine *machine) {
    const sb_counts *counts = &machine->usual;
    if (strcmp(counts->scope, "user") == 0)
        return sb_format("To count the kernel's cycles and cache misses too, run: %s",
                         lower_paranoia);
    if (!strstr(counts->note, "forbidden"))
        return NULL;
    return sb_format("To allow hardware counters and the causes of slow requests, %s",
                     strstr(counts->note, "forbidden by") ? sb_format("run: %s", lower_paranoia)
                                                          : "give the container --cap-add PERFMON");
}

static void warn_of_counters(sb_warnings *warnings, const sb_machine *machine) {
    const sb_counts *counts = &machine->usual;
    if (strstr(counts->note, "--no-counters"))
        return;
    if (strcmp(counts->scope, "user") == 0)
        warn(warnings, "Counters miss the kernel, and with it the cost of parking", lower_paranoia);
    else if (strstr(counts->note, "forbidden by"))
        warn(warnings, "Counters are forbidden to this user", lower_paranoia);
    else if (strstr(counts->note, "forbidden"))
        warn(warnings, "Counters are forbidden by a filter on system calls",
             "in a container: docker run --cap-add PERFMON");
    else if (!*counts->scope)
        warn(warnings,
             sb_format("Hardware counters of cycles and cache misses: %s",
                       machine->events.items[0].problem),
             "run on bare metal, or let the guest use them, as with qemu -cpu host,pmu=on");
    if (strstr(counts->note, "miscounts"))
        warn(warnings, "The instruction counter miscounts a loop of known length, so IPC is wrong",
             "run on bare metal");
}

static void warn_of_working_counters(sb_warnings *warnings, const sb_machine *machine) {
    if (!*machine->usual.scope || *machine->conditions.emulation)
        return;
    if (machine->conditions.nmi_watchdog == 1)
        warn(warnings,
             "The NMI watchdog holds one counter, so the others may have to share the rest",
             "sudo sysctl kernel.nmi_watchdog=0");
    if (machine->conditions.hypervisor)
        warn(warnings,
             "Open counters slow each sleep and wake-up of a guest, which favours spinning",
             "judge times from a run with --no-counters");
    if (fabs(machine->clock_check - 1) > tolerated_clock_error)
        warn(warnings,
             sb_format("The counter finds %.2f cycles for each one of est_cycles",
                       machine->clock_check),
             "use the column cycles");
}

/* One stray probe is no evidence, so most of them must disagree with hwloc. */
static void warn_of_false_topology(sb_warnings *warnings, const sb_machine *machine) {
    static const char fix[] = "use placement=one-core or two-cores, and read the column "
                              "cpu_distance; or have the host pin the virtual CPUs";
    if (sb_topology_describe(machine->topology)->pretended)
        return;
    if (sb_survey_sibling_share(&machine->cores) > 0.5)
        warn(warnings,
             sb_format("CPUs %d and %d behave as siblings, although hwloc calls them two cores",
                       machine->cores.cpus[0], machine->cores.cpus[1]),
             fix);
    if (sb_survey_sibling_share(&machine->siblings) < 0.5)
        warn(warnings,
             sb_format("CPUs %d and %d behave as two cores, although hwloc calls them siblings",
                       machine->siblings.cpus[0], machine->siblings.cpus[1]),
             "have the host pin the virtual CPUs, or run on bare metal");
}

sb_warnings sb_machine_warnings(const sb_machine *machine) {
    sb_warnings warnings = {0};
    warn_of_platform(&warnings, &machine->conditions, sb_topology_describe(machine->topology));
    warn_of_rivals(&warnings, &machine->conditions, machine->topology);
    warn_of_counters(&warnings, machine);
    warn_of_working_counters(&warnings, machine);
    warn_of_false_topology(&warnings, machine);
    return warnings;
}
