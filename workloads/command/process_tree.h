/* The living descendants of the calling process, as /proc shows them. */
#ifndef SB_WORKLOADS_COMMAND_PROCESS_TREE_H
#define SB_WORKLOADS_COMMAND_PROCESS_TREE_H

#include "workloads/workload.h"

#include <sys/types.h>

/* False on a kernel without CONFIG_PROC_CHILDREN, where the rest would find no process. */
bool sb_tree_is_visible(void);

/* What they have used so far. The CPU time includes the children that they have reaped, and
 * `max_rss_kb` is the sum of what they hold now. */
sb_usage sb_tree_usage(void);

/* The same `max_rss_kb` alone, which is cheaper to read. */
int64_t sb_tree_resident_kb(void);

/* Calls `visit` for each of them. */
void sb_tree_visit(void (*visit)(void *context, pid_t process), void *context);

/* Sends each of them a signal. One that is being born may be missed. */
void sb_tree_signal(int number);

#endif
