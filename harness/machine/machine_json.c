/* machine.json, as docs/run-folder.md describes it. */
#include "harness/base/json.h"
#include "harness/machine/machine.h"

#include <string.h>
#include <unistd.h>

#ifdef __clang__
#define COMPILER "clang " __clang_version__
#else
#define COMPILER "gcc " __VERSION__
#endif

static void write_topology(sb_json *json, const sb_topology_facts *facts) {
    sb_json_integer(json, "packages", facts->packages);
    sb_json_integer(json, "numa_nodes", facts->numa_nodes);
    sb_json_integer(json, "cores", facts->all_cores);
    sb_json_integer(json, "cpus", facts->all_cpus);
    sb_json_integer(json, "core_kinds", facts->core_kinds);
    sb_json_bool(json, "smt", facts->smt);
    sb_json_begin_object(json, "caches");
    const char *const names[] = {"l1", "l2", "l3"};
    const uint64_t sizes[] = {facts->l1, facts->l2, facts->l3};
    for (size_t i = 0; i < SB_COUNT(sizes); i++) {
        if (sizes[i])
            sb_json_unsigned(json, names[i], sizes[i]);
        else
            sb_json_null(json, names[i]);
    }
    sb_json_end_object(json);
}

static void write_counters(sb_json *json, const sb_machine *machine) {
    const sb_counts *counts = &machine->usual;
    sb_json_begin_object(json, "counters");
    sb_json_bool(json, "available", counts->scope[0] != '\0');
    sb_json_string(json, "scope", counts->scope);
    const char *all = "counters: ";
    bool about_all = strncmp(counts->note, all, strlen(all)) == 0;
    sb_json_string(json, "reason", counts->note + (about_all ? strlen(all) : 0));
    sb_json_real(json, "paranoid", machine->conditions.paranoid);
    sb_json_begin_object(json, "events");
    for (size_t i = 0; i < machine->events.count; i++) {
        sb_event_verdict event = machine->events.items[i];
        sb_json_string(json, event.column, event.problem ? event.problem : "counts");
    }
    sb_json_end_object(json);
    sb_json_begin_object(json, "meanings");
    for (size_t i = 0; i < machine->events.count; i++)
        if (machine->events.items[i].meaning)
            sb_json_string(json, machine->events.items[i].column, machine->events.items[i].meaning);
    sb_json_end_object(json);
    sb_json_real(json, "nmi_watchdog", machine->conditions.nmi_watchdog);
    sb_json_real(json, "cycles_per_est_cycle", machine->clock_check);
    sb_json_end_object(json);
}

static void write_survey(sb_json *json, const char *key, const sb_pair_survey *survey) {
    if (survey->probes == 0) {
        sb_json_null(json, key);
        return;
    }
    sb_json_begin_object(json, key);
    sb_json_string(json, "cpus", sb_format("%d,%d", survey->cpus[0], survey->cpus[1]));
    for (int each = 0; each < SB_DISTANCE_MIXED; each++) {
        sb_json_begin_object(json, sb_distance_name((sb_distance)each));
        sb_json_integer(json, "probes", survey->counts[each]);
        sb_json_real(json, "line_ns", survey->line_ns[each]);
        sb_json_end_object(json);
    }
    sb_json_real(json, "memory_ns", survey->memory_ns);
    sb_json_real(json, "contended_share", survey->contended_share);
    sb_json_end_object(json);
}

static void write_if_known(sb_json *json, const char *key, const char *text) {
    sb_json_string(json, key, *text ? text : NULL);
}

static void write_tally(sb_json *json, const char *key, sb_system_totals tally) {
    sb_json_begin_object(json, key);
    sb_json_real(json, "share", tally.share);
    sb_json_bool(json, "over_run", tally.over_run);
    sb_json_end_object(json);
}

static void write_conditions(sb_json *json, const sb_conditions *conditions) {
    sb_json_bool(json, "hypervisor", conditions->hypervisor);
    sb_json_bool(json, "trusts_counter", conditions->trusts_counter);
    sb_json_bool(json, "emulated", *conditions->emulation != '\0');
    write_if_known(json, "emulation", conditions->emulation);
    write_if_known(json, "governor", conditions->governor);
    write_if_known(json, "turbo", conditions->turbo);
    write_if_known(json, "smt_control", conditions->smt_control);
    sb_json_real(json, "cpu_quota", conditions->cpu_quota);
    write_tally(json, "throttled", conditions->throttled);
    sb_json_real(json, "load", conditions->load);
    write_tally(json, "stolen", conditions->stolen);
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

static void write_warnings(sb_json *json, sb_warnings warnings) {
    sb_json_begin_array(json, "warnings");
    for (size_t i = 0; i < warnings.count; i++) {
        sb_json_begin_object(json, NULL);
        sb_json_string(json, "what", warnings.items[i].what);
        sb_json_string(json, "fix", warnings.items[i].fix);
        sb_json_end_object(json);
    }
    sb_json_end_array(json);
}

void sb_machine_write(FILE *out, int format, const sb_machine *machine, double work_steps_per_ns) {
    const sb_topology_facts *facts = sb_topology_describe(machine->topology);
    sb_json json = {.out = out};
    sb_json_begin_object(&json, NULL);
    sb_json_integer(&json, "format", format);
    sb_json_string(&json, "cpu_model", facts->cpu_model ? facts->cpu_model : "unknown");
    sb_json_string(&json, "architecture", machine->architecture);
    sb_json_string(&json, "kernel", machine->kernel);
    sb_json_string(&json, "compiler", COMPILER);
    write_topology(&json, facts);
    sb_json_string(&json, "cpus_used", sb_topology_cpu_list(machine->topology));
    sb_json_integer(&json, "memory_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    write_conditions(&json, &machine->conditions);
    sb_json_real(&json, "work_steps_per_ns", work_steps_per_ns);
    sb_json_real(&json, "clock_ghz", machine->clock_ghz);
    write_survey(&json, "probed_cores", &machine->cores);
    write_survey(&json, "probed_siblings", &machine->siblings);
    write_counters(&json, machine);
    write_environment(&json);
    write_warnings(&json, sb_machine_warnings(machine));
    sb_json_end_object(&json);
}
