#include "harness/trial/window.h"

#include "harness/base/note.h"
#include "harness/machine/core_clock.h"

#include <math.h>
#include <stealbench/base.h>
#include <string.h>

enum { SLICES_PER_CLOCK_READING = 4 };

/* It follows the slice, because a core that was idle may not have reached its full speed. */
static void read_clock(sb_window *window) {
    if (window->slices % SLICES_PER_CLOCK_READING != 0)
        return;
    window->clock_sum_ghz += sb_core_clock_ghz();
    window->clock_readings++;
}

sb_outcome sb_window_run_uncounted(sb_window *window, uint64_t iterations) {
    sb_trial *trial = window->trial;
    trial->peer_wall_ns = 0;
    int64_t start = sb_now();
    sb_outcome outcome = trial->workload->run(trial, iterations);
    window->latest_ns = trial->peer_wall_ns > 0 ? trial->peer_wall_ns : sb_now() - start;
    return outcome;
}

/* The cheaper a reading, the closer to the slice it is taken. A peer's CPU time is the exception:
 * the kernel brings it up to date only as its threads go to sleep, so it is read last. */
sb_outcome sb_window_run_slice(sb_window *window, uint64_t iterations) {
    sb_trial *trial = window->trial;
    trial->iterations = trial->workload->once ? 1 : trial->iterations + iterations;
    if (trial->workload->begin)
        trial->workload->begin(trial);
    window->peer.process = trial->peer;
    sb_usage_prepare(&window->own);
    if (trial->peer)
        sb_usage_prepare(&window->peer);

    sb_counters_start(window->counters);
    if (trial->peer)
        sb_usage_start(&window->peer);
    sb_usage_start(&window->own);
    sb_outcome outcome = sb_window_run_uncounted(window, iterations);
    sb_usage_stop(&window->own);
    sb_counters_stop(window->counters);

    sb_usage_finish(&window->own);
    window->peer.process = trial->peer; /* one born in the slice starts from a zeroed meter */
    if (trial->peer) {
        sb_usage_finish(&window->peer);
        sb_usage_stop(&window->peer);
    }
    window->wall_ns += window->latest_ns;
    read_clock(window);
    window->slices++;
    return outcome == SB_OK && trial->workload->end ? trial->workload->end(trial) : outcome;
}

static int64_t sum_if_known(int64_t a, int64_t b) {
    return a < 0 || b < 0 ? -1 : a + b;
}

static void explain_gaps(const sb_window *window, sb_trial_row *row) {
    SB_NOTE(row->note, "%s", row->counts.note);
    if (row->cpu_ns < 0 || row->ctx_voluntary < 0)
        SB_NOTE(row->note, "the peer process ended before its usage was read");
    else if (window->peer.lost_threads)
        SB_NOTE(row->note, "context switches omit the peer's threads that ended");
    if (row->max_rss_kb < 0)
        SB_NOTE(row->note, "max_rss_kb: not available from /proc");
}

static void scale_totals(sb_trial_row *row, double factor) {
    int64_t *totals[] = {&row->wall_ns, &row->cpu_ns, &row->ctx_voluntary, &row->ctx_involuntary};
    for (size_t i = 0; i < SB_COUNT(totals); i++)
        *totals[i] = llround((double)*totals[i] * factor);
    for (size_t i = 0; i < SB_MAX_EVENTS; i++)
        row->counts.values[i] = (uint64_t)round((double)row->counts.values[i] * factor);
}

void sb_window_fill_row(const sb_window *window, sb_trial_row *row) {
    const sb_trial *trial = window->trial;
    const sb_usage *own = trial->usage ? trial->usage : &window->own.used,
                   *peer = &window->peer.used;
    row->result = trial->result;
    row->iterations = trial->iterations;
    row->ops = trial->ops;
    row->slices = window->slices;
    row->wall_ns = window->wall_ns;
    row->clock_ghz = window->clock_readings ? window->clock_sum_ghz / window->clock_readings : 0;
    row->cpu_ns = sum_if_known(own->cpu_ns, peer->cpu_ns);
    row->ctx_voluntary = sum_if_known(own->voluntary, peer->voluntary);
    row->ctx_involuntary = sum_if_known(own->involuntary, peer->involuntary);
    row->max_rss_kb = sum_if_known(own->max_rss_kb, peer->max_rss_kb);
    memcpy(row->metrics, trial->metrics, sizeof row->metrics);
    row->lower_bounds = trial->lower_bounds;
    sb_counters_read(window->counters, row->cpu_ns, &row->counts);
    explain_gaps(window, row);
    if (trial->totals_scale > 0)
        scale_totals(row, trial->totals_scale);
}
