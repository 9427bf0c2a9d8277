/* What `study --dry-run` prints: the plan, and how long it should take. */
#include "harness/study/study.h"

#include "harness/output/progress.h"
#include "harness/plan/comparison.h"

#include <stdio.h>

static bool needs_siblings(const sb_topology_facts *facts, const sb_comparison *comparison,
                           size_t cell, size_t arm) {
    sb_trial trial = sb_comparison_trial(comparison, cell, arm);
    return sb_param_index(trial.workload, "placement") >= 0 &&
           (sb_trial_is(&trial, "placement", "siblings") ||
            (sb_trial_is(&trial, "placement", "one-core") && !facts->may_hide_siblings));
}

/* Takes what the topology cannot hold out of the estimate, and returns those arms. */
static sb_strings skip_unplaceable(sb_lane *lane, const sb_topology *topology) {
    const sb_comparison *comparison = lane->comparison;
    const sb_topology_facts *facts = sb_topology_describe(topology);
    sb_strings arms = {0};
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            if (facts->smt || !needs_siblings(facts, comparison, cell, arm))
                continue;
            lane->cells[cell].treatments[arm].skip_note = sb_topology_why_no_siblings(topology);
            sb_treatment_account(&lane->cells[cell], arm, 0);
            sb_strings_add(&arms, comparison->arms.items[arm].label);
        }
    return arms;
}

static void print_keys(sb_keys keys) {
    for (size_t i = 0; i < keys.count; i++)
        if (!keys.items[i].listed.count &&
            (keys.items[i].param->kind != SB_PARAM_TEXT || keys.items[i].param->is_list))
            printf(" %s=%s", keys.items[i].param->name, sb_join(keys.items[i].spelt, ","));
}

static void print_listed_cells(sb_keys axes) {
    for (size_t line = 0; axes.count && line < axes.items[0].listed.count; line++) {
        fputs("\n    cell:", stdout);
        for (const sb_key *key = axes.items; key < axes.items + axes.count; key++)
            if (key->listed.count)
                printf(" %s=%s", key->param->name, key->spelt.items[key->listed.items[line]]);
    }
}

static void print_commands(const sb_comparison *comparison) {
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            sb_trial trial = sb_comparison_trial(comparison, cell, arm);
            if (!trial.workload->print_commands)
                continue;
            printf("    arm %s", comparison->arms.items[arm].label);
            for (size_t i = 0; i < comparison->axes.count; i++)
                printf(" %s=%s", comparison->axes.items[i].param->name,
                       sb_comparison_cell_value(comparison, cell, i));
            puts(" starts:");
            trial.workload->print_commands(&trial, "      ", sb_shell_quoted);
        }
}

static void print_lane(sb_lane *lane, const sb_topology *topology) {
    const sb_comparison *comparison = lane->comparison;
    sb_strings skipped = skip_unplaceable(lane, topology);
    if (comparison == lane->experiment->comparisons.items[0])
        printf("\n%s: %s\n", lane->experiment->name, lane->experiment->title);
    printf("  [%s] %zu trials, %.1f s\n    %s", comparison->name,
           comparison->reps * sb_comparison_round_size(comparison),
           comparison->reps * lane->round_ns / 1e9,
           comparison->arms.items[comparison->baseline].workload->name);
    print_keys(comparison->axes);
    print_keys(comparison->fixed);
    print_listed_cells(comparison->axes);
    printf("\n    arms: %s\n", sb_join(sb_comparison_labels(comparison), ", "));
    print_commands(comparison);
    if (skipped.count)
        printf("    skipped: %s (%s)\n", sb_join(skipped, ", "),
               sb_topology_why_no_siblings(topology));
}

static void print_total(const sb_study *study) {
    const sb_schedule *schedule = &study->schedule;
    unsigned last = schedule->rounds;
    if (study->budget_ns)
        last = sb_schedule_last_round(schedule, 0, study->run.profile->min_rounds,
                                      (double)study->budget_ns);
    printf("\nIn all: %zu trials in %u of %u rounds, about %s",
           sb_schedule_trials(schedule, 1, last), last, schedule->rounds,
           sb_time_span(sb_schedule_cost_ns(schedule, 1, last)));
    if (study->budget_ns)
        printf("; the budget is %s", sb_time_span((double)study->budget_ns));
    if (study->budget_ns && sb_schedule_cost_ns(schedule, 1, last) > (double)study->budget_ns)
        fputs(", so the slowest cells will be dropped", stdout);
    if (schedule->until_precise)
        printf(".\nAfter that, imprecise settings get more repetitions, up to %d%s", SB_MOST_BLOCKS,
               study->budget_ns ? ", while the budget lasts" : "");
    puts(".\nThe estimate counts windows and known warm-ups. Large data, long iterations and "
         "cache\nsimulation add "
         "to it, and missing peers take from it. Nothing was run.");
}

void sb_dry_run_print(sb_study *study) {
    const sb_topology_facts *facts = sb_topology_describe(study->run.topology);
    printf("Profile %s, for cores=%u cpus=%u (%s%s)\n", study->run.profile->name, facts->cores,
           facts->cpus, sb_topology_cpu_list(study->run.topology),
           facts->siblings_assumed ? ", and the siblings that switching SMT on should add" : "");
    for (size_t i = 0; i < study->schedule.lane_count; i++)
        print_lane(&study->schedule.lanes[i], study->run.topology);
    print_total(study);
}
