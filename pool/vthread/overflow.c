/* A fault in a guard page gets a message. Any fault then goes where it would have gone anyway. */
#include "pool/vthread/internal.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SIGNAL_STACK_SIZE = 64 << 10 };

static struct sigaction previous;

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

static void on_fault(int number, siginfo_t *info, void *context) {
    bool is_fault = info->si_code > 0; /* not sent by kill */
    size_t size = is_fault && sb_carrier_self() ? sb_store_guarded_size(info->si_addr) : 0;
    if (size) {
        say("stealbench: stack overflow in a virtual thread; its stack_size is ");
        say_number(size);
        say(" bytes\n");
    }
    if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN) {
        /* A fault comes again when we return, and leaves its own frame in the core. */
        if (is_fault || previous.sa_handler == SIG_DFL)
            signal(number, SIG_DFL);
        if (!is_fault && previous.sa_handler == SIG_DFL)
            raise(number);
    } else if (previous.sa_flags & SA_SIGINFO) {
        previous.sa_sigaction(number, info, context);
    } else {
        previous.sa_handler(number);
    }
}

static void install_handler(void) {
    sigaction(SIGSEGV, NULL, &previous);
    struct sigaction action = {.sa_sigaction = on_fault,
                               .sa_mask = previous.sa_mask,
                               .sa_flags = SA_SIGINFO | SA_ONSTACK |
                                           (previous.sa_flags & (SA_RESETHAND | SA_NODEFER))};
    sigaction(SIGSEGV, &action, NULL);
}

/* Without a signal stack an overflow still ends the process, but says nothing. */
void sb_overflow_arm(sb_carrier *carrier) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) &&
        (carrier->signal_stack = malloc(SIGNAL_STACK_SIZE)))
        sigaltstack(&(stack_t){.ss_sp = carrier->signal_stack, .ss_size = SIGNAL_STACK_SIZE}, NULL);
}

void sb_overflow_disarm(sb_carrier *carrier) {
    if (carrier->signal_stack)
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    free(carrier->signal_stack);
    carrier->signal_stack = NULL;
}
