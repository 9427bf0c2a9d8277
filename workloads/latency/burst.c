#include "workloads/latency/burst.h"

#include <errno.h>
#include <stealbench/latch.h>
#include <stealbench/vthread.h>
#include <string.h>

typedef struct {
    sb_burst *burst;
    int64_t began, ended;
    int error;
} member;

struct sb_burst {
    sb_placed_scheduler placed;
    sb_timeline *timeline;
    sb_burst_fn *body;
    void *context;
    sb_latch running;
    int64_t start;
    sb_histogram latencies;
    size_t count;
    member members[];
};

sb_outcome sb_burst_open(sb_burst **burst, sb_trial *trial, sb_scheduler_options options,
                         sb_burst_fn *body, void *context) {
    size_t count = (size_t)sb_trial_integer(trial, "tasks");
    sb_timeline *timeline = sb_timeline_create(trial, "task");
    sb_burst *self = sb_trial_allocate(trial, sizeof *self + count * sizeof(member));
    *self = (sb_burst){.timeline = timeline, .body = body, .context = context, .count = count};
    for (size_t i = 0; i < count; i++)
        self->members[i].burst = self;
    sb_latch_init(&self->running, (uint32_t)count, SB_WAIT_PARK);
    sb_timeline_attach(timeline, &options);
    sb_outcome outcome = sb_placed_scheduler_open(&self->placed, trial, options);
    if (outcome != SB_OK) {
        sb_burst_close(self);
        return outcome;
    }
    sb_placed_scheduler_begin(&self->placed); /* it is idle until the burst */
    *burst = self;
    return SB_OK;
}

static void finish(member *self, int error) {
    self->error = error;
    self->ended = sb_now();
    sb_latch_count_down(&self->burst->running);
}

static void *run_member(void *argument) {
    member *self = argument;
    const sb_burst *burst = self->burst;
    self->began = sb_now();
    finish(self, burst->body(burst->context, (size_t)(self - burst->members)));
    return NULL;
}

void sb_burst_run(sb_burst *self) {
    sb_timeline_start(self->timeline);
    self->start = sb_now();
    for (member *each = self->members; each < self->members + self->count; each++) {
        int error = sb_vthread_spawn(self->placed.scheduler, NULL, run_member, each);
        if (error)
            finish(each, error);
    }
    sb_latch_wait(&self->running);
    sb_timeline_stop(self->timeline);
}

sb_outcome sb_burst_report(sb_burst *self) {
    sb_trial *trial = self->placed.trial;
    sb_scheduler_stats stats;
    sb_scheduler_get_stats(self->placed.scheduler, &stats);
    sb_trial_report(trial, "pinned_waits", (double)stats.pinned_waits);
    sb_placed_scheduler_report(&self->placed, trial);
    sb_placed_scheduler_close(&self->placed);
    for (const member *each = self->members; each < self->members + self->count; each++) {
        if (each->error)
            return sb_trial_note(trial, each->error == -EBADMSG ? SB_WRONG : SB_FAILED,
                                 "thread %td failed: %s", each - self->members,
                                 strerror(-each->error));
        sb_histogram_record(&self->latencies, each->ended - self->start);
        sb_timeline_waited(self->timeline, self->start, each->began);
    }
    trial->ops = self->count;
    trial->result = (int64_t)self->count;
    sb_outcome outcome = sb_timeline_write(self->timeline, trial);
    return outcome == SB_OK ? sb_histogram_report(&self->latencies, trial) : outcome;
}

void sb_burst_close(sb_burst *self) {
    if (self->placed.scheduler)
        sb_placed_scheduler_close(&self->placed);
    sb_timeline_destroy(self->timeline);
}
