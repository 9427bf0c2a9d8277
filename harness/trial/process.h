/*
 * The harness's side of a trial's process.
 *
 * The process is this program, executed anew so that each trial has its own memory layout. It leads
 * a process group, which holds whatever it starts. However the trial ends, and also if the harness
 * is killed, the whole group is killed.
 */
#ifndef SB_HARNESS_PROCESS_H
#define SB_HARNESS_PROCESS_H

#include "harness/trial/exchange.h"

#include <signal.h>

/* The signal state under which processes are started and awaited, in a program with one thread. */
typedef struct {
    sigset_t watched, old_mask;
    struct sigaction old_action;
    int was_subreaper;
    int interruption; /* SIGINT, SIGTERM or SIGHUP, once one has arrived */
} sb_supervisor;

/* Fills each standard descriptor that is closed with one on which reading or writing fails in the
 * same way. Otherwise the next file or pipe would take its number, and receive what is printed. */
void sb_reserve_standard_files(void);

void sb_supervisor_enter(sb_supervisor *supervisor);
/* Call it when every process is closed. Delivers the interrupting signal, and then returns -EINTR;
 * otherwise 0. */
int sb_supervisor_leave(sb_supervisor *supervisor);

typedef struct {
    sb_supervisor *supervisor;
    const sb_trial_spec *spec;
    sb_exchange *exchange;
    pid_t id; /* 0 once it has ended */
    int lifeline;
    int64_t used_ns; /* of its timeout */
    bool timed_out;
    int status; /* as from waitpid; a launcher that cannot be started exits with 127 */
} sb_process;

/* Starts it, and returns when it waits for its first request or has ended. `launcher` is empty, or
 * the words of a program such as Valgrind that runs this one. Returns 0 or -errno. Close the
 * process in either case. */
int sb_process_start(sb_process *process, sb_supervisor *supervisor, const sb_trial_spec *spec,
                     sb_trial_mode mode, sb_strings launcher);

/* Has it serve a request. False if it has ended instead of answering, or the harness was
 * interrupted. */
bool sb_process_ask(sb_process *process, sb_request request);

/* Kills what is left of it, and writes its row. */
void sb_process_close(sb_process *process, sb_trial_row *row);

#endif
