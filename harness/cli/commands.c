/* What the commands share. */
#include "harness/cli/commands.h"

#include "harness/machine/counters.h"
#include "harness/machine/smt_switch.h"

#include <errno.h>
#include <stdio.h>

int sb_refuse(const sb_error *error) {
    fprintf(stderr, "stealbench: %s\n", error->message);
    return SB_EXIT_USAGE;
}

int sb_command_begin(int argc, char **argv, unsigned command, const char *usage,
                     sb_options *options) {
    sb_error error;
    if (!sb_options_parse(argc, argv, command, options, &error))
        return sb_refuse(&error);
    if (!options->help)
        return SB_CARRY_ON;
    sb_options_print_help(command, usage);
    return SB_EXIT_OK;
}

static bool choose_events(sb_strings extra, sb_study *study, sb_error *error) {
    sb_events_default(&study->events);
    for (size_t i = 0; i < study->events.count; i++)
        SB_APPEND(study->run.counters, study->events.list[i].column);
    for (size_t i = 0; i < extra.count; i++) {
        const char *name = extra.items[i];
        sb_events_demand(&study->events, name);
        if (sb_strings_find(study->run.counters, name) >= 0)
            continue;
        int failure = sb_events_add(&study->events, name, name);
        if (failure == -E2BIG)
            return SB_FAIL(error, "--events: the limit is %d events in all", SB_MAX_EVENTS);
        if (failure)
            return SB_FAIL(error, "--events: %s", sb_event_complaint(name));
        SB_APPEND(study->run.counters, name);
    }
    return true;
}

bool sb_study_prepare(const sb_options *options, sb_study *study, sb_plan_context *context,
                      sb_error *error) {
    static sb_topology *topology; /* needed until the program ends */
    /* First, because siblings that are offline are in no topology. */
    if (options->toggle_smt && !options->dry_run && !sb_smt_take_over(error))
        return false;
    if (!topology)
        topology = sb_topology_load(options->topology, error);
    if (!topology)
        return false;
    if (options->cpus && !sb_topology_select(topology, options->cpus, error))
        return sb_fail_at(error, "--cpus");
    if (options->toggle_smt && options->dry_run && !options->topology && sb_smt_is_off())
        sb_topology_assume_siblings(topology, sb_smt_threads_per_core());
    if (sb_is_virtual_machine())
        sb_topology_distrust(topology);
    if (!options->dry_run && !sb_topology_confine(topology, error))
        return false;
    *study = (sb_study){.run = {.profile = options->profile,
                                .topology = topology,
                                .seed = (uint64_t)options->seed,
                                .shard_index = options->shard.index,
                                .shard_count = options->shard.count,
                                .folder = options->out,
                                .csv_to_stdout = options->csv},
                        .timeout_ns = options->timeout_ns,
                        .probe = sb_probe_pair};
    if (options->no_counters && options->events.count)
        return SB_FAIL(error, "--events asks for counters, and --no-counters for none");
    if (!choose_events(options->events, study, error))
        return false;
    study->events.switched_off = options->no_counters;
    *context = (sb_plan_context){.machine = sb_topology_describe(topology),
                                 .profile = options->profile,
                                 .workloads = sb_workloads,
                                 .counters = study->run.counters,
                                 .reps = (unsigned)options->reps,
                                 .until_precise = options->profile->until_precise,
                                 .toggle_smt = options->toggle_smt,
                                 .no_slices = options->no_slices,
                                 .option_taken_for_key = sb_option_taken_for_key};
    return true;
}

/* A study keeps to the fastest kind of core. A program that is run as it is has them all. */
bool sb_program_begin(sb_options *options, sb_plan_context *context, sb_trial_spec *spec,
                      sb_error *error) {
    if (options->after_dashes == 0)
        return SB_FAIL(error, "no program is given: write -- PROGRAM [ARG]... at the end");
    options->arguments = sb_options_with_program(options);
    sb_options widened = *options;
    widened.dry_run = !options->cpus; /* which confines nothing */
    sb_study study;
    if (!sb_study_prepare(&widened, &study, context, error))
        return false;
    *spec = (sb_trial_spec){.topology = study.run.topology,
                            .seed = study.run.seed,
                            .window_ns = study.run.profile->window_ns};
    return true;
}
