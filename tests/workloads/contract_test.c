/* Calls the hooks of the workloads as workload.h describes, without the harness. */
#include "tests/support/test.h"
#include "workloads/forkjoin/placed_pool.h"
#include "workloads/metric.h"
#include "workloads/text_value.h"
#include "workloads/workload.h"

#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SLICES = 5, UNCOUNTED_ITERATIONS = 4 };

static void leave_unplaced(sb_trial *trial, unsigned index) {
    (void)trial, (void)index;
}

static int no_side_file(sb_trial *trial, const char *kind) {
    (void)trial, (void)kind;
    return -1;
}

static sb_value parse(const sb_param *param, const char *text) {
    if (param->kind == SB_PARAM_CHOICE) {
        for (int64_t i = 0; param->choices[i]; i++)
            if (strcmp(param->choices[i], text) == 0)
                return (sb_value){.integer = i};
        fail_msg("%s has no choice %s", param->name, text);
    }
    if (param->kind == SB_PARAM_TEXT)
        return sb_text_value(text);
    char *unit;
    double number = strtod(text, &unit);
    if (param->kind == SB_PARAM_REAL)
        return (sb_value){.real = number};
    double scale = *unit == 's' ? 1e9 : *unit == 'm' ? 1e6 : *unit == 'u' ? 1e3 : 1;
    return (sb_value){.integer = llround(number * scale)};
}

static sb_trial with_defaults(const sb_workload *workload) {
    static const int cpus[] = {0};
    sb_trial trial = {.workload = workload,
                      .seed = 1,
                      .work_steps_per_ns = 0.5,
                      .cpus = cpus,
                      .place_thread = leave_unplaced,
                      .open_side_file = no_side_file};
    for (size_t i = 0; workload->params[i]; i++)
        trial.values[i] = parse(workload->params[i], workload->params[i]->fallback);
    for (size_t i = 0; i < SB_MAX_METRICS; i++)
        trial.metrics[i] = NAN;
    return trial;
}

/* Takes "key=value key=value", and passes over keys that the workload lacks. */
static void set(sb_trial *trial, const char *settings) {
    char key[32], value[32];
    for (int used; sscanf(settings, " %31[^=]=%31s%n", key, value, &used) == 2; settings += used) {
        int index = sb_param_index(trial->workload, key);
        if (index >= 0)
            trial->values[index] = parse(trial->workload->params[index], value);
    }
}

static sb_trial trial_of(const char *name, const char *settings) {
    const sb_workload *const *workload = sb_workloads;
    while (strcmp((*workload)->name, name) != 0)
        workload++;
    sb_trial trial = with_defaults(*workload);
    set(&trial, settings);
    return trial;
}

static sb_slicing slicing_of(const sb_trial *trial) {
    const sb_workload *workload = trial->workload;
    return workload->slicing ? workload->slicing(trial) : (sb_slicing){.allowed = !workload->once};
}

static void expect_ok(const sb_trial *trial, sb_outcome outcome) {
    if (outcome != SB_OK)
        fail_msg("%s: %s", trial->workload->name, trial->note);
}

/* One iteration a slice, unless slices are not allowed. False if the trial was skipped. */
static bool perform(sb_trial *trial, unsigned slices) {
    const sb_workload *workload = trial->workload;
    if (workload->fork_bystanders)
        expect_ok(trial, workload->fork_bystanders(trial));
    sb_outcome outcome = workload->setup(trial);
    if (outcome == SB_SKIPPED)
        return false;
    expect_ok(trial, outcome);
    slices = slicing_of(trial).allowed ? slices : 1;
    if (sb_param_index(workload, "duration") >= 0)
        trial->slice_ns = sb_trial_integer(trial, "duration") / slices;
    for (unsigned slice = 0; slice < slices; slice++) {
        if (!workload->once)
            expect_ok(trial, workload->run(trial, UNCOUNTED_ITERATIONS));
        trial->iterations = workload->once ? 1 : slice + 1;
        if (workload->begin)
            workload->begin(trial);
        expect_ok(trial, workload->run(trial, 1));
        if (workload->end)
            expect_ok(trial, workload->end(trial));
    }
    expect_ok(trial, workload->verify(trial));
    if (workload->teardown)
        workload->teardown(trial);
    return true;
}

static unsigned index_of(const sb_trial *trial, const char *name) {
    unsigned index = 0;
    while (strcmp(trial->workload->metrics[index], name) != 0)
        index++;
    return index;
}

static uint64_t count_of(const sb_trial *trial, const char *name) {
    double value = trial->metrics[index_of(trial, name)];
    assert_false(isnan(value));
    return (uint64_t)value;
}

