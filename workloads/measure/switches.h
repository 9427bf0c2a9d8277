/*
 * When the threads of this process had no CPU, from perf's context-switch records. These need no
 * privilege up to a perf_event_paranoid of 2.
 *
 * The kernel marks a thread that it switches out while the thread could still run. We call that
 * preempted, and it includes a sched_yield. No record tells when a sleeper was woken, so a thread
 * counts as asleep until it has a CPU again. Nor does any tell when a hypervisor took the CPU away.
 */
#ifndef SB_WORKLOADS_SWITCHES_H
#define SB_WORKLOADS_SWITCHES_H

#include "workloads/measure/intervals.h"
#include "workloads/workload.h"

/* The kinds of interval. A thread also counts as asleep before it first runs. */
enum { SB_OFF_ASLEEP, SB_OFF_PREEMPTED };

typedef struct sb_switches sb_switches;

/* Follows the calling thread and every thread that is started from it later. NULL, with the reason
 * in the trial's note, if the kernel refuses. */
sb_switches *sb_switches_open(sb_trial *trial);

/* Stops recording, and fills `off_cpu` with sorted intervals. Returns false, and leaves the list
 * empty, if `switches` is NULL or records were lost. The note tells of a loss. */
bool sb_switches_read(sb_switches *switches, sb_trial *trial, sb_intervals *off_cpu);

/* NULL is ignored. */
void sb_switches_close(sb_switches *switches);

#endif
