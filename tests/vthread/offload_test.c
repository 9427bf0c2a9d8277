#include "tests/vthread/fixtures.h"

#include <stealbench/offload.h>

typedef struct {
    stop *at;
    int64_t patience_ns;
    atomic_int runs, abandoned;
    int answer, result; /* `answer` is plain, for the sanitizers to check */
} lookup;

static void look_up(void *argument) {
    lookup *self = argument;
    if (self->at) {
        self->at->arrived++;
        while (!self->at->open)
            test_sleep(10 * MILLISECONDS);
    }
    self->answer = 42;
    self->runs++;
}

static void abandon(void *argument) {
    lookup *self = argument;
    self->answer = -1;
    self->abandoned++;
}

static void *ask(void *argument) {
    lookup *self = argument;
    int64_t deadline = self->patience_ns ? sb_after(self->patience_ns) : SB_FOREVER;
    self->result = sb_offload(look_up, abandon, self, deadline);
    CHECK(self->result != 0 || self->answer == 42);
    return NULL;
}

TEST(more_slow_calls_than_helpers_hold_no_carrier) {
    enum { CALLS = SB_OFFLOAD_THREADS + 50 };
    START(.parallelism = 1, .max_pool_size = 1);
    static lookup calls[CALLS];
    static sb_vthread *callers[CALLS];
    stop at = {0};
    for (size_t i = 0; i < CALLS; i++) {
        calls[i] = (lookup){.at = &at};
        callers[i] = spawn(ask, &calls[i]);
    }
    AWAIT(at.arrived == SB_OFFLOAD_THREADS);
    lookup hasty = {.patience_ns = MILLISECONDS};
    join(spawn(ask, &hasty));
    CHECK(hasty.result == -ETIMEDOUT && at.arrived == SB_OFFLOAD_THREADS);
    CHECK(hasty.abandoned == 1); /* at once, or such calls would pile up */
    at.open = true;
    join_all(callers, CALLS);
    CHECK(hasty.runs == 0);
    for (size_t i = 0; i < CALLS; i++)
        CHECK(calls[i].result == 0 && calls[i].runs == 1 && calls[i].abandoned == 0);
}

static void ask_once_all_helpers_are_taken(void *at) {
    look_up(&(lookup){.at = at});
    lookup inner = {0};
    ask(&inner);
    CHECK(inner.result == 0 && inner.runs == 1);
}

static void *ask_through_a_helper(void *at) {
    CHECK(sb_offload(ask_once_all_helpers_are_taken, NULL, at, SB_FOREVER) == 0);
    return NULL;
}

TEST(every_helper_may_offload_a_call_of_its_own) {
    START(.parallelism = 1);
    static sb_vthread *callers[SB_OFFLOAD_THREADS];
    stop at = {0};
    for (size_t i = 0; i < SB_OFFLOAD_THREADS; i++)
        callers[i] = spawn(ask_through_a_helper, &at);
    AWAIT(at.arrived == SB_OFFLOAD_THREADS);
    at.open = true;
    join_all(callers, SB_OFFLOAD_THREADS);
}

TEST(an_interrupted_call_is_abandoned_only_after_it_has_returned) {
    START(.parallelism = 1);
    stop at = {0};
    lookup call = {.at = &at};
    sb_vthread *caller = spawn(ask, &call);
    AWAIT(at.arrived);
    sb_interrupt(sb_vthread_parker(caller));
    join(caller);
    CHECK(call.result == -EINTR && call.abandoned == 0);
    at.open = true;
    AWAIT(call.abandoned);
    CHECK(call.runs == 1 && call.answer == -1);
}

TEST(a_call_that_ends_as_its_caller_gives_up_has_succeeded) {
    START(.parallelism = 1);
    stop at = {0};
    lookup call = {.at = &at};
    sb_vthread *caller = spawn(ask, &call);
    AWAIT(at.arrived);
    race_trap("offload.leaving");
    sb_interrupt(sb_vthread_parker(caller));
    race_await_trapped("offload.leaving");
    at.open = true;
    AWAIT(race_visits("offload.settled") > 0);
    race_release("offload.leaving");
    join(caller);
    CHECK(call.result == 0 && call.abandoned == 0);
}

TEST(each_call_either_succeeds_or_is_abandoned_once) {
    enum { CALLS = 1000 };
    static lookup calls[CALLS];
    race_reset(4);
    for (size_t i = 0; i < CALLS; i++) {
        calls[i].patience_ns = 1 + test_random() % 100000;
        ask(&calls[i]);
    }
    for (size_t i = 0; i < CALLS; i++) {
        CHECK(calls[i].result == 0 || calls[i].result == -ETIMEDOUT);
        AWAIT(calls[i].abandoned == (calls[i].result != 0));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED(a_call_that_ends_as_its_caller_gives_up_has_succeeded),
        BOTH(an_interrupted_call_is_abandoned_only_after_it_has_returned),
        GUARDED(each_call_either_succeeds_or_is_abandoned_once),
        GUARDED(more_slow_calls_than_helpers_hold_no_carrier),
        GUARDED(every_helper_may_offload_a_call_of_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
