/* The probe's verdicts on given timings, and trials on a scripted host that moves two CPUs. */
#include "harness/machine/placement_survey.h"
#include "harness/study/probed.h"
#include "tests/support/test.h"

#include <errno.h>
#include <math.h>
#include <string.h>

static sb_probe_timings steady(double slowdown, double line_ns, double memory_ns) {
    sb_probe_timings timings;
    for (int round = 0; round < SB_PROBE_ROUNDS; round++) {
        timings.beside_pause[round] = 2000;
        timings.beside_work[round] = 2000 * slowdown;
        timings.line[round] = line_ns;
        timings.memory[round] = memory_ns;
    }
    return timings;
}

static sb_distance verdict(double slowdown, double line_ns, double memory_ns) {
    sb_probe_timings timings = steady(slowdown, line_ns, memory_ns);
    return sb_distance_of(&timings);
}

TEST(distances_follow_from_ratios_at_any_speed) {
    for (int scale = 1; scale <= 100; scale *= 10) {
        assert_int_equal(verdict(1.9, 11 * scale, 120 * scale), SB_DISTANCE_SIBLINGS);
        assert_int_equal(verdict(1.0, 28 * scale, 120 * scale), SB_DISTANCE_NEAR);
        assert_int_equal(verdict(1.0, 72 * scale, 120 * scale), SB_DISTANCE_APART);
        assert_int_equal(verdict(1.0, 111 * scale, 120 * scale), SB_DISTANCE_FAR);
    }
}

TEST(doubtful_timings_give_no_verdict) {
    assert_int_equal(verdict(1.18, 28, 120), SB_DISTANCE_UNKNOWN);
    assert_int_equal(verdict(1.9, 111, 120), SB_DISTANCE_UNKNOWN);
    assert_int_equal(verdict(1.0, 0, 0), SB_DISTANCE_UNKNOWN);
}

TEST(an_interrupt_in_one_round_changes_nothing) {
    sb_probe_timings cores = steady(1, 28, 120), siblings = steady(1.9, 11, 120);
    cores.beside_work[3] = cores.line[0] = siblings.beside_pause[3] = 1e6;
    assert_int_equal(sb_distance_of(&cores), SB_DISTANCE_NEAR);
    assert_int_equal(sb_distance_of(&siblings), SB_DISTANCE_SIBLINGS);
}

static sb_probe probe_of(char letter) {
    static const char letters[] = "?snaf";
    sb_distance distance = (sb_distance)(strchr(letters, letter) - letters);
    return distance ? (sb_probe){distance, 10.0 * distance, 120, 4, 3} : sb_no_probe;
}

static sb_probe merged(char first, char second) {
    return sb_probes_merge((sb_probe[]){probe_of(first), probe_of(second)}, 2);
}

TEST(probes_that_disagree_are_mixed) {
    assert_int_equal(merged('n', 'f').distance, SB_DISTANCE_MIXED);
    assert_int_equal(merged('a', 's').distance, SB_DISTANCE_MIXED);
    assert_int_equal(merged('a', 'f').distance, SB_DISTANCE_FAR);
    assert_int_equal(merged('?', '?').distance, SB_DISTANCE_UNKNOWN);
    assert_true(merged('n', 'f').line_ns == 30 && merged('?', 'n').line_ns == 20);
}

TEST(a_survey_finds_contention_against_its_best_probes) {
    sb_probe probes[10];
    for (int i = 0; i < 10; i++)
        probes[i] = probe_of("snnnnnff??"[i]);
    probes[1].add_ipc = probes[2].add_ipc = 2.2;
    sb_pair_survey survey = sb_survey_of(probes, 10);
    assert_true(survey.contended_share == 0.25 && sb_survey_sibling_share(&survey) == 0.125);
    assert_true(survey.line_ns[SB_DISTANCE_FAR] == 40 && isnan(survey.line_ns[SB_DISTANCE_APART]));
    survey = sb_survey_of(probes + 6, 4);
    assert_true(isnan(survey.contended_share) && isnan(sb_survey_sibling_share(&survey)));
}

/* The host answers each probe with the next letter of its script, and repeats the last one. */
static struct {
    const char *script;
    char latest;
    int64_t executions;
    int slices, strays; /* of an execution; and all that began while the CPUs were not siblings */
    sb_status status;
    sig_atomic_t stop;
    sb_pair_search search;
    sb_trial_row rows[3];
} host;

static sb_probe scripted_probe(const int cpus[2]) {
    assert_int_not_equal(cpus[0], cpus[1]);
    host.latest = *host.script;
    host.script += host.script[1] != '\0';
    return probe_of(host.latest);
}

static int execute(void *context, const sb_trial_spec *specs, size_t count, sb_trial_row *rows) {
    (void)context;
    host.executions++;
    char began_as = host.latest;
    for (int slice = 0; specs->watch && slice < host.slices; slice++) {
        specs->watch->before(specs->watch);
        began_as = host.latest;
        host.strays += began_as != 's';
        specs->watch->after(specs->watch);
    }
    for (size_t i = 0; i < count; i++)
        rows[i] = (sb_trial_row){.status = host.status,
                                 .measured = host.status == SB_STATUS_OK,
                                 .result = host.executions,
                                 .ops = specs[i].seed,
                                 .iterations = (uint64_t)began_as};
    return 0;
}

static const sb_workload placed = {.name = "placed",
                                   .params = (const sb_param *const[]){&sb_param_placement, NULL}};

