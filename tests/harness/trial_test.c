#include "harness/machine/affinity.h"
#include "harness/trial/block.h"
#include "harness/trial/child.h"
#include "tests/support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MS INT64_C(1000000)
#define STEP(name) static sb_outcome name(sb_trial *trial __attribute__((unused)))
#define RUN(name)                                                                                  \
    static sb_outcome name(sb_trial *trial __attribute__((unused)),                                \
                           uint64_t iterations __attribute__((unused)))

static sb_trial_spec spec;
static sb_trial_row row;
static sb_topology *topology;
static int lifeline[2];

/* Every process of a trial inherits the lifeline's writing end, under this number. */
enum { LIFELINE = 100 };

/* A trial's process knows its workload by name alone, so each is listed at the end of this file. */
#define WORKLOAD(workload_name, runs_once, set_up, measure, check)                                 \
    static const sb_workload workload_name = {                                                     \
        .name = #workload_name,                                                                    \
        .params = (const sb_param *const[]){&sb_param_threads, &sb_param_placement, NULL},         \
        .metrics = (const char *const[]){NULL},                                                    \
        .once = (runs_once),                                                                       \
        .setup = (set_up),                                                                         \
        .run = (measure),                                                                          \
        .verify = (check)}

STEP(succeed) {
    return SB_OK;
}

RUN(idle) {
    return SB_OK;
}

WORKLOAD(idling, true, succeed, idle, succeed);

static int prepare(void **unused __attribute__((unused))) {
    sb_error error;
    topology = sb_topology_load(NULL, &error);
    spec = (sb_trial_spec){
        .workload = &idling, .values = {{1}, {SB_PLACE_CORES}}, .topology = topology};
    spec.window_ns = 20 * MS;
    spec.timeout_ns = 60000 * MS;
    return topology && pipe2(lifeline, O_CLOEXEC) == 0 && dup2(lifeline[1], LIFELINE) > 0 ? 0 : -1;
}

static int expect_no_process_left(void **unused __attribute__((unused))) {
    struct pollfd end = {.fd = lifeline[0]}; /* wakes for the hang-up alone */
    close(lifeline[1]);
    close(LIFELINE);
    int hung_up = poll(&end, 1, 20000);
    close(lifeline[0]);
    sb_topology_free(topology);
    return hung_up == 1 ? 0 : -1;
}

static void expect(sb_status status, const char *in_note) {
    assert_int_equal(sb_trial_execute(&spec, &row), 0);
    if (row.status != status || !strstr(row.note, in_note))
        fail_msg("%s: %s", sb_status_name(row.status), row.note);
    assert_int_equal(row.measured, status == SB_STATUS_OK);
}

static void send_byte(int fd) {
    if (write(fd, "", 1) != 1)
        abort();
}

static void await_byte(int fd) {
    char byte;
    if (read(fd, &byte, 1) != 1)
        abort();
}

static void burn(int64_t cpu_ns) {
    struct timespec used = {0};
    while (used.tv_sec * 1000 * MS + used.tv_nsec < cpu_ns)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
}

RUN(crash) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    return raise(SIGSEGV);
}

RUN(leave) {
    _exit(0);
}

RUN(give_up) {
    return sb_trial_note(trial, SB_FAILED, "window %d", (int)++trial->result);
}

STEP(answer_wrongly) {
    return sb_trial_note(trial, SB_WRONG, "41, not 42");
}

WORKLOAD(wrong, true, succeed, idle, answer_wrongly);
WORKLOAD(crashing, true, succeed, crash, succeed);
WORKLOAD(leaving, false, succeed, leave, succeed);
WORKLOAD(giving_up, false, succeed, give_up, succeed);

TEST(each_failure_becomes_a_row) {
    spec.workload = &wrong;
    expect(SB_STATUS_WRONG, "41, not 42");
    spec.workload = &crashing;
    expect(SB_STATUS_CRASHED, "SIGSEGV");
    spec.workload = &leaving;
    expect(SB_STATUS_CRASHED, "status 0");
    spec.workload = &giving_up;
    expect(SB_STATUS_CRASHED, "window 1");
    assert_string_equal(row.note, "window 1");
}

