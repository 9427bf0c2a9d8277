/* Trials that take turns. Their workloads claim their own times, so no test depends on the clock.
 */
#include "harness/trial/block.h"
#include "harness/trial/child.h"
#include "tests/support/test.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MS INT64_C(1000000)

enum { ARMS = 3, MOST_SLICES = 1000, BOARD_FILE = 100 };

/* Shared by the test and all trials, which inherit its file. */
typedef struct {
    atomic_ulong spins[2 * ARMS]; /* of each arm's idle thread, and of its peer process */
    uintptr_t addresses[ARMS];
    char order[MOST_SLICES]; /* the arm of each slice, as a letter */
    size_t slices;
} board;

static board *shared;
static sb_trial_spec specs[ARMS];
static sb_trial_row rows[ARMS];

enum { ARM, ITERATION_NS, HABIT };
enum { STEADY, PAUSES, SLOW_AT_FIRST, CRASHES, HANGS };

static void *spin(void *counter) {
    for (;;)
        atomic_fetch_add((atomic_ulong *)counter, 1);
    return NULL;
}

static sb_outcome set_up(sb_trial *trial) {
    int64_t arm = trial->values[ARM].integer;
    shared->addresses[arm] = (uintptr_t)&shared;
    trial->peer = fork();
    if (trial->peer == 0)
        spin(&shared->spins[ARMS + arm]);
    pthread_t thread;
    return pthread_create(&thread, NULL, spin, &shared->spins[arm]) == 0 ? SB_OK : SB_FAILED;
}

static unsigned long others_spins(int64_t arm) {
    unsigned long sum = 0;
    for (int i = 0; i < 2 * ARMS; i++)
        sum += i % ARMS == arm ? 0 : atomic_load(&shared->spins[i]);
    return sum;
}

static bool counted;

static void begin(sb_trial *trial) {
    counted = true;
    shared->order[shared->slices++ % (MOST_SLICES - 1)] = (char)('a' + trial->values[ARM].integer);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    int64_t arm = trial->values[ARM].integer, habit = trial->values[HABIT].integer;
    unsigned long before = others_spins(arm);
    usleep(500);
    if (others_spins(arm) != before)
        return sb_trial_note(trial, SB_WRONG, "another arm ran during this turn");
    trial->peer_wall_ns = (int64_t)iterations * trial->values[ITERATION_NS].integer;
    if (habit == SLOW_AT_FIRST && trial->ops == 0 && !counted)
        trial->peer_wall_ns += 5 * MS;
    trial->ops += counted;
    bool is_third_slice = counted && trial->ops == 3;
    counted = false;
    if (is_third_slice && habit == PAUSES)
        trial->peer_wall_ns += 50 * MS;
    if (is_third_slice && habit == CRASHES)
        _exit(9);
    if (is_third_slice && habit == HANGS)
        pause();
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    (void)trial;
    return SB_OK;
}

static const sb_workload spinner = {.name = "spinner",
                                    .params = (const sb_param *const[]){NULL},
                                    .metrics = (const char *const[]){NULL},
                                    .setup = set_up,
                                    .begin = begin,
                                    .run = run,
                                    .verify = verify};

static board *map_board(void) {
    return mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, BOARD_FILE, 0);
}

static int prepare(void **unused __attribute__((unused))) {
    if (dup2(memfd_create("board", 0), BOARD_FILE) < 0 || ftruncate(BOARD_FILE, sizeof(board)) != 0)
        return -1;
    shared = map_board();
    for (int arm = 0; arm < ARMS; arm++)
        specs[arm] = (sb_trial_spec){.workload = &spinner,
                                     .values = {{arm}, {10000}},
                                     .seed = 1,
                                     .window_ns = 30 * MS,
                                     .timeout_ns = 60000 * MS};
    return 0;
}

static void execute(int64_t memory_bytes) {
    assert_int_equal(sb_block_execute(specs, ARMS, memory_bytes, rows), 0);
}

static void assert_measured(const sb_trial_row *row) {
    if (!row->measured)
        fail_msg("%s: %s", sb_status_name(row->status), row->note);
}

