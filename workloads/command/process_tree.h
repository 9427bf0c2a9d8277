/* The living descendants of the calling process, as /proc shows them. */
#ifndef SB_WORKLOADS_COMMAND_PROCESS_TREE_H
#define SB_WORKLOADS_COMMAND_PROCESS_TREE_H

#include "workloads/workload.h"

#include <sys/types.h>

/* False on a kernel without CONFIG_PROC_CHILDREN, where the rest would find no process. */
bool sb_tree_is_visible(void);

/* What they have used so far, but for memory. The CPU time includes the children that they have
 * reaped. */
sb_usage sb_tree_usage(void);

/* The larger of `peak_kb` and what they hold now, with each page counted once. A process that is
 * alone is not read, since the kernel gives its exact peak when it is reaped. */
int64_t sb_tree_raise_peak_kb(int64_t peak_kb);

/* Calls `visit` for each of them. */
void sb_tree_visit(void (*visit)(void *context, pid_t process), void *context);

/* Sends each of them a signal. One that is being born may be missed. False if one belongs to
 * another user. */
bool sb_tree_signal(int number);

#endif