RUN(hang) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    send_byte(LIFELINE);
    sleep(100);
    _exit(0);
}

STEP(leave_a_grandchild) {
    pid_t grandchild = fork();
    if (grandchild == 0) {
        sleep(100);
        _exit(0);
    }
    trial->result = grandchild;
    return SB_OK;
}

WORKLOAD(forking, true, leave_a_grandchild, idle, succeed);
WORKLOAD(hanging, true, leave_a_grandchild, hang, succeed);

TEST(a_grandchild_ends_with_its_trial) {
    spec.workload = &forking;
    expect(SB_STATUS_OK, "");
    assert_true(kill((pid_t)row.result, 0) != 0 && errno == ESRCH);
    spec.workload = &hanging;
    spec.timeout_ns = 100 * MS;
    expect(SB_STATUS_TIMEOUT, "0.1s");
}

TEST(a_trial_ends_with_its_caller) {
    spec.workload = &hanging;
    const int signals[] = {SIGINT, SIGTERM, SIGKILL};
    for (int i = 0; i < 3; i++) {
        pid_t caller = fork();
        if (caller == 0) {
            setpgid(0, 0);
            signal(SIGINT, SIG_DFL);
            _exit(sb_trial_execute(&spec, &row));
        }
        await_byte(lifeline[0]);
        kill(-caller, signals[i]);
        int status;
        assert_int_equal(waitpid(caller, &status, 0), caller);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == signals[i]);
    }
}

RUN(chatter) {
    puts("(a workload's output)");
    return SB_OK;
}

WORKLOAD(chattering, true, succeed, chatter, succeed);

TEST(standard_output_stays_clean) {
    spec.workload = &chattering;
    fflush(stdout);
    int saved = dup(STDOUT_FILENO), capture = memfd_create("output", 0);
    dup2(capture, STDOUT_FILENO);
    int error = sb_trial_execute(&spec, &row);
    dup2(saved, STDOUT_FILENO);
    assert_int_equal(error, 0);
    assert_int_equal(lseek(capture, 0, SEEK_END), 0);
}

STEP(spend_time_and_memory) {
    size_t size = 64 << 20;
    munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), size);
    burn(300 * MS);
    return SB_OK;
}

static void *late_thread(void *context) {
    sb_trial *trial = context;
    trial->place_thread(trial, 7);
    burn(30 * MS);
    return NULL;
}

RUN(burn_on_a_late_thread) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, late_thread, trial) != 0)
        return SB_FAILED;
    pthread_join(thread, NULL);
    return SB_OK;
}

static void expect_first_core(void) {
    int cpu;
    char text[16];
    sb_topology_place(topology, SB_PLACE_CORES, 1, &cpu);
    snprintf(text, sizeof text, "%d", cpu);
    assert_string_equal(row.cpus, text);
}

WORKLOAD(spending, true, spend_time_and_memory, burn_on_a_late_thread, succeed);
WORKLOAD(burning, true, succeed, burn_on_a_late_thread, succeed);

TEST(usage_covers_the_window_and_all_its_threads) {
    spec.workload = &spending;
    expect(SB_STATUS_OK, "");
    assert_in_range(row.cpu_ns, 30 * MS, 290 * MS);
    assert_in_range(row.max_rss_kb, 1, 60 << 10);
    assert_true(row.ctx_voluntary + row.ctx_involuntary > 0 && row.iterations == 1);
    expect_first_core();
}

/* Software events take the same path as hardware ones, and need no PMU. */
TEST(counters_cover_a_late_thread) {
    static sb_events events;
    assert_int_equal(sb_events_add(&events, "perf::PERF_COUNT_SW_TASK_CLOCK", "clock"), 0);
    assert_int_equal(sb_events_add(&events, "perf::PERF_COUNT_SW_TASK_CLOCK", "dummy"), 0);
    events.list[1].config = PERF_COUNT_SW_DUMMY; /* opens and never counts */
    spec.events = &events;
    spec.workload = &burning;
    expect(SB_STATUS_OK, "");
    if (strstr(row.note, "forbidden") || strstr(row.note, "no perf_event_open"))
        skip();
    assert_true(row.counts.counted[0] && row.counts.values[0] >= 20 * MS && row.counts.scope[0]);
    assert_false(row.counts.counted[1]);
    assert_non_null(strstr(row.note, "dummy: opened but stayed 0"));
}

