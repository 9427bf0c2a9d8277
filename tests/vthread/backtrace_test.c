/* Runs itself under gdb. With STEALBENCH_REQUIRE_GDB set, being unable to is a failure. */
#include "tests/support/capture.h"
#include "tests/support/child.h"
#include "tests/vthread/fixtures.h"

#include <string.h>
#include <sys/ptrace.h>

enum { NO_GDB = 127 };

static char *program;

__attribute__((noinline)) static void stop_here(void) {
    __asm__ volatile("" ::: "memory");
}

__attribute__((noinline)) static void call_deeper(void) {
    stop_here();
    __asm__ volatile("" ::: "memory"); /* no tail call */
}

static void *body_of_the_thread(void *unused) {
    call_deeper();
    sb_sleep_until(sb_after(20 * MILLISECONDS));
    call_deeper();
    return unused;
}

static void *start_the_thread(void *unused) {
    join(spawn(body_of_the_thread, NULL));
    return unused;
}

static int be_debugged(void) {
    START(.parallelism = 1);
    join(spawn(start_the_thread, NULL));
    stop_scheduler();
    return 0;
}

static int ask_to_be_traced(void *unused) {
    (void)unused;
    _exit(ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0);
}

static int run_gdb(void *unused) {
    (void)unused;
    dup2(STDERR_FILENO, STDOUT_FILENO);
    execlp("gdb", "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex",
           "break stop_here", "-ex", "run", "-ex", "backtrace", "-ex", "continue", "-ex",
           "backtrace", "-ex", "kill", "--args", program, "debugged", (char *)NULL);
    return NO_GDB;
}

/* Returns the text after it. */
static const char *check_backtrace(const char *text) {
    static const char *const frames[] = {"stop_here", "call_deeper", "body_of_the_thread",
                                         "sb_vthread_main", "sb_context_start"};
    const char *line = strstr(text, "\n#0 ");
    for (size_t i = 0; i < COUNT(frames); i++) {
        const char *name = line && line[1] == '#' ? strstr(line, frames[i]) : NULL;
        line = name ? strchr(line + 1, '\n') : NULL;
        if (!line || name > line)
            fail_msg("frame %zu is not %s in:\n%s", i, frames[i], text);
    }
    if (!line || line[1] == '#' || strstr(text, "Backtrace stopped"))
        fail_msg("it does not end cleanly:\n%s", text);
    return line;
}

TEST(a_backtrace_ends_at_the_threads_entry_before_and_after_a_switch) {
    if (IS_EMULATED)
        skip();
    capture output = capture_errors();
    bool can_debug =
        run_in_child(ask_to_be_traced, NULL) == 0 && run_in_child(run_gdb, NULL) != NO_GDB;
    const char *text = end_capture(output);
    if (!can_debug && !getenv("STEALBENCH_REQUIRE_GDB"))
        skip();
    if (!can_debug)
        fail_msg("%s", "gdb is missing, or may not use ptrace");
    check_backtrace(check_backtrace(text));
}

int main(int count, char **arguments) {
    if (count > 1)
        return be_debugged();
    program = arguments[0];
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backtrace_ends_at_the_threads_entry_before_and_after_a_switch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
