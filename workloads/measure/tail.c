#include "workloads/measure/tail.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { REQUESTS_PER_SLOW_ONE = 100, MAX_REQUESTS_IN_PIECES = 20 };

const char *sb_cause_metric(sb_cause cause) {
    static const char *const names[1 + SB_CAUSES] = {SB_TAIL_METRICS};
    return names[1 + cause];
}

typedef struct {
    int64_t time;
    int step, kind;
} edge;

static int by_time(const void *left, const void *right) {
    const edge *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

void sb_tail_find_full(sb_history *history, const sb_intervals *holding, unsigned parallelism) {
    size_t count = 2 * holding->count;
    edge *edges = calloc(count + 1, sizeof *edges);
    if (!edges) {
        history->full.is_incomplete = true;
        return;
    }
    for (size_t i = 0; i < holding->count; i++) {
        const sb_interval *stint = &holding->items[i];
        edges[2 * i] = (edge){stint->since, 1, stint->kind};
        edges[2 * i + 1] = (edge){stint->until, -1, stint->kind};
    }
    qsort(edges, count, sizeof *edges, by_time);
    int stints = 0, long_stints = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        stints += edges[i].step;
        long_stints += edges[i].kind == SB_CAUSE_BEHIND_LONG ? edges[i].step : 0;
        int cause = long_stints > 0 ? SB_CAUSE_BEHIND_LONG : SB_CAUSE_BEHIND_SHORT;
        if (stints >= (int)parallelism)
            sb_intervals_add(&history->full,
                             (sb_interval){0, cause, edges[i].time, edges[i + 1].time});
    }
    free(edges);
}

typedef struct {
    const sb_history *history;
    int64_t now, end;
    int64_t *parts;
    sb_intervals *pieces;
    int label;
} walk;

static void spend(walk *self, sb_cause cause, int64_t until) {
    until = MIN(until, self->end);
    if (until <= self->now)
        return;
    self->parts[cause] += until - self->now;
    sb_intervals *pieces = self->pieces;
    sb_interval *last = pieces && pieces->count > 0 ? &pieces->items[pieces->count - 1] : NULL;
    if (last && last->thread == self->label && last->kind == (int)cause)
        last->until = until;
    else if (pieces)
        sb_intervals_add(pieces, (sb_interval){self->label, (int)cause, self->now, until});
    self->now = until;
}

/* A long task comes before a preemption, since the request would have waited for it anyway. */
static sb_cause why_queued(const sb_history *history, pid_t carrier, int64_t now, int64_t *until) {
    const sb_interval *stint = sb_intervals_at(&history->stints, carrier, now, until);
    if (stint && stint->kind == SB_CAUSE_BEHIND_LONG)
        return SB_CAUSE_BEHIND_LONG;
    const sb_interval *off = sb_intervals_at(&history->off_cpu, carrier, now, until);
    if (off && off->kind == SB_OFF_PREEMPTED)
        return SB_CAUSE_PREEMPTED;
    if (stint)
        return SB_CAUSE_BEHIND_SHORT;
    if (!off && carrier)
        return SB_CAUSE_DISPATCH;
    const sb_interval *full = sb_intervals_at(&history->full, 0, now, until);
    return full ? (sb_cause)full->kind : SB_CAUSE_WAKING;
}

static void wait_in_queue(walk *self, const sb_queueing *queueing) {
    int64_t began = queueing->began ? MIN(queueing->began, self->end) : self->end;
    while (self->now < began) {
        int64_t until = began;
        sb_cause cause = why_queued(self->history, queueing->carrier, self->now, &until);
        spend(self, cause, until);
    }
}

static void run_to_end(walk *self, pid_t carrier) {
    while (self->now < self->end) {
        int64_t until = self->end;
        const sb_interval *off =
            sb_intervals_at(&self->history->off_cpu, carrier, self->now, &until);
        spend(self, off && off->kind == SB_OFF_PREEMPTED ? SB_CAUSE_PREEMPTED : SB_CAUSE_RUNNING,
              until);
    }
}

void sb_tail_split(const sb_history *history, const sb_request *request, int64_t parts[SB_CAUSES],
                   sb_intervals *pieces, int label) {
    walk self = {history, request->due, request->finished, NULL, pieces, label};
    self.parts = parts;
    const sb_queueing *last = request->after_sleep.ready ? &request->after_sleep : &request->first;
    spend(&self, SB_CAUSE_LATE, request->first.ready);
    wait_in_queue(&self, &request->first);
    if (last != &request->first) {
        spend(&self, SB_CAUSE_ASLEEP, last->ready);
        wait_in_queue(&self, last);
    }
    run_to_end(&self, last->carrier);
}

static int slowest_first(const void *left, const void *right) {
    const sb_request *a = left, *b = right;
    int64_t difference = (b->finished - b->due) - (a->finished - a->due);
    return (difference > 0) - (difference < 0);
}

void sb_tail_report(sb_trial *trial, const sb_history *history, sb_request *requests, size_t count,
                    sb_intervals *pieces) {
    if (count == 0)
        return;
    qsort(requests, count, sizeof *requests, slowest_first);
    size_t slow = (count + REQUESTS_PER_SLOW_ONE - 1) / REQUESTS_PER_SLOW_ONE;
    int64_t parts[SB_CAUSES] = {0}, latency = 0;
    for (size_t i = 0; i < slow; i++) {
        latency += requests[i].finished - requests[i].due;
        if (history->has_switches)
            sb_tail_split(history, &requests[i], parts, i < MAX_REQUESTS_IN_PIECES ? pieces : NULL,
                          (int)i);
    }
    sb_trial_report(trial, "tail_ns", round((double)latency / (double)slow));
    for (sb_cause cause = 0; history->has_switches && cause < SB_CAUSES; cause++)
        sb_trial_report(trial, sb_cause_metric(cause), round((double)parts[cause] / (double)slow));
}
