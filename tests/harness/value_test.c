#include "harness/plan/value.h"
#include "tests/support/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const sb_param count = {.name = "n", .kind = SB_PARAM_INTEGER, .min = 1, .max = 1e18};
static const sb_param span = {.name = "cs", .kind = SB_PARAM_DURATION, .max = 1e15};
static const sb_param share = {.name = "q", .kind = SB_PARAM_REAL, .min = -1e300, .max = 1e300};
static const sb_topology_facts machine = {.cores = 4, .cpus = 8, .l1 = 32768, .l2 = 524288};

static void assert_reads(const sb_param *param, const char *typed, const char *canonical) {
    sb_value value = {0};
    sb_error error;
    if (!sb_value_parse(param, typed, &machine, &value, &error))
        fail_msg("%s", error.message);
    assert_string_equal(sb_value_text(param, value), canonical);
}

static void assert_refuses(const sb_param *param, const char *typed, const char *why) {
    sb_value value;
    sb_error error = {""};
    assert_false(sb_value_parse(param, typed, &machine, &value, &error));
    if (!strstr(error.message, why) || !strstr(error.message, typed))
        fail_msg("%s", error.message);
}

TEST(numbers_are_read_as_people_type_them) {
    assert_reads(&count, "1e6", "1000000");
    assert_reads(&count, "1_000", "1000");
    assert_reads(&count, "010", "10");
    assert_reads(&count, "2.5E3", "2500");
    assert_reads(&share, "0.124875", "0.124875");
    assert_reads(&sb_param_placement, "Cores", "cores");
}

TEST(durations_are_spelt_in_their_largest_whole_unit) {
    const char *const five[] = {"5us", "5 us", "5\u00b5s", "5\u00a0\u03bcs", "5000NS", "0.005ms"};
    for (size_t i = 0; i < SB_COUNT(five); i++)
        assert_reads(&span, five[i], "5us");
    assert_reads(&span, "1.1us", "1100ns");
    assert_reads(&span, "2 min", "120s");
    assert_reads(&span, "0", "0");
}

TEST(only_machine_relative_numbers_are_rounded_and_clamped) {
    assert_reads(&sb_param_threads, "4 * CPUS", "32");
    assert_reads(&sb_param_threads, "cores-1", "3");
    assert_reads(&sb_param_threads, "16 + 8*cores", "48");
    assert_reads(&sb_param_threads, "cores/3", "1");
    assert_reads(&sb_param_threads, "cores/8", "1");
    assert_reads(&sb_param_threads, "1000*cpus", "4096");
    assert_reads(&count, "l3", "524288");
    assert_reads(&count, "llc", "2097152");
    assert_reads(&span, "10us*cores", "40us");
    assert_reads(&span, "1s + 5ms * cpus/2", "1020ms");
    assert_refuses(&span, "10us*4", "with a unit");
    assert_refuses(&span, "1s + cpus", "with a unit");
    assert_refuses(&sb_param_threads, "1000*8", "out of range");
    assert_refuses(&sb_param_threads, "4/3", "not a whole number");
}

TEST(what_is_no_value_is_refused) {
    const char *const words[] = {"",    "nan",  "inf", "0x10", "1 2",
                                 "8-4", "1__0", "1/0", "core", "2k"};
    for (size_t i = 0; i < SB_COUNT(words); i++)
        assert_refuses(&count, words[i], "not a number");
    assert_refuses(&count, "9007199254740993", "out of range");
    assert_refuses(&count, "1e999", "out of range");
    assert_refuses(&span, "5", "with a unit");
    assert_refuses(&span, "5m", "with a unit");
    assert_refuses(&span, "-1ms", "out of range");
    assert_refuses(&span, "0.5ns", "finer");
    assert_refuses(&sb_param_placement, "croes", "did you mean 'cores'");
}