static bool is_bound(const sb_trial *trial, const char *name) {
    return trial->lower_bounds >> index_of(trial, name) & 1;
}

TEST(every_metric_of_a_workload_is_declared) {
    for (const sb_workload *const *workload = sb_workloads; *workload; workload++)
        for (const char *const *name = (*workload)->metrics; *name; name++) {
            const sb_metric *metric = sb_metric_find(*name);
            if (!metric || metric->numerator)
                fail_msg("%s reports %s, which metric.c has no column for", (*workload)->name,
                         *name);
        }
}

TEST(every_workload_verifies_after_its_slices) {
    for (const sb_workload *const *workload = sb_workloads; *workload; workload++) {
        sb_trial trial = with_defaults(*workload);
        set(&trial, "n=8 leaves=100 tasks=50 tree=binomial q=0.1 root=20 bytes=4096 turns=1000 "
                    "duration=50ms sleep=1ms hog=1ms call=wait program=true");
        /* Only `wakeup` and `steal` need a placement, and only `core-to-core` a second CPU. */
        assert_true(perform(&trial, SLICES) || strcmp((*workload)->name, "wakeup") == 0 ||
                    strcmp((*workload)->name, "steal") == 0 ||
                    strcmp((*workload)->name, "core-to-core") == 0);
        if ((*workload)->once && slicing_of(&trial).allowed)
            assert_true(sb_param_index(*workload, "duration") >= 0);
    }
}

TEST(counts_cover_every_slice_and_no_other_run) {
    sb_trial trial = trial_of("wait-step", "step=spin");
    assert_true(perform(&trial, SLICES));
    assert_int_equal(trial.ops, SLICES);

    trial = trial_of("yield", "threads=1 tasks=1000 yielders=4 policy=jdk");
    assert_true(perform(&trial, SLICES));
    assert_int_equal(trial.ops, SLICES * 1000);
    assert_in_range(count_of(&trial, "mounts"), SLICES * 1000, SLICES * 1100);
}

static atomic_bool child_ran;

static int run_child(sb_worker *worker, sb_task *task) {
    (void)worker, (void)task;
    atomic_store(&child_ran, true);
    return 0;
}

static int await_thief(sb_worker *worker, sb_task *task) {
    (void)task;
    sb_task child;
    sb_task_init(&child, run_child);
    atomic_store(&child_ran, false);
    sb_fork(worker, &child);
    while (!atomic_load(&child_ran))
        sched_yield();
    return sb_join(worker, &child);
}

static void cause_one_steal(sb_pool *pool) {
    sb_task root;
    sb_task_init(&root, await_thief);
    assert_int_equal(sb_pool_invoke(pool, &root), 0);
}

TEST(a_pool_counts_the_steals_of_its_slices_alone) {
    sb_trial trial = trial_of("fib", "threads=2");
    sb_placed_pool placed;
    expect_ok(&trial, sb_placed_pool_open(&placed, &trial, sb_placed_pool_options(&trial)));
    for (int slice = 0; slice < SLICES; slice++) {
        sb_placed_pool_begin(&placed);
        cause_one_steal(placed.pool);
        sb_placed_pool_end(&placed);
        cause_one_steal(placed.pool);
    }
    sb_placed_pool_report(&placed, &trial);
    sb_placed_pool_close(&placed);
    assert_int_equal(count_of(&trial, "steals"), SLICES);
}

static const char *const locks[] = {"impl=mutex", "impl=clh wait=pause", "impl=pthread",
                                    "impl=parking-lot", "impl=java-fair"};

TEST(a_contest_adds_up_its_slices) {
    for (size_t i = 0; i < COUNT(locks); i++) {
        sb_trial trial = trial_of("lock", "threads=3 duration=40ms");
        set(&trial, locks[i]);
        if (!perform(&trial, SLICES))
            continue;
        /* Each thread has a wait in each slice, and at most its last one there is cut off. */
        assert_int_equal(trial.result, trial.ops);
        assert_true(count_of(&trial, "samples") >= 3 * (uint64_t)SLICES);
        assert_in_range(count_of(&trial, "samples"), trial.ops, trial.ops + 3 * (uint64_t)SLICES);
        assert_true(count_of(&trial, "max_ns") <= (uint64_t)trial.slice_ns);
    }
}

TEST(every_kind_of_contest_starts_each_slice_afresh) {
    sb_trial trial = trial_of("lock", "waits=untimed duration=40ms");
    assert_true(perform(&trial, SLICES));
    assert_int_equal(trial.result, trial.ops);

    static const char *const others[] = {"condition", "semaphore", "rwlock"};
    for (size_t i = 0; i < COUNT(others); i++) {
        trial = trial_of(others[i], "threads=3 duration=40ms");
        assert_true(perform(&trial, SLICES));
        assert_in_range(count_of(&trial, "samples"), trial.ops, trial.ops + 3 * (uint64_t)SLICES);
    }
}

