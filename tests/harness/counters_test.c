#include "harness/base/text.h"
#include "harness/machine/counters.h"
#include "tests/support/test.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(the_default_events_are_the_kernels_generic_ones) {
    sb_events events;
    sb_events_default(&events);
    assert_int_equal(events.count, SB_USUAL_EVENTS);
    for (unsigned i = 0; !events.list[i].on_demand; i++)
        assert_int_equal(events.list[i].type, i == 4 ? PERF_TYPE_HW_CACHE : PERF_TYPE_HARDWARE);
    assert_int_equal(events.list[1].config, PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(events.list[4].config, PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    assert_int_equal(sb_events_add(&events, "instrucshuns", "x"), -ENOENT);
    assert_int_equal(events.count, SB_USUAL_EVENTS);
}

static void expect_cache_events(const char *cpuinfo, bool has_l3, const char *l2, const char *llc) {
    sb_cache_events chosen = sb_cache_events_of(cpuinfo, has_l3);
    assert_string_equal(chosen.l2_misses, l2);
    assert_string_equal(chosen.llc_misses, llc);
}

TEST(the_cache_events_need_no_model_that_libpfm4_knows) {
    const char *references = "perf::PERF_COUNT_HW_CACHE_REFERENCES";
    const char *misses = "perf::PERF_COUNT_HW_CACHE_MISSES";
    expect_cache_events("vendor_id\t: GenuineIntel\ncpu family\t: 6", true, references, misses);
    expect_cache_events("vendor_id\t: GenuineIntel\ncpu family\t: 6", false, misses, misses);
    expect_cache_events("vendor_id\t: AuthenticAMD\ncpu family\t: 26", true, misses, "r5c44");
    expect_cache_events("vendor_id\t: AuthenticAMD\ncpu family\t: 23", true, misses, "");
    expect_cache_events("CPU implementer\t: 0x41", false, "r17", "r37");
    expect_cache_events("CPU implementer\t: 0x61", false, "", "");
}

TEST(a_cache_level_is_counted_only_on_demand) {
    sb_events events;
    sb_events_default(&events);
    assert_int_equal(events.count, SB_USUAL_EVENTS);
    sb_events_demand(&events, "sim_l2_misses_per_op");
    sb_events_demand(&events, "llc_misses_per_op");
    for (unsigned i = 0; i < events.count; i++)
        assert_int_equal(events.list[i].on_demand, strcmp(events.list[i].column, "l2_misses") == 0);
}

static void expect(sb_counter_reading start, sb_counter_reading stop, sb_count_quality quality,
                   uint64_t expected) {
    uint64_t value = 0;
    assert_int_equal(sb_counter_difference(start, stop, &value), quality);
    assert_int_equal(value, expected);
}

TEST(a_window_is_scaled_by_its_own_times) {
    sb_counter_reading start = {.value = 50, .enabled_ns = 900, .running_ns = 100};
    expect(start, (sb_counter_reading){80, 1000, 200}, SB_COUNT_EXACT, 30);
    expect(start, (sb_counter_reading){50, 1000, 200}, SB_COUNT_EXACT, 0);
    expect(start, (sb_counter_reading){80, 1000, 125}, SB_COUNT_SCALED, 120);
    expect(start, (sb_counter_reading){50, 1000, 100}, SB_COUNT_NOT_SCHEDULED, 0);
    expect((sb_counter_reading){0}, (sb_counter_reading){0, 9, 9}, SB_COUNT_STAYS_ZERO, 0);
}

static sb_core_pmus hybrid_pmus(int cpu) {
    static const char *const files[][3] = {{"cpu_atom", "type", "10\n"},
                                           {"cpu_atom", "cpus", "12-19\n"},
                                           {"cpu_core", "type", "4\n"},
                                           {"cpu_core", "cpus", "0-11\n"},
                                           {"software", "type", "1\n"}};
    char devices[] = "/tmp/stealbench-pmus-XXXXXX";
    assert_non_null(mkdtemp(devices));
    for (size_t i = 0; i < SB_COUNT(files); i++) {
        mkdir(sb_format("%s/%s", devices, files[i][0]), 0700);
        FILE *file = fopen(sb_format("%s/%s/%s", devices, files[i][0], files[i][1]), "we");
        fputs(files[i][2], file);
        fclose(file);
    }
    sb_core_pmus pmus = sb_core_pmus_find(devices, cpu);
    for (size_t i = 0; i < SB_COUNT(files); i++) {
        unlink(sb_format("%s/%s/%s", devices, files[i][0], files[i][1]));
        rmdir(sb_format("%s/%s", devices, files[i][0]));
    }
    rmdir(devices);
    return pmus;
}

TEST(a_hybrid_cpu_counts_on_the_right_pmus) {
    sb_events events = {0};
    sb_event parts[SB_MAX_PMUS];
    sb_core_pmus pmus = hybrid_pmus(13);
    const char *const names[] = {"perf::instructions", "r01c2", "task-clock"};
    for (size_t i = 0; i < SB_COUNT(names); i++)
        assert_int_equal(sb_events_add(&events, names[i], names[i]), 0);
    assert_int_equal(sb_event_parts(&events.list[0], &pmus, parts), 2);
    assert_int_equal(parts[0].config, UINT64_C(10) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(parts[1].config, UINT64_C(4) << 32 | PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(sb_event_parts(&events.list[1], &pmus, parts), 1);
    assert_true(parts[0].type == 10 && parts[0].config == 0x1c2);
    assert_int_equal(sb_event_parts(&events.list[2], &pmus, parts), 1);
    assert_int_equal(parts[0].type, PERF_TYPE_SOFTWARE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_events_are_the_kernels_generic_ones),
        cmocka_unit_test(the_cache_events_need_no_model_that_libpfm4_knows),
        cmocka_unit_test(a_cache_level_is_counted_only_on_demand),
        cmocka_unit_test(a_hybrid_cpu_counts_on_the_right_pmus),
        cmocka_unit_test(a_window_is_scaled_by_its_own_times)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
