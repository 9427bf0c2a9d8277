#include "harness/machine.h"

#include "harness/counters.h"
#include "harness/json.h"
#include "workloads/support/work.h"

#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

static bool file_mentions(const char *path, const char *word) {
    char line[8192];
    bool found = false;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, word) != NULL;
    fclose(file);
    return found;
}

/* x86 has a flag for it. An Arm guest shows only in what its firmware calls the machine. */
static bool has_hypervisor(void) {
    return file_mentions("/proc/cpuinfo", " hypervisor") ||
           file_mentions("/sys/firmware/devicetree/base/compatible", "dummy-virt") ||
           file_mentions("/sys/class/dmi/id/sys_vendor", "QEMU") ||
           file_mentions("/sys/class/dmi/id/product_name", "Virtual");
}

/* An event can open and never count, so each is tried on a short loop. */
static sb_counts try_counters(void) {
    sb_events events;
    sb_counts counts = {.note = "no memory"};
    sb_events_default(&events);
    sb_counters *counters = sb_counters_open(&events);
    if (!counters)
        return counts;
    sb_counters_start(counters);
    sb_work_keep(sb_work((uint64_t)getpid(), 10000000));
    sb_counters_stop(counters);
    sb_counters_read(counters, &counts);
    sb_counters_close(counters);
    return counts;
}

static void write_topology(sb_json *json, const sb_topology_facts *facts) {
    sb_json_integer(json, "packages", facts->packages);
    sb_json_integer(json, "cores", facts->all_cores);
    sb_json_integer(json, "cpus", facts->all_cpus);
    sb_json_integer(json, "core_kinds", facts->core_kinds);
    sb_json_bool(json, "smt", facts->smt);
    sb_json_begin_object(json, "caches");
    const char *const names[] = {"l1", "l2", "l3"};
    const uint64_t sizes[] = {facts->l1, facts->l2, facts->l3};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        if (sizes[i])
            sb_json_unsigned(json, names[i], sizes[i]);
        else
            sb_json_null(json, names[i]);
    }
    sb_json_end_object(json);
}

static void write_counters(sb_json *json, const sb_counts *counts) {
    sb_json_begin_object(json, "counters");
    sb_json_bool(json, "available", counts->scope[0] != '\0');
    sb_json_string(json, "scope", counts->scope);
    const char *all = "counters: ";
    bool about_all = strncmp(counts->note, all, strlen(all)) == 0;
    sb_json_string(json, "reason", counts->note + (about_all ? strlen(all) : 0));
    sb_json_end_object(json);
}

static void write_environment(sb_json *json) {
    sb_json_begin_object(json, "environment");
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (!equals || strncmp(*entry, "HWLOC_", strlen("HWLOC_")) != 0)
            continue;
        char name[128];
        snprintf(name, sizeof name, "%.*s", (int)(equals - *entry), *entry);
        const char *slash = strrchr(equals, '/'); /* the folders of a path may name the user */
        sb_json_string(json, name, (slash ? slash : equals) + 1);
    }
    sb_json_end_object(json);
}

static void warn_if(sb_json *json, bool applies, const char *what, const char *fix) {
    if (!applies)
        return;
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "what", what);
    sb_json_string(json, "fix", fix);
    sb_json_end_object(json);
}

static void write_warnings(sb_json *json, const sb_topology_facts *facts, const sb_counts *counts,
                           bool hypervisor) {
    const char *governor = "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor";
    sb_json_begin_array(json, "warnings");
    warn_if(json, facts->pretended, "The topology is pretended, so placements mean nothing",
            "unset HWLOC_SYNTHETIC HWLOC_XMLFILE HWLOC_FSROOT");
    warn_if(json, hypervisor, "A hypervisor may share or move the CPUs", "run on bare metal");
    warn_if(json, access(governor, R_OK) == 0 && !file_mentions(governor, "performance"),
            "The CPU frequency follows the load", "sudo cpupower frequency-set -g performance");
    warn_if(json, strcmp(counts->scope, "user") == 0,
            "Counters miss the kernel, and with it the cost of parking",
            "sudo sysctl kernel.perf_event_paranoid=1");
    warn_if(json, strstr(counts->note, "perf_event_paranoid") != NULL,
            "Counters are forbidden to this user", "sudo sysctl kernel.perf_event_paranoid=1");
    sb_json_end_array(json);
}

void sb_machine_write(FILE *out, const sb_topology *topology, double work_steps_per_ns) {
    const sb_topology_facts *facts = sb_topology_describe(topology);
    sb_counts counts = try_counters();
    bool hypervisor = has_hypervisor();
    struct utsname system = {0};
    uname(&system);
    /* A kernel's local suffix can name its builder or host. */
    system.release[strspn(system.release, "0123456789.")] = '\0';

    sb_json json = {.out = out};
    sb_json_begin_object(&json, NULL);
    sb_json_integer(&json, "format", 1);
    sb_json_string(&json, "cpu_model", facts->cpu_model ? facts->cpu_model : "unknown");
    sb_json_string(&json, "architecture", system.machine);
    sb_json_string(&json, "kernel", system.release);
    sb_json_string(&json, "compiler", COMPILER);
    write_topology(&json, facts);
    sb_json_integer(&json, "memory_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    sb_json_bool(&json, "hypervisor", hypervisor);
    sb_json_real(&json, "work_steps_per_ns", work_steps_per_ns);
    write_counters(&json, &counts);
    write_environment(&json);
    write_warnings(&json, facts, &counts, hypervisor);
    sb_json_end_object(&json);
}
