/* Whole studies on a scripted host, which makes two CPUs siblings for a while or never. */
#include "harness/plan/catalog.h"
#include "harness/study/study.h"
#include "harness/trial/child.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static sb_outcome succeed(sb_trial *trial) {
    trial->ops = 1;
    return SB_OK;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    return succeed(trial);
}

static const sb_workload empty = {.name = "empty",
                                  .params = (const sb_param *const[]){&sb_param_placement, NULL},
                                  .metrics = (const char *const[]){NULL},
                                  .once = true,
                                  .setup = succeed,
                                  .run = run,
                                  .verify = succeed};
static const sb_workload *const workloads[] = {&empty, NULL};

/* The rows so far: o for the other comparison, 1 and 2 for one core and two, and - for a skip. */
static char rows[256];
static size_t first_row_on_siblings, rows_on_siblings;

static void observe(void *unused, const sb_planned_trial *trial, const sb_trial_row *row) {
    (void)unused;
    assert_true(strlen(rows) + 1 < sizeof rows);
    rows[strlen(rows)] = "o12-"[!row->measured ? 3 : trial->comparison->index ? 1 + trial->arm : 0];
}

/* The CPUs move after the last trial on siblings has been probed, and before the next begins. */
static sb_probe probe(const int cpus[2]) {
    (void)cpus;
    bool siblings = strlen(rows) - first_row_on_siblings < rows_on_siblings;
    return (sb_probe){.distance = siblings ? SB_DISTANCE_SIBLINGS : SB_DISTANCE_NEAR};
}

static void run_study(size_t first, size_t count) {
    memset(rows, 0, sizeof rows);
    first_row_on_siblings = first;
    rows_on_siblings = count;
    sb_error error;
    sb_topology *topology = sb_topology_load(NULL, &error);
    sb_topology_distrust(topology);
    if (!sb_topology_describe(topology)->may_hide_siblings) {
        sb_topology_free(topology);
        skip(); /* it needs two cores without siblings */
    }
    int file = memfd_create("experiment", 0);
    dprintf(file, "workload=empty\n[other]\nreps=4\n[smt]\nplacement=one-core,two-cores\n");
    sb_profile profile = sb_profiles[SB_QUICK];
    profile.sibling_wait_ns = 1;
    sb_plan_context context = {.machine = sb_topology_describe(topology),
                               .profile = &sb_profiles[SB_QUICK],
                               .workloads = workloads,
                               .until_precise = true};
    sb_study study = {
        .run = {.profile = &profile, .topology = topology}, .probe = probe, .observe = observe};
    assert_true(sb_catalog_load(sb_split(sb_format("/proc/self/fd/%d", file), ""), &context,
                                &study.run.experiments, &error) &&
                sb_schedule_make(&study.schedule, study.run.experiments, 1, &error));
    sb_study_find_hidden_siblings(&study);
    sb_study_run(&study);
    assert_int_equal(study.run.state, SB_STUDY_COMPLETE);
    close(file);
    sb_topology_free(topology);
}

/* Each of the first four blocks has a control, which is one more trial of its first arm. */
TEST(siblings_are_used_at_once_and_only_for_the_arms_that_need_them) {
    run_study(3, 1 + 4 * 2 + 1);
    assert_string_equal(rows, "oooo11111111122222oooo");
}

TEST(a_brief_chance_is_kept_and_the_missing_blocks_are_explained) {
    run_study(3, 1 + 2);
    assert_string_equal(rows, "oooo112oooo---------");
}

TEST(without_siblings_no_trial_of_theirs_starts) {
    run_study(0, 0);
    assert_string_equal(rows, "oooooooo------------");
}

int main(int argc, char **argv) {
    sb_trial_serve(argc, argv, workloads);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(siblings_are_used_at_once_and_only_for_the_arms_that_need_them),
        cmocka_unit_test(a_brief_chance_is_kept_and_the_missing_blocks_are_explained),
        cmocka_unit_test(without_siblings_no_trial_of_theirs_starts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