TEST(a_contender_that_waits_to_the_end_gives_a_lower_bound) {
    for (size_t i = 0; i < COUNT(locks); i++) {
        sb_trial trial = trial_of("lock", "threads=2 cs=100ms duration=2ms");
        set(&trial, locks[i]);
        if (perform(&trial, 1))
            assert_true(is_bound(&trial, "max_ns"));
    }
}

TEST(only_starved_victims_give_lower_bounds) {
    sb_trial trial = trial_of("starve", "impl=pool threads=1 victim=local duration=10ms");
    assert_true(perform(&trial, 1));
    assert_true(is_bound(&trial, "p50_ns") && is_bound(&trial, "max_ns"));

    trial = trial_of("starve", "impl=pool threads=1 victim=local duration=10ms order=fifo");
    assert_true(perform(&trial, 1));
    assert_int_equal(trial.lower_bounds, 0);

    trial = trial_of("starve", "impl=java threads=1 duration=10ms");
    if (perform(&trial, 1))
        assert_int_equal(is_bound(&trial, "max_ns"), count_of(&trial, "unserved") > 0);
}

TEST(unserved_requests_give_lower_bounds) {
    sb_trial trial = trial_of("blocking", "threads=1 hogs=1 hog=1100ms rate=20000 duration=5ms");
    assert_true(perform(&trial, 1));
    assert_true(is_bound(&trial, "p50_ns") && is_bound(&trial, "max_ns"));
}

TEST(a_workload_says_what_slices_it_can_bear) {
    static const struct {
        const char *workload, *settings;
        sb_slicing expected;
    } cases[] = {{"fib", "", {true, false, 0}},
                 {"sort", "", {true, true, 0}},
                 {"bottleneck", "kind=compute", {true, false, 0}},
                 {"lock", "", {true, false, 4000000}},
                 {"rwlock", "cs=40us think=10us", {true, false, 10000000}},
                 {"lock", "background=1", {false, false, 4000000}},
                 {"serve", "", {false, false, 0}}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        sb_trial trial = trial_of(cases[i].workload, cases[i].settings);
        sb_slicing actual = slicing_of(&trial);
        assert_int_equal(actual.allowed, cases[i].expected.allowed);
        assert_int_equal(actual.cache_bound, cases[i].expected.cache_bound);
        assert_int_equal(actual.shortest_ns, cases[i].expected.shortest_ns);
    }
}

TEST(a_workload_names_the_keys_without_effect) {
    static const struct {
        const char *workload, *settings, *ignored;
    } cases[] = {{"lock", "", ""},
                 {"lock", "impl=pthread", " wait"},
                 {"lock", "impl=java-fair", " wait"},
                 {"rwlock", "impl=pthread-prefer-writers", " wait"},
                 {"fib", "impl=serial", " style threads order wait scan deque"},
                 {"sort", "style=completer", " join_order"},
                 {"uts", "", " root q m tree_seed"},
                 {"blocking", "hogs=0", " hog period hog_kind blocking pools"},
                 {"serve", "impl=go request=sleep", " policy"},
                 {"starve", "", " order wait scan deque"},
                 {"spawn", "impl=java", " policy"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        sb_trial trial = trial_of(cases[i].workload, cases[i].settings);
        char ignored[256] = "";
        int used = 0;
        for (const sb_param *const *param = trial.workload->params; *param; param++)
            if (trial.workload->ignores(&trial, (*param)->name))
                used += snprintf(ignored + used, sizeof ignored - used, " %s", (*param)->name);
        assert_string_equal(ignored, cases[i].ignored);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_metric_of_a_workload_is_declared),
        cmocka_unit_test(every_workload_verifies_after_its_slices),
        cmocka_unit_test(counts_cover_every_slice_and_no_other_run),
        cmocka_unit_test(a_pool_counts_the_steals_of_its_slices_alone),
        cmocka_unit_test(a_contest_adds_up_its_slices),
        cmocka_unit_test(every_kind_of_contest_starts_each_slice_afresh),
        cmocka_unit_test(a_contender_that_waits_to_the_end_gives_a_lower_bound),
        cmocka_unit_test(only_starved_victims_give_lower_bounds),
        cmocka_unit_test(unserved_requests_give_lower_bounds),
        cmocka_unit_test(a_workload_says_what_slices_it_can_bear),
        cmocka_unit_test(a_workload_names_the_keys_without_effect)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
