#include "workloads/metric.h"

#include <string.h>

#define LOWER SB_LOWER_IS_BETTER
#define HIGHER SB_HIGHER_IS_BETTER
#define NEITHER SB_NEITHER_IS_BETTER
#define COLUMN(name, label, unit, better)                                                          \
    { name, label, unit, better, NULL, NULL, 1, false }
#define OF_WHOLE_WINDOW(name, label, unit, better)                                                 \
    { name, label, unit, better, NULL, NULL, 1, true }

/* One line a metric. The harness derives COLUMN_per_op from each column. */
const sb_metric sb_metrics[] = {
    {"ns_per_op", "time per {op}", "ns", LOWER, "wall_ns", "ops", 1, false},
    {"ns_per_iteration", "time per iteration", "ns", LOWER, "wall_ns", "iterations", 1, false},
    {"ops_per_s", "throughput", "per_s", HIGHER, "ops", "wall_ns", 1e9, false},
    {"cpu_cores", "CPUs busy", "", LOWER, "cpu_ns", "wall_ns", 1, false},
    {"ipc", "IPC", "", HIGHER, "instructions", "cycles", 1, false},

    /* What the harness measures of every trial. */
    COLUMN("result", "result", "", NEITHER),
    COLUMN("iterations", "iterations", "", NEITHER),
    COLUMN("ops", "operations", "", HIGHER),
    COLUMN("wall_ns", "time", "ns", LOWER),
    COLUMN("cpu_ns", "CPU time", "ns", LOWER),
    COLUMN("cycles", "cycles", "", LOWER),
    COLUMN("instructions", "instructions", "", LOWER),
    COLUMN("cache_references", "cache references", "", LOWER),
    COLUMN("cache_misses", "cache misses", "", LOWER),
    COLUMN("l1d_misses", "L1d misses", "", LOWER),
    COLUMN("l2_misses", "L2 misses", "", LOWER),
    COLUMN("llc_misses", "last-level misses", "", LOWER),
    COLUMN("branch_misses", "branch misses", "", LOWER),
    COLUMN("ctx_voluntary", "voluntary switches", "", LOWER),
    COLUMN("ctx_involuntary", "involuntary switches", "", LOWER),
    COLUMN("max_rss_kb", "peak memory", "KiB", LOWER),
    COLUMN("est_cycles", "estimated cycles", "", LOWER),
    COLUMN("line_ns", "probed cache-line move", "ns", NEITHER),
    COLUMN("add_ipc", "probed additions a cycle", "", NEITHER),
    COLUMN("sim_ops", "simulated operations", "", NEITHER),
    COLUMN("sim_l1d_misses", "simulated L1d misses", "", LOWER),
    COLUMN("sim_ll_misses", "simulated last-level misses", "", LOWER),

    /* What workloads report. */
    COLUMN("samples", "samples", "", NEITHER),
    COLUMN("p50_ns", "p50", "ns", LOWER),
    OF_WHOLE_WINDOW("p99_ns", "p99", "ns", LOWER),
    OF_WHOLE_WINDOW("p99_late_ns", "p99 of the generator's lateness", "ns", LOWER),
    OF_WHOLE_WINDOW("p99_from_issue_ns", "p99 without the generator's lateness", "ns", LOWER),
    OF_WHOLE_WINDOW("p999_ns", "p99.9", "ns", LOWER),
    OF_WHOLE_WINDOW("max_ns", "longest wait", "ns", LOWER),
    OF_WHOLE_WINDOW("unserved", "unserved work", "", LOWER),
    OF_WHOLE_WINDOW("jain", "Jain index", "", HIGHER),
    OF_WHOLE_WINDOW("holders", "different holders in a millisecond", "", HIGHER),
    COLUMN("hog_cores", "hogs' throughput (CPUs)", "", HIGHER),
    COLUMN("move_ns", "cache-line move", "ns", LOWER),
    COLUMN("steals", "steals", "", LOWER),
    COLUMN("steal_conflicts", "steal conflicts", "", LOWER),
    COLUMN("parks", "parks", "", LOWER),
    COLUMN("mounts", "mounts", "", LOWER),
    COLUMN("pinned_waits", "pinned waits", "", LOWER),
    COLUMN("peak_threads", "peak threads", "", LOWER),
    COLUMN("peak_queue", "peak queue", "", LOWER),
    COLUMN("bytes_per_thread", "memory per thread", "bytes", LOWER),

    /* With trace=on: the mean of the longest waits, and its parts (docs/workloads.md). */
    OF_WHOLE_WINDOW("tail_ns", "mean of the longest waits", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_late_ns", "generator late", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_behind_long_ns", "queued behind long tasks", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_behind_short_ns", "queued behind other requests", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_waking_ns", "queued while a carrier woke", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_dispatch_ns", "queued while the scheduler ran", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_preempted_ns", "carrier preempted", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_running_ns", "running", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_asleep_ns", "in its own sleep", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_holder_preempted_ns", "holder preempted", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_next_holder_ns", "next holder without a CPU", "ns", LOWER),
    OF_WHOLE_WINDOW("tail_others_ns", "other threads' use", "ns", LOWER),
    {0},
};

const sb_metric *sb_metric_find(const char *name) {
    for (const sb_metric *metric = sb_metrics; metric->name; metric++)
        if (strcmp(metric->name, name) == 0)
            return metric;
    return NULL;
}
