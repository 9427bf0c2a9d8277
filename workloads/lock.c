/* Threads take one lock, work for `cs`, release it, and work for `think`. */
#include "locks/spinner.h"
#include "workloads/lock_impls.h"
#include "workloads/support/contest.h"
#include "workloads/support/params.h"
#include "workloads/support/work.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UP_ROUNDS = 256, LINE_PAIR = 2 * SB_CACHE_LINE /* what a CPU prefetches together */ };

typedef struct {
    _Alignas(LINE_PAIR) unsigned char bytes[SB_LOCK_ROOM];
} room;

typedef struct {
    room lock;
    /* Read as a critical section starts and written as it ends, so any overlap loses an update. */
    _Alignas(LINE_PAIR) uint64_t guarded_count;
    _Alignas(LINE_PAIR) const sb_lock_impl *impl;
    uint64_t cs_steps, think_steps;
    sb_contest *contest;
    unsigned locals_ready;
    room locals[];
} lock_state;

static void warm_up(sb_contender *self) {
    lock_state *state = self->shared;
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        state->impl->acquire(&state->lock, &state->locals[self->index]);
        state->impl->release(&state->lock, &state->locals[self->index]);
    }
}

static void line_up(sb_contender *self) {
    lock_state *state = self->shared;
    state->impl->acquire(&state->lock, &state->locals[self->index]);
}

static void contend(sb_contender *self) {
    lock_state *state = self->shared;
    const sb_lock_impl *impl = state->impl;
    room *local = &state->locals[self->index];
    uint64_t value = self->index;
    for (int64_t asked = self->window_start;; impl->acquire(&state->lock, local)) {
        int64_t granted = sb_ticks();
        if (granted < self->window_end) {
            uint64_t count = state->guarded_count;
            value = sb_work(value ^ count, state->cs_steps);
            sb_work_keep(value);
            state->guarded_count = count + 1;
        }
        impl->release(&state->lock, local);
        sb_contender_record(self, asked, granted);
        if (granted >= self->window_end)
            break;
        value = sb_work(value, state->think_steps);
        sb_work_keep(value);
        asked = sb_ticks();
        if (asked >= self->window_end)
            break;
    }
}

static void teardown(sb_trial *trial) {
    lock_state *state = trial->state;
    sb_contest_destroy(state->contest);
    while (state->locals_ready > 0)
        state->impl->destroy_local(&state->locals[--state->locals_ready]);
    state->impl->destroy(&state->lock);
    free(state);
}

static sb_outcome start_contest(sb_trial *trial, lock_state *state, sb_wait_policy wait) {
    const sb_lock_impl *impl = state->impl;
    while (impl->init_local && state->locals_ready < sb_trial_integer(trial, "threads")) {
        int error = impl->init_local(&state->locals[state->locals_ready]);
        if (error)
            return sb_trial_note(trial, SB_FAILED, "cannot make a node: %s", strerror(-error));
        state->locals_ready++;
    }
    sb_contest_plan plan = {.shared = state,
                            .warm_up = warm_up,
                            .line_up = line_up,
                            .contend = contend,
                            .busy_waits =
                                impl->foreign ? impl->busy_waits : !sb_wait_policy_parks(wait),
                            .foreign = impl->foreign};
    state->contest = sb_contest_create(trial, &plan);
    return state->contest ? SB_OK : SB_FAILED;
}

static sb_outcome setup(sb_trial *trial) {
    size_t size = sizeof(lock_state) + (size_t)sb_trial_integer(trial, "threads") * sizeof(room);
    lock_state *state = aligned_alloc(_Alignof(lock_state), size);
    if (!state)
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    memset(state, 0, size);
    state->impl = sb_lock_impls[sb_trial_integer(trial, "impl")];
    state->cs_steps = sb_work_steps(trial, sb_trial_integer(trial, "cs"));
    state->think_steps = sb_work_steps(trial, sb_trial_integer(trial, "think"));
    sb_wait_policy wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    int error = state->impl->init(&state->lock, wait);
    if (error) {
        free(state);
        return sb_trial_note(trial, SB_FAILED, "cannot make the lock: %s", strerror(-error));
    }
    trial->state = state;
    sb_outcome outcome = start_contest(trial, state, wait);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    const lock_state *state = trial->state;
    sb_contest_run(state->contest);
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    const lock_state *state = trial->state;
    sb_outcome outcome = sb_contest_report(state->contest);
    trial->result = (int64_t)state->guarded_count;
    if (state->guarded_count != trial->ops)
        return sb_trial_note(trial, SB_WRONG,
                             "%" PRIu64 " critical sections counted only to %" PRIu64, trial->ops,
                             state->guarded_count);
    return outcome;
}

static const sb_param cs = {.name = "cs",
                            .help = "work while holding the lock",
                            .kind = SB_PARAM_DURATION,
                            .fallback = "200ns",
                            .max = 1e9};

static const sb_param think = {.name = "think",
                               .help = "work between a release and the next acquire",
                               .kind = SB_PARAM_DURATION,
                               .fallback = "500ns",
                               .max = 1e9};

const sb_workload sb_workload_lock = {
    .name = "lock",
    .summary = "threads contend for one lock: throughput, waits and fairness",
    .op = "critical section",
    .params = (const sb_param *const[]){&sb_param_lock_impl, &sb_param_threads, &sb_param_wait,
                                        &sb_param_placement, &cs, &think, &sb_param_duration, NULL},
    .metrics = (const char *const[]){SB_CONTEST_METRICS, NULL},
    .once = true,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
