/*
 * A job is one of the user's commands, with every process that it starts.
 *
 * Its parent is a keeper: a fork of the trial that adopts the job's orphans, adds up what they all
 * use, and kills them when the job ends. Killing a process group would miss a program that makes
 * its own, as a daemon does. The keeper is outside the trial's group, and learns of the trial's
 * death by the closing of their socket, so it also cleans up after a timeout or a SIGKILL.
 */
#ifndef SB_WORKLOADS_COMMAND_JOB_H
#define SB_WORKLOADS_COMMAND_JOB_H

#include "workloads/workload.h"

typedef struct {
    char *const *words;
    char *const *variables[2]; /* lists of NAME=value, or NULL; the second overrides the first */
    int input, output, errors; /* descriptors; -1 stands for /dev/null */
    bool is_shown;             /* what it prints also goes to the caller's standard error */
    bool is_server; /* it lives on if its first process succeeds and leaves others behind */
    pid_t cpus_of;  /* if not 0, it gets the CPUs of that process and not the caller's */
} sb_job_spec;

typedef struct {
    bool ended;
    int start_error;  /* errno, if it could not be executed */
    int status;       /* of its first process, as from waitpid */
    int output_error; /* errno, if its output could not be kept; EFBIG past the limit */
    bool left_processes, has_survivors; /* the second could not be killed */
    int64_t wall_ns;
    sb_usage usage;
} sb_job_report;

/* All zeroes is a job that was never created. */
typedef struct {
    pid_t keeper;
    int socket;
    sb_job_report report; /* the latest */
} sb_job;

enum { SB_JOB_MOST_OUTPUT_GIB = 2 };

/* Forks the keeper, in a process with one thread. Returns 0 or -errno. */
int sb_job_create(sb_job *job, const sb_job_spec *spec);

void sb_job_start(sb_job *job);

/* Each of these renews the report. `wait` returns when the job has ended by itself, and `stop` when
 * SIGTERM or, a few seconds later, SIGKILL has ended it. */
void sb_job_inspect(sb_job *job);
void sb_job_wait(sb_job *job);
void sb_job_stop(sb_job *job);

/* Kills what is left of it. The report stays. */
void sb_job_destroy(sb_job *job);

#endif
