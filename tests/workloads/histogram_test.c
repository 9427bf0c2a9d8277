#include "tests/support/test.h"
#include "workloads/measure/histogram.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

static sb_histogram histogram, other;

TEST(a_percentile_is_at_most_one_step_too_high) {
    for (int64_t value = 0; value < INT64_C(1) << 42; value += value / 7 + 1) {
        sb_histogram_clear(&histogram);
        sb_histogram_clear(&other);
        sb_histogram_record(&histogram, value);
        sb_histogram_record(&other, INT64_MAX);
        sb_histogram_merge(&histogram, &other);
        assert_in_range(sb_histogram_percentile(&histogram, 500), value, value + value / 128);
        assert_int_equal(sb_histogram_percentile(&histogram, 501), INT64_MAX);
    }
}

static int side_file[2];

static int open_pipe(sb_trial *trial, const char *kind) {
    (void)trial;
    assert_string_equal(kind, "histograms");
    assert_int_equal(pipe(side_file), 0);
    return side_file[1];
}

TEST(the_report_withholds_what_too_few_samples_support) {
    const sb_workload workload = {.metrics = (const char *const[]){SB_HISTOGRAM_METRICS, NULL}};
    sb_trial trial = {
        .workload = &workload, .open_side_file = open_pipe, .metrics = {NAN, NAN, NAN, NAN, NAN}};
    sb_histogram_clear(&histogram);
    for (int i = 0; i < 1000; i++)
        sb_histogram_record(&histogram, i < 989 ? -5 : 1000001);
    assert_int_equal(sb_histogram_report(&histogram, &trial), SB_OK);
    assert_true(trial.metrics[0] == 1000 && trial.metrics[1] == 0 && trial.metrics[2] == 1000001);
    assert_true(isnan(trial.metrics[3]) && trial.metrics[4] == 1000001);
    assert_string_equal(trial.note, "p999_ns needs 10000 samples");
    char text[64] = "";
    assert_true(read(side_file[0], text, sizeof text - 1) > 0);
    assert_string_equal(text, "1000001,a989(1780)11");
    close(side_file[0]);
}

static int no_side_file(sb_trial *trial, const char *kind) {
    (void)trial, (void)kind;
    return -1;
}

enum { P50 = 1 << 1, P99 = 1 << 2, MAX = 1 << 4 };

/* The lower bounds among the waits 1 to 100, ten of each, if those of one length were cut off. */
static uint32_t bounds_with(sb_cut_off_kind kind, int64_t cut_off_length) {
    const sb_workload workload = {.metrics = (const char *const[]){SB_HISTOGRAM_METRICS, NULL}};
    sb_trial trial = {.workload = &workload, .open_side_file = no_side_file};
    sb_histogram_clear(&histogram);
    sb_histogram_clear(&other);
    for (int i = 0; i < 1000; i++) {
        sb_histogram_record(&histogram, i / 10 + 1);
        if (i / 10 + 1 == cut_off_length)
            sb_histogram_record(&other, cut_off_length);
    }
    assert_int_equal(sb_histogram_report_cut_off(&histogram, &other, kind, &trial), SB_OK);
    return trial.lower_bounds;
}

TEST(a_wait_that_was_cut_off_makes_lower_bounds) {
    assert_int_equal(bounds_with(SB_CUT_OFF_STARVED, 0), 0);
    assert_int_equal(bounds_with(SB_CUT_OFF_STARVED, 100), MAX);
    assert_int_equal(bounds_with(SB_CUT_OFF_STARVED, 70), P99 | MAX);
    assert_int_equal(bounds_with(SB_CUT_OFF_STARVED, 50), P50 | P99 | MAX);
    assert_int_equal(bounds_with(SB_CUT_OFF_ROUTINELY, 100), MAX);
    assert_int_equal(bounds_with(SB_CUT_OFF_ROUTINELY, 70), 0);
    assert_int_equal(bounds_with(SB_CUT_OFF_ROUTINELY, 50), P50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_percentile_is_at_most_one_step_too_high),
        cmocka_unit_test(a_wait_that_was_cut_off_makes_lower_bounds),
        cmocka_unit_test(the_report_withholds_what_too_few_samples_support)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
