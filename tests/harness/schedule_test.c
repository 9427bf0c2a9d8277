/* From an experiment's text to the order of its trials, on made-up workloads and machines. */
#include "harness/plan/catalog.h"
#include "harness/plan/comparison.h"
#include "harness/plan/experiment.h"
#include "harness/study/repeats.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const sb_param size = {
    .name = "n", .kind = SB_PARAM_INTEGER, .fallback = "10", .min = 1, .max = 1e6};
static const sb_param duration = {
    .name = "duration", .kind = SB_PARAM_DURATION, .fallback = "1s", .min = 1, .max = 1e12};
static const sb_workload sized = {
    .name = "sized", .params = (const sb_param *const[]){&sb_param_threads, &size, NULL}};
static const sb_workload timed = {.name = "timed",
                                  .params =
                                      (const sb_param *const[]){&duration, &sb_param_threads, NULL},
                                  .once = true};

static const sb_topology_facts four_cores = {.cores = 4, .cpus = 8};
static const sb_topology_facts one_core = {.cores = 1, .cpus = 1};

static sb_experiment *plan(const char *text, const sb_topology_facts *machine, size_t profile) {
    int file = memfd_create("experiment", 0);
    dprintf(file, "%s", text);
    sb_plan_context context = {.machine = machine,
                               .profile = &sb_profiles[profile],
                               .workloads = (const sb_workload *const[]){&sized, &timed, NULL}};
    sb_experiment *experiment = sb_arena_alloc(1, sizeof *experiment);
    sb_source source;
    sb_error error;
    if (!sb_source_read(sb_format("/proc/self/fd/%d", file), &source, &error) ||
        !sb_experiment_plan("test", &source, &context, experiment, &error))
        fail_msg("%s", error.message);
    close(file);
    return experiment;
}

static sb_schedule schedule_of(const char *text) {
    sb_experiments experiments = {0};
    SB_APPEND(experiments, plan(text, &four_cores, SB_QUICK));
    sb_schedule schedule;
    sb_error error;
    assert_true(sb_schedule_make(&schedule, experiments, 1000000, &error));
    return schedule;
}

TEST(values_that_collapse_are_measured_once) {
    const char *text = "workload=sized\nthreads=1,cores,2*cpus\nexpect=cores beats 1\n";
    const sb_comparison *large = plan(text, &four_cores, SB_QUICK)->comparisons.items[0];
    assert_string_equal(sb_join(sb_comparison_labels(large), " "), "1 4 16");
    assert_string_equal(large->expectations.items[0].arm, "4");
    const sb_comparison *small = plan(text, &one_core, SB_QUICK)->comparisons.items[0];
    assert_string_equal(sb_join(sb_comparison_labels(small), " "), "1 2");
    assert_int_equal(small->expectations.count, 0);
}

TEST(a_profile_replaces_values_and_drops_what_it_cannot_test) {
    const char *text = "[experiment]\nworkload=sized\nn.smoke=7\nthreads=1,2\n"
                       "[a]\nn=5,6\nn.full=9\nexpect=2 beats 1 where n=6\nbaseline=threads=1\n"
                       "[b]\nprofiles=smoke\n";
    const sb_experiment *smoke = plan(text, &four_cores, SB_SMOKE);
    assert_int_equal(smoke->comparisons.items[0]->cell_count, 2);
    assert_int_equal(smoke->comparisons.items[0]->expectations.count, 1);
    assert_int_equal(sb_comparison_trial(smoke->comparisons.items[1], 0, 0).values[1].integer, 7);
    const sb_experiment *full = plan(text, &four_cores, SB_FULL);
    assert_int_equal(full->comparisons.count, 1);
    assert_int_equal(full->comparisons.items[0]->reps, 15);
    assert_int_equal(full->comparisons.items[0]->expectations.count, 0);
}

