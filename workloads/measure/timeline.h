/*
 * What a trial's carriers did, for the side files of docs/run-folder.md: how many there were and,
 * with `trace=on`, who ran on each, when the kernel preempted it, and how many threads waited
 * meanwhile. Nothing is allocated during the window.
 */
#ifndef SB_WORKLOADS_TIMELINE_H
#define SB_WORKLOADS_TIMELINE_H

#include "workloads/measure/tail.h"

#include <stealbench/scheduler.h>

extern const sb_param sb_param_trace;

typedef struct sb_timeline sb_timeline;

/* A role is a static word, such as "hog". `usual_role` is that of every thread that takes no other.
 * Call it before any carrier starts. */
sb_timeline *sb_timeline_create(sb_trial *trial, const char *usual_role);

void sb_timeline_destroy(sb_timeline *timeline);

/* Sets the hooks of a scheduler that is yet to be made. */
void sb_timeline_attach(sb_timeline *timeline, sb_scheduler_options *options);

/* From a virtual thread, before it first unmounts. At most SB_MAX_THREADS threads may. */
void sb_timeline_take_role(sb_timeline *timeline, const char *role);

/* For a pool, which has no mount events: from worker `index`, as a task ends. */
void sb_timeline_ran(sb_timeline *timeline, unsigned index, const char *role, int64_t since);

/* The edges of the window. */
void sb_timeline_start(sb_timeline *timeline);
void sb_timeline_stop(sb_timeline *timeline);

/* After the window: a thread waited for this long. */
void sb_timeline_waited(sb_timeline *timeline, int64_t since, int64_t until);

/* What a request may be queued behind. */
typedef struct {
    const char *long_role; /* that of the long tasks */
    unsigned parallelism;
    /* They declare that they block, or have a pool of their own. Either way they do not count
     * towards the parallelism. */
    bool long_tasks_stand_aside;
} sb_timeline_load;

/* With `trace=on`, reports SB_TAIL_METRICS and reorders the requests. Call it once no carrier runs
 * anything, and before sb_timeline_write. */
void sb_timeline_explain(sb_timeline *timeline, sb_trial *trial, sb_timeline_load load,
                         sb_request *requests, size_t count);

/* Once the carriers have ended. */
sb_outcome sb_timeline_write(sb_timeline *timeline, sb_trial *trial);

#endif
