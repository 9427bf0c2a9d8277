/*
 * The environment of the library's threads: their CPUs, scheduling policy and signal mask.
 *
 * A new thread inherits these from whichever thread starts it. Ours start on demand, so that could
 * be any thread that happens to submit a task. A pool therefore records one environment when it is
 * created, and gives that to all its threads.
 */
#ifndef SB_POOL_SYSTEM_ENVIRONMENT_H
#define SB_POOL_SYSTEM_ENVIRONMENT_H

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

enum { SB_MOST_CPUS = 8192 }; /* that Linux can be built for */

typedef struct {
    cpu_set_t cpus[SB_MOST_CPUS / CPU_SETSIZE];
    int policy, nice, timer_slack;
    struct sched_param priority;
    sigset_t blocked;
    uint64_t float_control; /* the rounding mode and the like */
} sb_environment;

/* The caller's. For one of our threads it is that of its pool, whatever a hook has made of it. */
void sb_environment_of_caller(sb_environment *environment);

/* For what the whole process shares: the CPUs and the policy are those of the main thread. */
void sb_environment_of_process(sb_environment *environment);

/* Whether the caller's floating-point mode is the environment's. */
bool sb_environment_rounds_as_caller(const sb_environment *environment);

/* Starts a thread on the environment's CPUs, with all signals blocked. The thread must not end
 * before this returns. `stack_size` may be 0. Returns 0 or -errno. */
int sb_environment_start_thread(const sb_environment *environment, pthread_t *thread,
                                size_t stack_size, void *(*body)(void *), void *argument);

/* The new thread calls this first. One that runs none of the user's code keeps its signals
 * blocked, so that it never takes one that is meant for the program. The environment must outlive
 * the thread. */
void sb_environment_enter(const sb_environment *environment, const char *name, bool runs_user_code);

#endif
