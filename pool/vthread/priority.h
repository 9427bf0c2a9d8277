/* What can be done to an OS thread's priority, and undone, without privilege. A refusal only costs
 * latency, so none is reported. `thread` 0 is the caller. A thread with another policy than
 * SCHED_OTHER is left alone, and nothing that a thread starts inherits a change. */
#ifndef SB_POOL_VTHREAD_PRIORITY_H
#define SB_POOL_VTHREAD_PRIORITY_H

#include <stdbool.h>
#include <sys/types.h>

/* Makes the caller run sooner when it wakes. */
void sb_priority_favour(void);

/* Makes the thread give way to any other that wakes. */
void sb_priority_demote(pid_t thread, bool will_yield);

/* Undoes either of those. */
void sb_priority_restore(pid_t thread);

/* A thread that wakes too soon after it last ran is not let in ahead of a demoted one, and the
 * kernel looks again only at its next tick, up to 10 ms later. This makes it look now. */
void sb_priority_renew_demotion(pid_t thread);

#endif
