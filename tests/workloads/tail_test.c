/* Each cause of a long latency is planted in a made-up history, and must be found to the ns. */
#include "tests/support/test.h"
#include "workloads/measure/tail.h"

enum { CARRIER = 7, OTHER = 8 };

#define LIST(...)                                                                                  \
    (sb_intervals) {                                                                               \
        .items = (sb_interval[]){__VA_ARGS__},                                                     \
        .count = sizeof((sb_interval[]){__VA_ARGS__}) / sizeof(sb_interval)                        \
    }
#define PARTS(...) ((const int64_t[SB_CAUSES]){__VA_ARGS__})

/* Issued on time, queued for 900 ns, and run for 100 ns. */
static const sb_request queued = {.due = 1000, .finished = 2000, .first = {1000, 1900, CARRIER}};

static void assert_parts(sb_history history, sb_request request, const int64_t *expected) {
    int64_t parts[SB_CAUSES] = {0}, now = request.due;
    sb_intervals pieces = {0};
    sb_tail_split(&history, &request, parts, &pieces, 0);
    for (int cause = 0; cause < SB_CAUSES; cause++)
        assert_int_equal(parts[cause], expected[cause]);
    for (size_t i = 0; i < pieces.count; i++) {
        assert_int_equal(pieces.items[i].since, now);
        now = pieces.items[i].until;
    }
    assert_int_equal(now, request.finished);
    sb_intervals_free(&pieces);
}

TEST(a_late_generator) {
    sb_request request = queued;
    request.first.ready = 1850;
    assert_parts((sb_history){.has_switches = true}, request,
                 PARTS([SB_CAUSE_LATE] = 850, [SB_CAUSE_DISPATCH] = 50, [SB_CAUSE_RUNNING] = 100));
}

TEST(a_long_task_counts_even_while_it_is_preempted) {
    sb_history history = {.stints = LIST({CARRIER, SB_CAUSE_BEHIND_LONG, 0, 1500},
                                         {CARRIER, SB_CAUSE_BEHIND_SHORT, 1500, 2000}),
                          .off_cpu = LIST({CARRIER, SB_OFF_PREEMPTED, 1400, 1600}),
                          .has_switches = true};
    assert_parts(history, queued,
                 PARTS([SB_CAUSE_BEHIND_LONG] = 500, [SB_CAUSE_PREEMPTED] = 100,
                       [SB_CAUSE_BEHIND_SHORT] = 300, [SB_CAUSE_RUNNING] = 100));
}

TEST(only_its_own_carriers_preemption_counts) {
    sb_history history = {.off_cpu = LIST({CARRIER, SB_OFF_ASLEEP, 0, 1900},
                                          {CARRIER, SB_OFF_PREEMPTED, 1910, 1990},
                                          {OTHER, SB_OFF_PREEMPTED, 0, 5000}),
                          .has_switches = true};
    assert_parts(
        history, queued,
        PARTS([SB_CAUSE_WAKING] = 900, [SB_CAUSE_PREEMPTED] = 80, [SB_CAUSE_RUNNING] = 20));
}

TEST(a_spare_sleeps_because_long_tasks_hold_every_place) {
    sb_history history = {.off_cpu = LIST({CARRIER, SB_OFF_ASLEEP, 0, 1900}), .has_switches = true};
    sb_tail_find_full(&history,
                      &LIST({OTHER, SB_CAUSE_BEHIND_LONG, 0, 1700},
                            {OTHER + 1, SB_CAUSE_BEHIND_LONG, 1100, 9000}),
                      2);
    assert_parts(
        history, queued,
        PARTS([SB_CAUSE_BEHIND_LONG] = 600, [SB_CAUSE_WAKING] = 300, [SB_CAUSE_RUNNING] = 100));
    sb_intervals_free(&history.full);
}

TEST(a_request_queues_again_after_its_sleep) {
    sb_request request = {1000, 2000, {1000, 1000, OTHER}, {1300, 1950, CARRIER}};
    sb_history history = {.stints = LIST({CARRIER, SB_CAUSE_BEHIND_LONG, 0, 1950}),
                          .has_switches = true};
    assert_parts(
        history, request,
        PARTS([SB_CAUSE_ASLEEP] = 300, [SB_CAUSE_BEHIND_LONG] = 650, [SB_CAUSE_RUNNING] = 50));
}

TEST(an_unserved_request_is_queued_until_the_cutoff) {
    sb_history history = {.full = LIST({0, SB_CAUSE_BEHIND_LONG, 0, 9000}), .has_switches = true};
    assert_parts(history, (sb_request){.due = 1000, .finished = 2000, .first.ready = 1000},
                 PARTS([SB_CAUSE_BEHIND_LONG] = 1000));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_generator),
        cmocka_unit_test(a_long_task_counts_even_while_it_is_preempted),
        cmocka_unit_test(only_its_own_carriers_preemption_counts),
        cmocka_unit_test(a_spare_sleeps_because_long_tasks_hold_every_place),
        cmocka_unit_test(a_request_queues_again_after_its_sleep),
        cmocka_unit_test(an_unserved_request_is_queued_until_the_cutoff),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