TEST(arms_take_turns_and_those_that_wait_use_no_cpu) {
    execute(INT64_MAX);
    for (int arm = 0; arm < ARMS; arm++) {
        assert_measured(&rows[arm]);
        assert_int_equal(rows[arm].wall_ns, rows[arm].iterations * 10000);
        assert_in_range(rows[arm].wall_ns, 25 * MS, 35 * MS);
        assert_in_range(rows[arm].slices, 10, 20);
    }
    unsigned leaders = 0;
    for (size_t pass = 0; pass < shared->slices; pass += ARMS) {
        const char *turns = shared->order + pass;
        assert_true(turns[0] != turns[1] && turns[1] != turns[2] && turns[0] != turns[2]);
        leaders |= 1U << (turns[0] - 'a');
    }
    assert_int_equal(leaders, 7);
}

TEST(each_trial_has_its_own_memory_layout) {
    FILE *setting = fopen("/proc/sys/kernel/randomize_va_space", "re");
    bool randomized = setting && fgetc(setting) != '0';
    if (setting)
        fclose(setting);
    if (!randomized)
        skip();
    execute(INT64_MAX);
    assert_int_not_equal(shared->addresses[0], shared->addresses[1]);
}

TEST(an_arm_pays_for_its_own_pause_and_keeps_its_turns) {
    specs[1].values[HABIT].integer = PAUSES;
    execute(INT64_MAX);
    assert_int_equal(rows[1].iterations, rows[0].iterations);
    assert_int_equal(rows[1].wall_ns, rows[0].wall_ns + 50 * MS);
}

TEST(long_iterations_are_spread_among_the_short_slices) {
    specs[2].values[ITERATION_NS].integer = 10 * MS;
    execute(INT64_MAX);
    assert_int_equal(rows[2].slices, 3);
    const char *first = strchr(shared->order, 'c'), *last = strrchr(shared->order, 'c');
    assert_true(first > shared->order && last[1] && (size_t)(last - first) > shared->slices / 2);
}

TEST(a_disturbed_calibration_still_fills_the_window) {
    specs[0].values[HABIT].integer = SLOW_AT_FIRST;
    execute(INT64_MAX);
    assert_in_range(rows[0].wall_ns, 22 * MS, 40 * MS);
}

TEST(one_failure_leaves_the_other_arms_whole) {
    specs[0].values[HABIT].integer = CRASHES;
    specs[1].values[HABIT].integer = HANGS;
    specs[1].timeout_ns = 1000 * MS;
    execute(INT64_MAX);
    assert_int_equal(rows[0].status, SB_STATUS_CRASHED);
    assert_int_equal(rows[1].status, SB_STATUS_TIMEOUT);
    assert_measured(&rows[2]);
    assert_in_range(rows[2].wall_ns, 25 * MS, 35 * MS);
}

TEST(arms_that_do_not_fit_in_memory_run_one_after_another) {
    execute(0);
    assert_int_equal(strspn(shared->order, "a"), rows[0].slices);
    assert_int_equal(strspn(shared->order + rows[0].slices, "b"), rows[1].slices);
    assert_measured(&rows[2]);
}

TEST(stopped_arms_end_with_a_harness_that_is_killed) {
    specs[1].values[HABIT].integer = HANGS;
    int lifeline[2];
    assert_int_equal(pipe(lifeline), 0);
    pid_t harness = fork();
    if (harness == 0)
        _exit(sb_block_execute(specs, ARMS, INT64_MAX, rows));
    close(lifeline[1]);
    while (*(volatile size_t *)&shared->slices < (size_t)2 * ARMS + 1)
        usleep(1000);
    kill(harness, SIGKILL);
    assert_int_equal(waitpid(harness, NULL, 0), harness);
    char byte;
    assert_int_equal(read(lifeline[0], &byte, 1), 0); /* every process held the writing end */
}

#define BLOCK_TEST(name) cmocka_unit_test_setup(name, prepare)

int main(int argc, char **argv) {
    shared = map_board();
    sb_trial_serve(argc, argv, (const sb_workload *const[]){&spinner, NULL});
    const struct CMUnitTest tests[] = {
        BLOCK_TEST(arms_take_turns_and_those_that_wait_use_no_cpu),
        BLOCK_TEST(each_trial_has_its_own_memory_layout),
        BLOCK_TEST(an_arm_pays_for_its_own_pause_and_keeps_its_turns),
        BLOCK_TEST(long_iterations_are_spread_among_the_short_slices),
        BLOCK_TEST(a_disturbed_calibration_still_fills_the_window),
        BLOCK_TEST(one_failure_leaves_the_other_arms_whole),
        BLOCK_TEST(arms_that_do_not_fit_in_memory_run_one_after_another),
        BLOCK_TEST(stopped_arms_end_with_a_harness_that_is_killed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
