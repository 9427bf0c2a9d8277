#include "harness/counters.h"
#include "tests/support/test.h"

#include <errno.h>
#include <linux/perf_event.h>

TEST(the_default_events_are_the_kernels_generic_ones) {
    sb_events events;
    assert_int_equal(sb_events_default(&events), 0);
    assert_int_equal(events.count, 6);
    for (unsigned i = 0; i < events.count; i++)
        assert_int_equal(events.list[i].type, i == 4 ? PERF_TYPE_HW_CACHE : PERF_TYPE_HARDWARE);
    assert_int_equal(events.list[1].config, PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(events.list[4].config, PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    assert_int_equal(sb_events_add(&events, "instrucshuns", "x"), -ENOENT);
    assert_int_equal(events.count, 6);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_events_are_the_kernels_generic_ones),
        cmocka_unit_test(a_window_is_scaled_by_its_own_times)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
