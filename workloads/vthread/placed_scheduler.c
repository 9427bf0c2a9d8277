#include "workloads/vthread/placed_scheduler.h"

#include <string.h>

const sb_param sb_param_policy = {
    .name = "policy",
    .help = "safe from starvation, or as the JDK schedules",
    .fallback = "guarded",
    SB_CHOICES([SB_POLICY_GUARDED] = "guarded", [SB_POLICY_JDK] = "jdk")};

sb_scheduler_options sb_placed_scheduler_options(const sb_trial *trial) {
    return (sb_scheduler_options){.parallelism = (unsigned)sb_trial_integer(trial, "threads"),
                                  .policy = (sb_scheduler_policy)sb_trial_integer(trial, "policy")};
}

static void start_carrier(void *context, unsigned index) {
    const sb_placed_scheduler *placed = context;
    placed->trial->place_thread(placed->trial, SB_WHOLE_PLACEMENT);
    if (placed->asked.on_start)
        placed->asked.on_start(placed->asked.hook_context, index);
}

static void stop_carrier(void *context, unsigned index) {
    const sb_placed_scheduler *placed = context;
    placed->asked.on_stop(placed->asked.hook_context, index);
}

static void pass_event(void *context, const sb_scheduler_event *event) {
    const sb_placed_scheduler *placed = context;
    placed->asked.on_event(placed->asked.hook_context, event);
}

sb_outcome sb_placed_scheduler_open(sb_placed_scheduler *placed, sb_trial *trial,
                                    sb_scheduler_options options) {
    *placed = (sb_placed_scheduler){.trial = trial, .asked = options};
    options.on_start = start_carrier;
    options.on_stop = options.on_stop ? stop_carrier : NULL;
    options.on_event = options.on_event ? pass_event : NULL;
    options.hook_context = placed;
    int error = sb_scheduler_create(&placed->scheduler, &options);
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot make the scheduler: %s", strerror(-error));
    return SB_OK;
}

void sb_placed_scheduler_begin(sb_placed_scheduler *placed) {
    if (!placed->in_slice)
        sb_scheduler_get_stats(placed->scheduler, &placed->at_begin);
    placed->in_slice = true;
}

void sb_placed_scheduler_end(sb_placed_scheduler *placed) {
    if (!placed->in_slice)
        return;
    sb_scheduler_stats now;
    sb_scheduler_get_stats(placed->scheduler, &now);
    placed->steals += now.carriers.steals - placed->at_begin.carriers.steals;
    placed->parks += now.carriers.parks - placed->at_begin.carriers.parks;
    placed->mounts += now.mounts - placed->at_begin.mounts;
    placed->in_slice = false;
}

void sb_placed_scheduler_report(sb_placed_scheduler *placed, sb_trial *trial) {
    sb_placed_scheduler_end(placed);
    sb_trial_report(trial, "steals", (double)placed->steals);
    sb_trial_report(trial, "parks", (double)placed->parks);
    sb_scheduler_stats now;
    sb_scheduler_get_stats(placed->scheduler, &now);
    sb_trial_report(trial, "peak_threads", now.carriers.peak_threads);
}

void sb_placed_scheduler_close(sb_placed_scheduler *placed) {
    sb_scheduler_destroy(placed->scheduler);
    placed->scheduler = NULL;
}
