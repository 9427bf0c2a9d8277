/* Virtual threads that are all spawned at once from outside, and each timed from then to its end.
 */
#ifndef SB_WORKLOADS_BURST_H
#define SB_WORKLOADS_BURST_H

#include "workloads/measure/histogram.h"
#include "workloads/measure/timeline.h"
#include "workloads/vthread/placed_scheduler.h"

#define SB_BURST_PARAMS SB_SCHEDULER_PARAMS, &sb_param_trace
#define SB_BURST_METRICS SB_SCHEDULER_METRICS, SB_HISTOGRAM_METRICS, "pinned_waits"

/* Returns 0 or -errno; -EBADMSG for a wrong answer. */
typedef int sb_burst_fn(void *context, size_t index);

typedef struct sb_burst sb_burst;

/* As many threads as the key `tasks` says. Only SB_OK leaves something to close. */
sb_outcome sb_burst_open(sb_burst **burst, sb_trial *trial, sb_scheduler_options options,
                         sb_burst_fn *body, void *context);

/* Returns when every thread has ended. */
void sb_burst_run(sb_burst *burst);

/* Sets `ops` and `result` to the number of threads, and reports SB_BURST_METRICS. */
sb_outcome sb_burst_report(sb_burst *burst);

void sb_burst_close(sb_burst *burst);

#endif
