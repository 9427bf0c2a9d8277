/* Faults. The handler is installed once in a process, so only children make schedulers here. */
#include "tests/support/capture.h"
#include "tests/support/child.h"
#include "tests/support/seccomp.h"
#include "tests/vthread/fixtures.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

enum { KILLED = 128 + SIGSEGV, HANDLED = 77, STACK_SIZE = 128 << 10 };

static const char overflow_message[] =
    "stack overflow in a virtual thread; its stack_size is 131072 bytes";

static char *forbidden; /* a page without access */

/* Uninstrumented, so that its frames are on the stack and of a known size. */
__attribute__((noinline, no_sanitize("address", "thread"))) static int descend(const char *top,
                                                                               size_t depth) {
    volatile char frame[512];
    frame[0] = 1;
    bool is_deep = (uintptr_t)top - (uintptr_t)frame >= depth;
    return (is_deep ? 0 : descend(top, depth)) + frame[0];
}

static void *use_stack(void *depth) {
    descend(__builtin_frame_address(0), (size_t)depth);
    return NULL;
}

static void *fill_the_stack(void *unused) {
    use_stack((void *)(STACK_SIZE - 4096));
    return unused;
}

/* Not far enough to leave the guard: without one, this would return. */
static void *overflow(void *unused) {
    use_stack((void *)(STACK_SIZE + 2048));
    return unused;
}

static void *touch_forbidden(void *unused) {
    *(volatile char *)forbidden = 1;
    return unused;
}

static void *send_the_signal(void *unused) {
    raise(SIGSEGV);
    return unused;
}

typedef struct {
    sb_vthread_fn *run;
    bool on_os_thread, without_markers;
    struct sigaction handler;
} scenario;

static int act(void *argument) {
    const scenario *plan = argument;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGSEGV, &plan->handler, NULL);
    if (plan->without_markers)
        CHECK(refuse_guard_markers() || IS_EMULATED); /* QEMU has neither */
    START(.parallelism = 1, .stack_size = STACK_SIZE);
    join(spawn(echo, NULL));
    if (plan->on_os_thread)
        plan->run(NULL);
    else
        join(spawn(plan->run, NULL));
    stop_scheduler();
    return 0;
}

static void expect(int status, bool says_overflow, scenario plan) {
    capture errors = capture_errors();
    int actual = run_in_child(act, &plan);
    const char *said = end_capture(errors);
    if (actual != status || !strstr(said, "stealbench:") == says_overflow ||
        (says_overflow && !strstr(said, overflow_message)))
        fail_msg("status %d in place of %d, having said: %s", actual, status, said);
}

TEST(the_whole_stack_is_usable) {
    expect(0, false, (scenario){.run = fill_the_stack});
}

TEST(an_overflow_hits_the_guard_and_says_so) {
    expect(KILLED, true, (scenario){.run = overflow});
    expect(KILLED, true, (scenario){.run = overflow, .without_markers = true});
}

TEST(other_faults_are_as_ever) {
    expect(KILLED, false, (scenario){.run = touch_forbidden});
    expect(KILLED, false, (scenario){.run = touch_forbidden, .on_os_thread = true});
    expect(KILLED, false, (scenario){.run = touch_forbidden, .handler.sa_handler = SIG_IGN});
    expect(KILLED, false, (scenario){.run = send_the_signal});
    expect(0, false, (scenario){.run = send_the_signal, .handler.sa_handler = SIG_IGN});
}

static void leave(int number) {
    _exit(number == SIGSEGV ? HANDLED : 1);
}

static void repair(int number, siginfo_t *info, void *context) {
    if (number != SIGSEGV || info->si_addr != forbidden || !context)
        _exit(1);
    mprotect(forbidden, 1, PROT_READ | PROT_WRITE);
}

static void ignore_once(int number) {
    static volatile sig_atomic_t calls;
    if (calls++ > 0)
        leave(number);
}

TEST(a_handler_of_the_users_still_gets_every_fault) {
    struct sigaction repairs = {.sa_sigaction = repair, .sa_flags = SA_SIGINFO};
    struct sigaction once = {.sa_handler = ignore_once, .sa_flags = SA_RESETHAND};
    expect(0, false, (scenario){.run = touch_forbidden, .handler = repairs});
    expect(0, false, (scenario){.run = touch_forbidden, .handler = repairs, .on_os_thread = true});
    expect(KILLED, false, (scenario){.run = touch_forbidden, .handler = once});
    expect(HANDLED, true, (scenario){.run = overflow, .handler.sa_handler = leave});
}

static void use_much_stack(int number) {
    use_stack((void *)(1 << 20));
    leave(number);
}