/* A letter for each trial: 1 is one-core, 2 is two-cores, and c is cores. */
static int run_on_host(const char *script, const char *placements, int64_t wait_ns) {
    sb_error error;
    sb_topology *topology = sb_topology_load(NULL, &error);
    sb_topology_distrust(topology);
    if (!sb_topology_describe(topology)->may_hide_siblings) {
        sb_topology_free(topology);
        skip(); /* it needs two cores without siblings */
    }
    sb_trial_spec specs[3];
    for (size_t i = 0; placements[i]; i++) {
        const char *name = placements[i] == '1'   ? "one-core"
                           : placements[i] == '2' ? "two-cores"
                                                  : "cores";
        int choice = sb_strings_find(sb_strings_of(sb_param_placement.choices), name);
        specs[i] = (sb_trial_spec){
            .workload = &placed, .values = {{choice}}, .topology = topology, .seed = i};
    }
    host.script = script;
    host.search = (sb_pair_search){scripted_probe, &host.stop, wait_ns, false};
    int failure =
        sb_execute_probed(&host.search, execute, NULL, specs, strlen(placements), host.rows);
    sb_pair_release();
    sb_topology_free(topology);
    return failure;
}

static int reset_host(void **unused) {
    (void)unused;
    memset(&host, 0, sizeof host);
    host.slices = 1;
    return 0;
}

static const int64_t ample_ns = 100000000000;

TEST(trials_wait_for_their_placement_and_keep_their_order) {
    assert_int_equal(run_on_host("nf?snsssff", "121", ample_ns), 0);
    assert_int_equal(host.executions, 2);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(host.rows[i].ops, i);
        assert_int_equal(host.rows[i].iterations, "sfs"[i]);
        assert_int_equal(host.rows[i].probe.distance, probe_of("sfs"[i]).distance);
    }
    assert_non_null(strstr(host.rows[0].note, "siblings found by timing"));
}

TEST(trials_during_which_the_host_moved_a_cpu_run_again) {
    assert_int_equal(run_on_host("ssnss???s", "1", ample_ns), 0);
    assert_int_equal(host.rows[0].result, 3);
}

TEST(after_a_rare_move_the_next_slice_waits_and_the_trials_count) {
    host.slices = 20;
    assert_int_equal(run_on_host("sssssnnfs", "1", ample_ns), 0);
    assert_int_equal(host.strays, 0);
    assert_int_equal(host.executions, 1);
    assert_int_equal(host.rows[0].probe.distance, SB_DISTANCE_SIBLINGS);
}

TEST(a_host_that_always_moves_them_leaves_no_result) {
    assert_int_equal(run_on_host("ssnssnssnssn", "1", ample_ns), 0);
    assert_int_equal(host.rows[0].status, SB_STATUS_SKIPPED);
    assert_true(!host.rows[0].measured && host.rows[0].skipped_for_now);
}

TEST(running_again_hides_no_wrong_answer) {
    host.status = SB_STATUS_WRONG;
    assert_int_equal(run_on_host("ssns", "1", ample_ns), 0);
    assert_int_equal(host.rows[0].status, SB_STATUS_WRONG);
    assert_int_equal(host.executions, 1);
}

TEST(siblings_that_never_come_skip_only_their_own_trials) {
    assert_int_equal(run_on_host("n", "12c", 10000000), 0);
    assert_true(host.rows[0].status == SB_STATUS_SKIPPED && host.rows[0].skipped_for_now);
    assert_non_null(strstr(host.rows[0].note, "too seldom, or never"));
    assert_true(host.rows[1].measured && host.rows[2].measured);
    assert_false(host.search.promising);
    host.executions = 0;
    assert_int_equal(run_on_host("n", "1", 0), 0);
    assert_int_equal(host.executions, 0);
}

TEST(any_trials_probe_may_discover_siblings) {
    assert_int_equal(run_on_host("ns", "c", 0), 0);
    assert_true(host.search.promising);
}

TEST(a_request_to_stop_ends_the_wait) {
    host.stop = SIGINT;
    assert_int_equal(run_on_host("n", "1", ample_ns), -EINTR);
}

TEST(other_trials_run_at_once_and_record_a_move) {
    assert_int_equal(run_on_host("nf", "cc", ample_ns), 0);
    assert_int_equal(host.executions, 1);
    assert_int_equal(host.rows[1].probe.distance, SB_DISTANCE_MIXED);
}

#define ON_HOST(test) cmocka_unit_test_setup(test, reset_host)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distances_follow_from_ratios_at_any_speed),
        cmocka_unit_test(doubtful_timings_give_no_verdict),
        cmocka_unit_test(an_interrupt_in_one_round_changes_nothing),
        cmocka_unit_test(probes_that_disagree_are_mixed),
        cmocka_unit_test(a_survey_finds_contention_against_its_best_probes),
        ON_HOST(trials_wait_for_their_placement_and_keep_their_order),
        ON_HOST(trials_during_which_the_host_moved_a_cpu_run_again),
        ON_HOST(after_a_rare_move_the_next_slice_waits_and_the_trials_count),
        ON_HOST(a_host_that_always_moves_them_leaves_no_result),
        ON_HOST(running_again_hides_no_wrong_answer),
        ON_HOST(siblings_that_never_come_skip_only_their_own_trials),
        ON_HOST(any_trials_probe_may_discover_siblings),
        ON_HOST(a_request_to_stop_ends_the_wait),
        ON_HOST(other_trials_run_at_once_and_record_a_move)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
