/* The baseline that work stealing is said to beat: fork and join over one queue under one mutex. */
#ifndef SB_WORKLOADS_SHARED_QUEUE_H
#define SB_WORKLOADS_SHARED_QUEUE_H

#include "workloads/forkjoin/forkjoin.h"

typedef struct sb_shared_queue sb_shared_queue;
typedef struct sb_shared_task sb_shared_task;
typedef void sb_shared_fn(sb_shared_queue *queue, sb_shared_task *task);

/* Private. It lives in the forker's memory until its join has returned. */
struct sb_shared_task {
    sb_shared_task *older, *newer;
    sb_shared_fn *run;
    unsigned depth;
    enum { SB_SHARED_QUEUED, SB_SHARED_TAKEN, SB_SHARED_DONE } state;
};

/* Both are for a task of that queue, which must join all that it forks. */
void sb_shared_fork(sb_shared_queue *queue, sb_shared_task *task, sb_shared_fn *run);
void sb_shared_join(sb_shared_queue *queue, sb_shared_task *task);

extern const sb_runtime sb_shared_queue_runtime;

#endif