static int to_peer[2], from_peer[2];

STEP(start_peer) {
    if (pipe(to_peer) != 0 || pipe(from_peer) != 0 || (trial->peer = fork()) < 0)
        return SB_FAILED;
    if (trial->peer == 0) {
        await_byte(to_peer[0]);
        burn(40 * MS);
        send_byte(from_peer[1]);
        sleep(100);
        _exit(0);
    }
    return SB_OK;
}

RUN(ask_peer) {
    send_byte(to_peer[1]);
    await_byte(from_peer[0]);
    trial->peer_wall_ns = 12345;
    return SB_OK;
}

WORKLOAD(with_peer, true, start_peer, ask_peer, succeed);

TEST(a_peer_is_placed_and_measured) {
    spec.workload = &with_peer;
    expect(SB_STATUS_OK, "");
    assert_int_equal(row.wall_ns, 12345);
    assert_true(row.cpu_ns >= 20 * MS);
    expect_first_core();
}

RUN(claim_a_microsecond_each) {
    trial->peer_wall_ns = (int64_t)iterations * 1000;
    trial->result += trial->peer_wall_ns;
    return SB_OK;
}

WORKLOAD(claiming, false, succeed, claim_a_microsecond_each, succeed);

TEST(calibration_fills_the_window_and_wastes_little) {
    spec.workload = &claiming;
    expect(SB_STATUS_OK, "");
    assert_int_equal(row.wall_ns, row.iterations * 1000);
    assert_in_range(row.wall_ns, 15 * MS, 25 * MS);
    assert_in_range(row.result, row.wall_ns + 1, 40 * MS);
}

TEST(siblings_need_smt) {
    spec.values[1].integer = SB_PLACE_SIBLINGS;
    if (sb_topology_describe(topology)->smt)
        expect(SB_STATUS_OK, "");
    else
        expect(SB_STATUS_SKIPPED, "no SMT");
}

RUN(pin_to_no_cpu) {
    static const int absent = SB_MAX_CPUS - 1;
    trial->cpus = &absent;
    trial->place_thread(trial, 0);
    return SB_OK;
}

WORKLOAD(mispinned, true, succeed, pin_to_no_cpu, succeed);

TEST(a_failed_pin_ends_the_trial) {
    spec.workload = &mispinned;
    expect(SB_STATUS_CRASHED, "cannot pin");
}

#define TRIAL_TEST(name) cmocka_unit_test_setup_teardown(name, prepare, expect_no_process_left)

int main(int argc, char **argv) {
    static const sb_workload *const workloads[] = {
        &idling,     &wrong,    &crashing, &leaving,   &giving_up, &forking,   &hanging,
        &chattering, &spending, &burning,  &with_peer, &claiming,  &mispinned, NULL};
    sb_trial_serve(argc, argv, workloads);
    const struct CMUnitTest tests[] = {TRIAL_TEST(each_failure_becomes_a_row),
                                       TRIAL_TEST(a_grandchild_ends_with_its_trial),
                                       TRIAL_TEST(a_trial_ends_with_its_caller),
                                       TRIAL_TEST(standard_output_stays_clean),
                                       TRIAL_TEST(usage_covers_the_window_and_all_its_threads),
                                       TRIAL_TEST(counters_cover_a_late_thread),
                                       TRIAL_TEST(a_peer_is_placed_and_measured),
                                       TRIAL_TEST(calibration_fills_the_window_and_wastes_little),
                                       TRIAL_TEST(siblings_need_smt),
                                       TRIAL_TEST(a_failed_pin_ends_the_trial)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
