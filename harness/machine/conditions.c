#include "harness/machine/conditions.h"

#include "harness/base/system_file.h"
#include "harness/machine/emulation.h"
#include "workloads/measure/ticks.h"

#include <stealbench/unstable.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Fewer ticks or periods than these say too little. */
enum { LEAST_TICKS = 200, LEAST_PERIODS = 10 };

static const char cpu_folder[] = "/sys/devices/system/cpu";

static const char *text_at(const char *root, const char *path) {
    return sb_file_text(sb_format("%s%s", root, path));
}

static const char *cpu_setting(const char *root, const char *name) {
    return text_at(root, sb_format("%s/%s", cpu_folder, name));
}

static double number_at(sb_strings words, size_t index) {
    return index < words.count ? strtod(words.items[index], NULL) : NAN;
}

static const char *governors(const char *root, const sb_topology *topology) {
    unsigned cores = sb_topology_describe(topology)->cores;
    int *cpus = sb_arena_alloc(cores, sizeof *cpus);
    unsigned count = sb_topology_place(topology, SB_PLACE_CORES, cores, cpus);
    sb_strings names = {0};
    for (unsigned i = 0; i < count; i++) {
        const char *name = cpu_setting(root, sb_format("cpu%d/cpufreq/scaling_governor", cpus[i]));
        if (*name)
            sb_strings_add(&names, name);
    }
    return sb_join(names, ", ");
}

static void read_turbo(const char *root, sb_conditions *conditions) {
    static const struct {
        const char *file, *off;
    } switches[] = {{"intel_pstate/no_turbo", "1"}, {"cpufreq/boost", "0"}};
    conditions->turbo = conditions->turbo_fix = "";
    for (size_t i = 0; i < SB_COUNT(switches) && !*conditions->turbo; i++) {
        const char *value = cpu_setting(root, switches[i].file);
        if (!*value)
            continue;
        conditions->turbo = strcmp(value, switches[i].off) == 0 ? "off" : "on";
        conditions->turbo_fix =
            sb_format("echo %s | sudo tee %s/%s", switches[i].off, cpu_folder, switches[i].file);
    }
}

static sb_system_totals tally(double part, double whole) {
    return (sb_system_totals){
        .part = part, .whole = whole, .share = whole > 0 ? part / whole : NAN};
}

static double field(sb_strings words, const char *name) {
    int index = sb_strings_find(words, name);
    return index < 0 ? NAN : number_at(words, (size_t)index + 1);
}

static void read_quota(const char *root, sb_conditions *conditions) {
    char folder[PATH_MAX];
    double quota = sb_cgroup_cpu_quota(sb_format("%s/proc/self/cgroup", root),
                                       sb_format("%s/proc/self/mountinfo", root), folder);
    sb_strings stat = sb_split(quota > 0 ? text_at(folder, "/cpu.stat") : "", " \n");
    conditions->cpu_quota = quota > 0 ? quota : NAN;
    conditions->throttled = tally(field(stat, "nr_throttled"), field(stat, "nr_periods"));
}

/* The first line is: cpu user nice system idle iowait irq softirq steal ... */
static sb_system_totals read_steal(const char *root) {
    enum { STEAL = 8 };
    const char *text = text_at(root, "/proc/stat");
    sb_strings words = sb_split(sb_trimmed(text, strcspn(text, "\n")), " ");
    double total = 0;
    for (size_t i = 1; i <= STEAL; i++)
        total += number_at(words, i);
    return tally(number_at(words, STEAL), total);
}

/* x86 has a flag for it. An Arm guest shows only in what its firmware calls the machine. */
static bool has_hypervisor(const char *root) {
    return strstr(text_at(root, "/proc/cpuinfo"), " hypervisor") || sb_is_qemu_board(root) ||
           *text_at(root, "/sys/hypervisor/type") ||
           strstr(text_at(root, "/sys/class/dmi/id/product_name"), "Virtual");
}

bool sb_is_virtual_machine(void) {
    return has_hypervisor("") && !*sb_emulation_evidence("");
}

sb_conditions sb_conditions_read(const char *root, const sb_topology *topology) {
    sb_strings load = sb_split(text_at(root, "/proc/loadavg"), " /");
    sb_conditions conditions = {
        .governor = governors(root, topology),
        .smt_control = cpu_setting(root, "smt/control"),
        .stolen = read_steal(root),
        .load = number_at(load, 0),
        .other_runnable = number_at(load, 3) - 1,
        .paranoid = sb_file_number(sb_format("%s/proc/sys/kernel/perf_event_paranoid", root)),
        .nmi_watchdog = sb_file_number(sb_format("%s/proc/sys/kernel/nmi_watchdog", root)),
        .trusts_counter = sb_kernel_trusts_counter(root),
        .hypervisor = has_hypervisor(root),
        .emulation = sb_emulation_evidence(root)};
    read_turbo(root, &conditions);
    read_quota(root, &conditions);
    return conditions;
}

static void narrow(sb_system_totals *start, sb_system_totals now, double least) {
    if (now.whole - start->whole >= least) {
        *start = tally(now.part - start->part, now.whole - start->whole);
        start->over_run = true;
    }
}

void sb_conditions_close(sb_conditions *conditions) {
    sb_conditions now;
    read_quota("", &now);
    narrow(&conditions->throttled, now.throttled, LEAST_PERIODS);
    narrow(&conditions->stolen, read_steal(""), LEAST_TICKS);
}
