#include "workloads/measure/background.h"

#include "workloads/measure/work.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PROCESSES = 1024 };

const sb_param sb_param_background = {.name = "background",
                                      .help = "CPU-bound processes that share the threads' CPUs",
                                      .kind = SB_PARAM_INTEGER,
                                      .fallback = "0",
                                      .max = MAX_PROCESSES};

/* A process is one trial, so it has one load. */
static pid_t processes[MAX_PROCESSES];
static unsigned process_count;

static _Noreturn void compute(sb_trial *trial, pid_t parent) {
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(1);
    trial->place_thread(trial, process_count);
    raise(SIGSTOP);
    for (;;)
        sb_work_keep(sb_work((uint64_t)parent, UINT32_MAX));
}

/* Leaves one that has ended unreaped, for sb_background_stop to find. */
static void await_stop(pid_t process) {
    siginfo_t info;
    while (waitid(P_PID, (id_t)process, &info, WSTOPPED | WEXITED | WNOWAIT) != 0 &&
           errno == EINTR) {
    }
}

sb_outcome sb_background_fork(sb_trial *trial) {
    pid_t parent = getpid();
    while (process_count < sb_trial_integer(trial, "background")) {
        pid_t process = fork();
        if (process < 0)
            return sb_trial_note(trial, SB_FAILED, "cannot start a background process: %m");
        if (process == 0)
            compute(trial, parent);
        processes[process_count++] = process;
        await_stop(process);
    }
    return SB_OK;
}

void sb_background_start(void) {
    for (unsigned i = 0; i < process_count; i++)
        kill(processes[i], SIGCONT);
}

sb_outcome sb_background_stop(sb_trial *trial) {
    bool all_ran = true;
    for (unsigned i = 0; i < process_count; i++) {
        if (waitpid(processes[i], NULL, WNOHANG) == 0)
            kill(processes[i], SIGKILL);
        else
            all_ran = false;
    }
    for (; process_count > 0; process_count--)
        waitpid(processes[process_count - 1], NULL, 0);
    return all_ran ? SB_OK : sb_trial_note(trial, SB_FAILED, "a background process ended early");
}
