/*
 * A fault in a guard page gets a message. Any fault then goes where it would have gone anyway.
 *
 * Our handler needs a signal stack, since the faulting one is full. A handler of the program's that
 * did not ask for a signal stack counts on the room of a thread's own. A carrier's signal stack has
 * that room. Another thread's may not, so there our handler gives up the signal stack for a moment,
 * and lets the fault come again.
 */
#include "pool/vthread/internal.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static struct sigaction previous;
static _Thread_local void *roomy_stack __attribute__((tls_model("initial-exec")));

static void say(const char *text) {
    ssize_t written = write(STDERR_FILENO, text, strlen(text));
    (void)written;
}

/* printf is not safe in a signal handler. */
static void say_number(uint64_t number) {
    char digits[24], *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    say(first);
}

typedef void handler(int number, siginfo_t *info, void *context);
static handler on_fault, on_repeated_fault;

static void install(handler *function) {
    int kept = previous.sa_flags & (int)(SA_RESETHAND | SA_NODEFER | SA_RESTART);
    struct sigaction action = {.sa_sigaction = function,
                               .sa_mask = previous.sa_mask,
                               .sa_flags =
                                   SA_SIGINFO | kept | (function == on_fault ? SA_ONSTACK : 0)};
    sigaction(SIGSEGV, &action, NULL);
}

static handler *installed(void) {
    struct sigaction current;
    sigaction(SIGSEGV, NULL, &current);
    return current.sa_sigaction;
}

static bool must_leave_signal_stack(void) {
    stack_t stack;
    if ((previous.sa_flags & SA_ONSTACK) || sigaltstack(NULL, &stack) != 0 ||
        !(stack.ss_flags & SS_ONSTACK) || stack.ss_sp == roomy_stack)
        return false;
    /* A later handler that has passed the fault on to us has chosen the stack itself. */
    handler *current = installed();
    return current == on_fault || current == on_repeated_fault || !current /* SA_RESETHAND */;
}

static void call_previous(int number, siginfo_t *info, void *context) {
    if (previous.sa_flags & SA_SIGINFO)
        previous.sa_sigaction(number, info, context);
    else
        previous.sa_handler(number);
}

/* A fault comes again when the handler returns, but a signal that was sent must be sent again. */
static void repeat(int number, const siginfo_t *info) {
    if (info->si_code > 0)
        return;
    sigset_t all; /* until we have returned, and so left this stack */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    raise(number);
}

/* It takes the signal stack back first, since the program's handler need not return. A carrier that
 * has faulted in that moment is on a virtual thread's small stack, and so must start over. */
static void on_repeated_fault(int number, siginfo_t *info, void *context) {
    handler *current = installed();
    if (current == on_repeated_fault)
        install(on_fault);
    if (roomy_stack && (current == on_repeated_fault || current == on_fault))
        repeat(number, info);
    else
        call_previous(number, info, context);
}

static void on_fault(int number, siginfo_t *info, void *context) {
    bool is_fault = info->si_code > 0; /* not sent by kill */
    size_t size = is_fault && sb_carrier_self() ? sb_store_guarded_size(info->si_addr) : 0;
    if (size) {
        say("stealbench: stack overflow in a virtual thread; its stack_size is ");
        say_number(size);
        say(" bytes\n");
    }
    if (previous.sa_handler == SIG_IGN && !is_fault)
        return;
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
        sigaction(number, &previous, NULL);
        repeat(number, info); /* which leaves the fault's own frame in the core */
    } else if (!size && must_leave_signal_stack()) {
        install(on_repeated_fault);
        repeat(number, info);
    } else {
        call_previous(number, info, context);
    }
}

static void install_handler(void) {
    sigaction(SIGSEGV, NULL, &previous);
    install(on_fault);
}

/* A carrier hardly uses its own stack, so the far half of that is its signal stack, guard included.
 * Without one an overflow still ends the process, but says nothing. */
void sb_overflow_arm(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    stack_t stack;
    pthread_attr_t attributes;
    if (sigaltstack(NULL, &stack) != 0 || !(stack.ss_flags & SS_DISABLE) ||
        pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    pthread_attr_getstack(&attributes, &roomy_stack, &stack.ss_size);
    pthread_attr_destroy(&attributes);
    size_t unused = (size_t)((char *)__builtin_frame_address(0) - (char *)roomy_stack);
    sigaltstack(&(stack_t){.ss_sp = roomy_stack, .ss_size = unused / 2}, NULL);
}