TEST(arms_of_different_workloads_share_the_cells) {
    const char *text = "threads=3,5\nn=8\narm=a: workload=sized\nbaseline=B\n"
                       "arm=b: workload=timed duration = 5 us\narm=c: workload=sized threads=1\n";
    const sb_comparison *comparison = plan(text, &four_cores, SB_QUICK)->comparisons.items[0];
    sb_trial a = sb_comparison_trial(comparison, 1, 0), b = sb_comparison_trial(comparison, 1, 1);
    sb_trial c = sb_comparison_trial(comparison, 1, 2);
    assert_int_equal(comparison->baseline, 1);
    assert_int_equal(sb_trial_integer(&a, "threads"), 5);
    assert_int_equal(sb_trial_integer(&a, "n"), 8);
    assert_int_equal(sb_trial_integer(&b, "threads"), 5);
    assert_int_equal(sb_trial_integer(&b, "duration"), 5000);
    assert_int_equal(sb_trial_integer(&c, "threads"), 1);
}

static const char three_by_three[] = "workload=sized\nthreads=1,2,3\nn=1,2,3\nbaseline=threads=2\n";

static void assert_is_block(const sb_planned_trial *trials, size_t count) {
    unsigned seen = 0;
    assert_int_equal(count, 4);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(trials[i].cell, trials[0].cell);
        assert_int_equal(trials[i].seed, trials[0].seed);
        assert_true(!trials[i].control || trials[i].arm == 1);
        seen |= 1U << (trials[i].control ? 3 : trials[i].arm);
    }
    assert_int_equal(seen, 0xf);
}

TEST(blocks_are_whole_and_evenly_shuffled) {
    unsigned cell_leads[3] = {0}, arm_leads[4] = {0};
    sb_schedule schedule = schedule_of(three_by_three);
    for (uint64_t seed = 0; seed < 600; seed++) {
        unsigned round = 1 + seed % 7, seen = 0;
        sb_cells cells = sb_schedule_round(&schedule, seed, round);
        sb_planned_trial trials[3][4];
        assert_int_equal(cells.count, 3);
        for (size_t i = 0; i < 3; i++) {
            assert_is_block(trials[i], sb_block_deal(cells.items[i], round, seed, trials[i]));
            seen |= 1U << trials[i]->cell;
        }
        assert_int_equal(seen, 7);
        assert_int_not_equal(trials[0]->seed, trials[1]->seed);
        cell_leads[trials[0]->cell]++;
        arm_leads[trials[0]->control ? 3 : trials[0]->arm]++;
    }
    for (size_t i = 0; i < 3; i++)
        assert_in_range(cell_leads[i], 160, 240);
    for (size_t i = 0; i < 4; i++)
        assert_in_range(arm_leads[i], 110, 190);
}

TEST(a_block_after_the_rounds_has_no_control_and_no_skipped_arm) {
    sb_schedule schedule = schedule_of(three_by_three);
    sb_cell *cell = schedule.cells.items[0];
    cell->treatments[0].skip_note = "absent";
    sb_planned_trial trials[4];
    assert_int_equal(sb_block_deal(cell, schedule.rounds + 1, 1, trials), 2);
    assert_int_equal(trials[0].arm + trials[1].arm, 3);
    assert_false(trials[0].control || trials[1].control);
}

/* Four experiments with one cell each. The first three are headlines, and the third soon has no use
 * for more time. */
