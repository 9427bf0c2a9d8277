/* The timer heap against a sorted array. */
#include "pool/vthread/timers.h"
#include "tests/support/race.h"
#include "tests/support/test.h"

enum { TIMERS = 300, STEPS = 50000 };

static sb_timer timers[TIMERS], *heap;
static sb_timer *sorted[TIMERS];
static size_t count;

static size_t place_of(const sb_timer *timer) {
    size_t at = 0;
    while (at < count && sorted[at] != timer)
        at++;
    return at;
}

static void add(sb_timer *timer, int64_t deadline) {
    timer->deadline = deadline;
    sb_timers_add(&heap, timer);
    size_t at = count++;
    for (; at > 0 && sorted[at - 1]->deadline > deadline; at--)
        sorted[at] = sorted[at - 1];
    sorted[at] = timer;
}

static void take_out(sb_timer *timer) {
    sb_timers_remove(&heap, timer);
    size_t at = place_of(timer);
    if (at < count)
        for (count--; at < count; at++)
            sorted[at] = sorted[at + 1];
}

static void assert_same_first(void) {
    assert_true(count ? heap && heap->deadline == sorted[0]->deadline : !heap);
    assert_true(!heap || place_of(heap) < count);
}

TEST(the_first_is_always_the_earliest) {
    const uint32_t ranges[] = {1, 10, 1000000}; /* many ties, or few */
    for (size_t range = 0; range < sizeof ranges / sizeof *ranges; range++) {
        for (int step = 0; step < STEPS; step++, assert_same_first()) {
            sb_timer *timer = &timers[test_random() % TIMERS];
            unsigned action = test_random() % 8;
            if (action == 0 && heap)
                take_out(heap);
            else if (action < 3) /* in the heap or not */
                take_out(timer);
            else if (place_of(timer) == count)
                add(timer, test_random() % ranges[range]);
        }
        for (; heap; assert_same_first())
            take_out(heap);
    }
}

/* Each order makes one long chain, which recursion would not survive. */
TEST(many_timers_in_order_or_in_reverse_come_out_sorted) {
    enum { MANY = 200000 };
    static sb_timer many[MANY];
    for (int reversed = 0; reversed < 2; reversed++) {
        for (int i = 0; i < MANY; i++) {
            many[i].deadline = reversed ? MANY - 1 - i : i;
            sb_timers_add(&heap, &many[i]);
        }
        for (int i = 0; i < MANY; i++) {
            assert_int_equal(heap->deadline, i);
            sb_timers_remove(&heap, heap);
        }
        assert_null(heap);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_is_always_the_earliest),
        cmocka_unit_test(many_timers_in_order_or_in_reverse_come_out_sorted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