TEST(a_thousands_separator_is_not_taken_for_a_list) {
    sb_strings items;
    sb_error error;
    assert_false(sb_value_split("n", "1,000,000", &items, &error));
    assert_true(sb_value_split("n", " 0, 100 ,1000,", &items, &error));
    assert_string_equal(sb_join(items, "|"), "0|100|1000");
}

static void assert_round_trip(const sb_param *param, sb_value value) {
    sb_value again = {0};
    sb_error error;
    assert_true(sb_value_parse(param, sb_value_text(param, value), NULL, &again, &error));
    assert_int_equal(again.integer, value.integer);
}

TEST(every_value_survives_its_spelling) {
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 5000; i++) {
        int64_t whole = (1 + nrand48(seed) % 99999) * (int64_t)pow(10, i % 11);
        assert_round_trip(&count, (sb_value){.integer = whole});
        assert_round_trip(&span, (sb_value){.integer = whole});
        assert_round_trip(&share, (sb_value){.real = ldexp(erand48(seed) - 0.5, i % 200 - 100)});
    }
}

#define PICK(array, seed) (array)[(size_t)nrand48(seed) % SB_COUNT(array)]

TEST(a_duration_is_the_same_in_every_unit_and_spacing) {
    static const struct {
        const char *name;
        int digits;
    } units[] = {{"us", 3}, {"\u00b5s", 3}, {"\u03bcs", 3}, {"US", 3},
                 {"ms", 6}, {"Ms", 6},      {"s", 9}};
    static const char *const gaps[] = {"", " ", "\t ", "\u00a0", "\u202f"};
    unsigned short seed[3] = {4, 5, 6};
    for (int i = 0; i < 20000; i++) {
        long long ns = nrand48(seed) >> (i % 31);
        size_t unit = (size_t)nrand48(seed) % SB_COUNT(units);
        long long scale = llround(pow(10, units[unit].digits));
        const char *typed = sb_format("%lld.%0*lld%s%s", ns / scale, units[unit].digits, ns % scale,
                                      PICK(gaps, seed), units[unit].name);
        assert_reads(&span, typed, sb_value_text(&span, (sb_value){.integer = ns}));
    }
}

TEST(any_text_is_a_value_within_bounds_or_is_named_in_the_refusal) {
    static const char *const pieces[] = {"0",  "1",  "7", "999999999", "e",  "e308", ".",
                                         "_",  "-",  "+", "*",         "/",  " ",    "cores",
                                         "l2", "us", "s", "\xc2",      "nan"};
    const sb_param *const params[] = {&count, &span, &share, &sb_param_threads};
    unsigned short seed[3] = {7, 8, 9};
    int accepted = 0;
    for (int i = 0; i < 40000; i++) {
        const sb_param *param = PICK(params, seed);
        const char *text = "";
        for (int left = 1 + i % 6; left > 0; left--)
            text = sb_format("%s%s", text, PICK(pieces, seed));
        sb_value value = {0};
        sb_error error;
        if (!sb_value_parse(param, text, &machine, &value, &error)) {
            assert_non_null(strstr(error.message, sb_format("%s: '%s'", param->name, text)));
            continue;
        }
        double number = param->kind == SB_PARAM_REAL ? value.real : (double)value.integer;
        assert_true(number >= param->min && number <= param->max);
        assert_round_trip(param, value);
        accepted++;
    }
    assert_in_range(accepted, 1000, 39000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_people_type_them),
        cmocka_unit_test(durations_are_spelt_in_their_largest_whole_unit),
        cmocka_unit_test(only_machine_relative_numbers_are_rounded_and_clamped),
        cmocka_unit_test(what_is_no_value_is_refused),
        cmocka_unit_test(a_thousands_separator_is_not_taken_for_a_list),
        cmocka_unit_test(every_value_survives_its_spelling),
        cmocka_unit_test(a_duration_is_the_same_in_every_unit_and_spacing),
        cmocka_unit_test(any_text_is_a_value_within_bounds_or_is_named_in_the_refusal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