/* A guard page lies below it. */
static void set_small_signal_stack(void) {
    enum { GUARD = 64 << 10, SIZE = 64 << 10 };
    char *memory = mmap(NULL, GUARD + SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(mprotect(memory + GUARD, SIZE, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory + GUARD, .ss_size = SIZE}, NULL) == 0);
}

static void *fault_beside_a_small_signal_stack(void *unused) {
    set_small_signal_stack();
    return touch_forbidden(unused);
}

static void *signal_beside_a_small_signal_stack(void *unused) {
    set_small_signal_stack();
    return send_the_signal(unused);
}

TEST(a_handler_of_the_users_has_the_room_of_an_os_threads_stack) {
    if (SB_UNDER_ASAN || SB_UNDER_TSAN) /* they choose the signal stacks */
        skip();
    struct sigaction greedy = {.sa_handler = use_much_stack};
    expect(HANDLED, false, (scenario){.run = touch_forbidden, .handler = greedy});
    expect(HANDLED, true, (scenario){.run = overflow, .handler = greedy});
    scenario outside = {.on_os_thread = true, .handler = greedy};
    outside.run = fault_beside_a_small_signal_stack;
    expect(HANDLED, false, outside);
    outside.run = signal_beside_a_small_signal_stack;
    expect(HANDLED, false, outside);
}

static void repair_or_leave(int number, siginfo_t *info, void *context) {
    if (info->si_addr != forbidden)
        leave(number);
    use_stack((void *)(1 << 20));
    repair(number, info, context);
}

static void *overflow_after_faults_elsewhere(void *unused) {
    for (int i = 0; i < 2; i++) {
        mprotect(forbidden, 1, PROT_NONE);
        fault_beside_a_small_signal_stack(NULL);
    }
    join(spawn(overflow, NULL));
    return unused;
}

TEST(an_overflow_is_still_reported_after_a_fault_beside_a_small_signal_stack) {
    if (SB_UNDER_ASAN || SB_UNDER_TSAN)
        skip();
    expect(HANDLED, true,
           (scenario){.run = overflow_after_faults_elsewhere,
                      .on_os_thread = true,
                      .handler = {.sa_sigaction = repair_or_leave, .sa_flags = SA_SIGINFO}});
    expect(KILLED, false,
           (scenario){.run = fault_beside_a_small_signal_stack,
                      .on_os_thread = true,
                      .handler = {.sa_handler = ignore_once, .sa_flags = SA_RESETHAND}});
}

static _Thread_local sigjmp_buf before_fault; /* no thread waits while it needs this */
static atomic_int faulting = 2;

static void jump_back(int number) {
    use_stack((void *)(STACK_SIZE + 2048));
    siglongjmp(before_fault, number);
}

static void fault_once(void) {
    if (!sigsetjmp(before_fault, true))
        touch_forbidden(NULL);
}

static void *keep_faulting(void *unused) {
    for (int i = 0; i < 2000; i++)
        fault_once();
    for (faulting--; faulting > 0;)
        fault_once();
    return unused;
}

static void *fault_on_both_kinds_of_thread(void *unused) {
    set_small_signal_stack();
    sb_vthread *other = spawn(keep_faulting, NULL);
    keep_faulting(unused);
    return join(other);
}

TEST(a_fault_elsewhere_does_not_put_the_handler_on_a_virtual_threads_stack) {
    if (!IS_NATIVE)
        skip();
    expect(0, false,
           (scenario){.run = fault_on_both_kinds_of_thread,
                      .on_os_thread = true,
                      .handler.sa_handler = jump_back});
}

static void *end_the_carrier(void *unused) {
    pthread_exit(unused);
}

TEST(pthread_exit_is_an_error_and_no_hang) {
    if (!IS_NATIVE)
        skip();
    capture errors = capture_errors();
    int status = run_in_child(act, &(scenario){.run = end_the_carrier});
    assert_non_null(strstr(end_capture(errors), "pthread_exit"));
    assert_int_equal(status, 128 + SIGABRT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED(the_whole_stack_is_usable),
        BOTH(an_overflow_hits_the_guard_and_says_so),
        GUARDED(a_handler_of_the_users_has_the_room_of_an_os_threads_stack),
        GUARDED(an_overflow_is_still_reported_after_a_fault_beside_a_small_signal_stack),
        GUARDED(a_fault_elsewhere_does_not_put_the_handler_on_a_virtual_threads_stack),
        GUARDED(pthread_exit_is_an_error_and_no_hang),
        GUARDED(other_faults_are_as_ever),
        GUARDED(a_handler_of_the_users_still_gets_every_fault)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
