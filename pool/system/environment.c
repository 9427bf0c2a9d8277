#include "pool/system/environment.h"

#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static _Thread_local const sb_environment *entered __attribute__((tls_model("initial-exec")));

static uint64_t read_float_control(void) {
#if defined(__x86_64__)
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (uint64_t)x87 << 32 | sse;
#else
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
#endif
}

bool sb_environment_rounds_as_caller(const sb_environment *environment) {
    enum { X86_EXCEPTION_FLAGS = 0x3f }; /* they record the past; on aarch64 these bits are 0 */
    return ((read_float_control() ^ environment->float_control) & ~(uint64_t)X86_EXCEPTION_FLAGS) ==
           0;
}

static void write_float_control(uint64_t control) {
#if defined(__x86_64__)
    uint32_t sse = (uint32_t)control;
    uint16_t x87 = (uint16_t)(control >> 32);
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87));
#else
    __asm__ volatile("msr fpcr, %0" : : "r"(control));
#endif
}

/* `thread` is 0 for the caller. */
static void record(sb_environment *environment, pid_t thread) {
    *environment = (sb_environment){.policy = sched_getscheduler(thread),
                                    .nice = getpriority(PRIO_PROCESS, (id_t)thread),
                                    .timer_slack = prctl(PR_GET_TIMERSLACK),
                                    .float_control = read_float_control()};
    sched_getaffinity(thread, sizeof environment->cpus, environment->cpus);
    pthread_sigmask(SIG_SETMASK, NULL, &environment->blocked);
    /* A thread with that flag has asked that its policy go no further. */
    if (environment->policy < 0 || (environment->policy & SCHED_RESET_ON_FORK))
        environment->policy = SCHED_OTHER;
    else
        sched_getparam(thread, &environment->priority);
}

/* Out of line, so that `entered` is that of the current carrier. */
__attribute__((noinline)) void sb_environment_of_caller(sb_environment *environment) {
    if (entered)
        *environment = *entered;
    else
        record(environment, 0);
}

void sb_environment_of_process(sb_environment *environment) {
    record(environment, getpid());
}

/* A mask that is merely inherited follows later changes of the cpuset, and one that was set does
 * not. So it is set only if it must be. */
static void move_to_cpus(const sb_environment *environment, pthread_t thread) {
    cpu_set_t inherited[SB_MOST_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof inherited, inherited);
    if (memcmp(inherited, environment->cpus, sizeof inherited) != 0)
        pthread_setaffinity_np(thread, sizeof environment->cpus, environment->cpus);
}

int sb_environment_start_thread(const sb_environment *environment, pthread_t *thread,
                                size_t stack_size, void *(*body)(void *), void *argument) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = stack_size ? pthread_attr_setstacksize(&attributes, stack_size) : 0;
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    if (!error)
        error = pthread_create(thread, &attributes, body, argument);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (!error)
        move_to_cpus(environment, *thread);
    return -error;
}

/* Without privilege, the kernel refuses to raise a priority that the starter had lowered. The
 * thread then works as it is. */
void sb_environment_enter(const sb_environment *environment, const char *name,
                          bool runs_user_code) {
    entered = environment;
    prctl(PR_SET_NAME, name);
    if (sched_getscheduler(0) != environment->policy || environment->policy != SCHED_OTHER)
        sched_setscheduler(0, environment->policy, &environment->priority);
    if (getpriority(PRIO_PROCESS, 0) != environment->nice)
        setpriority(PRIO_PROCESS, 0, environment->nice);
    prctl(PR_SET_TIMERSLACK, environment->timer_slack);
    write_float_control(environment->float_control);
    if (runs_user_code)
        pthread_sigmask(SIG_SETMASK, &environment->blocked, NULL);
}
