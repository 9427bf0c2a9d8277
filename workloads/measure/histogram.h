/* Latencies in log-linear buckets: 128 steps a power of two, so a bucket is under 0.8% wide. One
 * thread records into one histogram; merge them afterwards. All zeros is an empty histogram. */
#ifndef SB_WORKLOADS_HISTOGRAM_H
#define SB_WORKLOADS_HISTOGRAM_H

#include "workloads/workload.h"

enum {
    SB_HISTOGRAM_STEP_BITS = 7,
    SB_HISTOGRAM_STEPS = 1 << SB_HISTOGRAM_STEP_BITS,
    SB_HISTOGRAM_RANGE_BITS = 42, /* 73 minutes; anything longer shares the last bucket */
    SB_HISTOGRAM_BUCKETS =
        (SB_HISTOGRAM_RANGE_BITS - SB_HISTOGRAM_STEP_BITS + 1) * SB_HISTOGRAM_STEPS
};

/* For the `metrics` of a workload that calls sb_histogram_report. */
#define SB_HISTOGRAM_METRICS "samples", "p50_ns", "p99_ns", "p999_ns", "max_ns"

typedef struct {
    uint64_t samples;
    uint64_t max_ns; /* exact */
    uint64_t counts[SB_HISTOGRAM_BUCKETS];
} sb_histogram;

/* Also touches every page, so that recording takes no page fault. */
void sb_histogram_clear(sb_histogram *histogram);

/* A negative latency, which two CPUs' clocks can produce, counts as zero. */
static inline void sb_histogram_record(sb_histogram *histogram, int64_t nanoseconds) {
    uint64_t value = nanoseconds > 0 ? (uint64_t)nanoseconds : 0;
    uint64_t shift = 63 - SB_HISTOGRAM_STEP_BITS - __builtin_clzll(value | SB_HISTOGRAM_STEPS);
    uint64_t bucket = shift * SB_HISTOGRAM_STEPS + (value >> shift);
    histogram->counts[bucket < SB_HISTOGRAM_BUCKETS ? bucket : SB_HISTOGRAM_BUCKETS - 1]++;
    histogram->samples++;
    if (value > histogram->max_ns)
        histogram->max_ns = value;
}

void sb_histogram_merge(sb_histogram *into, const sb_histogram *from);

/* The upper end of the bucket that holds that rank, and never more than the maximum. */
uint64_t sb_histogram_percentile(const sb_histogram *histogram, unsigned per_mille);

/* Reports SB_HISTOGRAM_METRICS and writes the side file. A percentile with fewer than ten samples
 * beyond it is withheld, with a note. SB_FAILED if the side file cannot be written. */
sb_outcome sb_histogram_report(const sb_histogram *histogram, sb_trial *trial);

/* Why the waits that were still open at the end of a window had not ended. */
typedef enum {
    /* The work was starved, and might never have run. A figure is a lower bound if it would rise
     * had those waits gone on, which is always so for the maximum. */
    SB_CUT_OFF_STARVED,
    /* Threads wait all the time, so the end of a window always finds some waiting. A figure is a
     * lower bound only if it is itself one of those waits. */
    SB_CUT_OFF_ROUTINELY
} sb_cut_off_kind;

/* As sb_histogram_report, with lower bounds marked. `cut_off` holds those samples of `all` that the
 * end of the window cut off. */
sb_outcome sb_histogram_report_cut_off(const sb_histogram *all, const sb_histogram *cut_off,
                                       sb_cut_off_kind kind, sb_trial *trial);

#endif
