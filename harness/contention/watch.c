/* Watches a program from its start to its end. */
#include "harness/contention/watch.h"

#include <signal.h>
#include <stealbench/pool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

enum {
    EVENT_PERIOD_NS = 10000000,
    LONGEST_INTERVAL_NS = 50000000, /* unless there are so many threads that reading is slow */
    INTERVALS_IN_A_RUN = 20,
    COST_RATIO = 150 /* of an interval to the CPU time that it takes to read the threads */
};

/* Most of it is never touched. */
sb_watch *sb_watch_create(sb_profile_file *file) {
    sb_watch *watch = mmap(NULL, sizeof *watch, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (watch == MAP_FAILED)
        return NULL;
    madvise(watch, sizeof *watch, MADV_NOHUGEPAGE);
    /* The program is not to wait for the kernel to find these pages. */
    memset(file->events, 0, sizeof file->events);
    watch->file = file;
    watch->cpus = sb_usable_cpus();
    return watch;
}

static int64_t own_cpu_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t nanoseconds_of(struct timeval time) {
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * 1000;
}

/* It is not reaped, so that /proc still shows its main thread. */
static bool has_exited(pid_t program) {
    siginfo_t news = {0};
    return waitid(P_PID, (id_t)program, &news, WEXITED | WNOHANG | WNOWAIT) != 0 || news.si_pid;
}

/* Returns when the next interval should end. */
static int64_t take_reading(sb_watch *watch) {
    sb_watch_read_events(watch);
    int64_t before = own_cpu_ns();
    sb_watch_read_threads(watch);
    int64_t cost = own_cpu_ns() - before, now = sb_now();
    sb_watch_end_interval(watch, now, 0);
    return now + MAX(MIN((now - watch->began) / INTERVALS_IN_A_RUN, LONGEST_INTERVAL_NS),
                     cost * COST_RATIO);
}

static int finish(sb_watch *watch, pid_t program) {
    watch->ended = sb_now();
    sb_watch_read_threads(watch);
    int status = 0;
    struct rusage used = {0};
    wait4(program, &status, 0, &used);
    int64_t read_ns = 0;
    for (sb_watched_thread *each = watch->threads; each < watch->threads + watch->thread_count;
         each++) {
        sb_watch_cut_wait_off(watch, each, watch->ended);
        read_ns += each->running_ns;
    }
    /* The kernel's sum lacks the children that were not reaped. */
    watch->cpu_ns = MAX(nanoseconds_of(used.ru_utime) + nanoseconds_of(used.ru_stime), read_ns);
    sb_watch_end_interval(watch, watch->ended, watch->cpu_ns - read_ns);
    return status;
}

/* A signal from the terminal reaches the program by itself. One from a process is passed on. */
int sb_watch_until_exit(sb_watch *watch, pid_t program, const sigset_t *awaited) {
    watch->interval_began = watch->began;
    sb_watch_thread(watch, program, program, watch->began);
    for (int64_t next_reading = 0; !has_exited(program);) {
        siginfo_t caught;
        int number = sigtimedwait(awaited, &caught, &(struct timespec){.tv_nsec = EVENT_PERIOD_NS});
        if (number > 0 && number != SIGCHLD) {
            watch->was_stopped = true;
            if (caught.si_code != SI_KERNEL)
                kill(program, number);
        } else if (number < 0 && sb_now() >= next_reading) {
            next_reading = take_reading(watch);
        } else if (number < 0) {
            sb_watch_read_events(watch);
        }
    }
    return finish(watch, program);
}