TEST(headlines_share_two_thirds_of_the_time_whatever_their_blocks_cost) {
    const int64_t block_ns[] = {3000000, 700000, 1000000, 200000};
    sb_experiments experiments = {0};
    for (size_t i = 0; i < SB_COUNT(block_ns); i++)
        SB_APPEND(experiments, plan(i < 3 ? "workload=sized\nheadline=yes\n" : "workload=sized\n",
                                    &four_cores, SB_QUICK));
    sb_schedule schedule;
    assert_true(sb_schedule_make(&schedule, experiments, 1000000, &(sb_error){0}));
    for (size_t i = 0; i < schedule.cells.count; i++)
        schedule.cells.items[i]->imprecise = true;
    double left_ns = 930e6;
    for (sb_cell *cell; (cell = sb_next_cell(&schedule, false, left_ns, INFINITY));) {
        ptrdiff_t lane = cell->lane - schedule.lanes;
        sb_treatment_account(cell, 0, block_ns[lane]);
        left_ns -= (double)block_ns[lane];
        cell->imprecise = ++cell->blocks < 20 || lane != 2;
    }
    const double expected_ns[] = {300e6, 300e6, 20e6, 310e6};
    for (size_t i = 0; i < SB_COUNT(expected_ns); i++)
        assert_in_range(*schedule.lanes[i].experiment_spent_ns, expected_ns[i] - 4e6,
                        expected_ns[i] + 4e6);
    assert_true(left_ns >= 0);
}

TEST(the_measured_pace_decides_how_many_rounds_fit) {
    sb_schedule schedule = schedule_of("workload=timed\nthreads=1,2\nduration=1s\n");
    assert_in_range(sb_schedule_cost_ns(&schedule, 1, 7), 21e9, 22e9);
    assert_int_equal(sb_schedule_last_round(&schedule, 1, 5, 20e9), 7);
    sb_treatment_account(schedule.cells.items[0], 1, 2000000000);
    assert_int_equal(sb_schedule_last_round(&schedule, 1, 5, 21e9), 6);
    assert_int_equal(sb_schedule_last_round(&schedule, 1, 5, -1), 5);
    assert_int_equal(sb_schedule_last_round(&schedule, 1, 9, -1), 9);
}

TEST(the_built_in_experiments_suit_small_and_large_machines) {
    const sb_topology_facts large = {.cores = 128, .cpus = 256, .l2 = 1 << 21, .l3 = 1 << 28};
    const sb_topology_facts largest = {
        .cores = 192, .cpus = 384, .l2 = 1 << 20, .l3 = 1 << 25, .llc = 768 << 20};
    const sb_topology_facts *machines[] = {&one_core, &four_cores, &large, &largest};
    for (size_t i = 0; i < SB_COUNT(machines) * SB_PROFILE_COUNT; i++) {
        sb_plan_context context = {.machine = machines[i / SB_PROFILE_COUNT],
                                   .profile = &sb_profiles[i % SB_PROFILE_COUNT],
                                   .workloads = sb_workloads,
                                   .until_precise = sb_profiles[i % SB_PROFILE_COUNT].until_precise,
                                   .counters =
                                       sb_split("cycles instructions cache_references cache_misses "
                                                "l1d_misses branch_misses l2_misses llc_misses",
                                                " ")};
        sb_experiments experiments;
        sb_schedule schedule = {0};
        sb_error error;
        if (!sb_catalog_load((sb_strings){0}, &context, &experiments, &error) ||
            !sb_schedule_make(&schedule, experiments, context.profile->window_ns, &error))
            fail_msg("%s", error.message);
        double least = sb_schedule_cost_ns(&schedule, 1, context.profile->min_rounds);
        assert_true(least > 0);
        assert_true(!context.profile->budget_ns || least < (double)context.profile->budget_ns);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_that_collapse_are_measured_once),
        cmocka_unit_test(a_profile_replaces_values_and_drops_what_it_cannot_test),
        cmocka_unit_test(arms_of_different_workloads_share_the_cells),
        cmocka_unit_test(blocks_are_whole_and_evenly_shuffled),
        cmocka_unit_test(a_block_after_the_rounds_has_no_control_and_no_skipped_arm),
        cmocka_unit_test(headlines_share_two_thirds_of_the_time_whatever_their_blocks_cost),
        cmocka_unit_test(the_measured_pace_decides_how_many_rounds_fit),
        cmocka_unit_test(the_built_in_experiments_suit_small_and_large_machines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
