/* Threads take one lock, work for `cs`, release it, and work for `think`. */
#include <stealbench/unstable.h>

#include "workloads/loaded_plugin.h"
#include "workloads/locks/lock_impls.h"
#include "workloads/locks/lock_service.h"
#include "workloads/locks/lock_trace.h"
#include "workloads/measure/background.h"
#include "workloads/measure/timeline.h"
#include "workloads/params.h"
#include "workloads/peers/process.h"
#include "workloads/peers/registry.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WARM_UP_ROUNDS = 256 };

typedef struct {
    /* For a lock in another process. */
    sb_peer_process *peer;
    sb_outcome begin_outcome; /* `begin` cannot fail, so `run` does for it */
    /* For a lock in this one. */
    sb_lock_arena *arena;
    sb_contest *contest;
    bool lock_ready;
    unsigned locals_ready;
} lock_state;

static uint64_t steps_of(const sb_trial *trial, const char *key) {
    return sb_work_steps(trial, sb_trial_integer(trial, key));
}

static bool busy_waits(const sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    if (peer)
        return peer->lock && peer->lock->busy_waits;
    return sb_lock_impl_of(trial)->busy_waits ||
           !sb_wait_policy_parks((sb_wait_policy)sb_trial_integer(trial, "wait"));
}

static void warm_up(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        arena->impl->acquire(&arena->lock, &arena->locals[self->index]);
        arena->impl->release(&arena->lock, &arena->locals[self->index]);
    }
}

static void line_up(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    arena->impl->acquire(&arena->lock, &arena->locals[self->index]);
}

static void teardown(sb_trial *trial) {
    lock_state *state = trial->state;
    const sb_lock_impl *impl = sb_lock_impl_of(trial);
    if (state->peer)
        sb_peer_stop(state->peer);
    sb_contest_destroy(state->contest);
    if (state->arena) {
        sb_lock_trace_destroy(state->arena->trace);
        sb_lock_service_destroy(state->arena);
    }
    while (state->locals_ready > 0 && impl->destroy_local)
        impl->destroy_local(&state->arena->locals[--state->locals_ready]);
    if (state->lock_ready && impl->destroy)
        impl->destroy(&state->arena->lock);
    free(state->arena);
    free(state);
}

/* Returns 0 or -errno. */
static int make_arena(const sb_trial *trial, lock_state *state, sb_wait_policy wait) {
    size_t threads = (size_t)sb_trial_integer(trial, "threads");
    size_t size = sizeof(sb_lock_arena) + threads * sizeof(sb_lock_storage);
    sb_lock_arena *arena = state->arena = aligned_alloc(_Alignof(sb_lock_arena), size);
    if (!arena)
        return -ENOMEM;
    memset(arena, 0, size);
    arena->impl = sb_lock_impl_of(trial);
    arena->cs_steps = steps_of(trial, "cs");
    arena->think_steps = steps_of(trial, "think");
    arena->timed = sb_trial_is(trial, "waits", "timed");
    int error = arena->impl->init(&arena->lock, wait);
    state->lock_ready = !error;
    while (!error && arena->impl->init_local && state->locals_ready < threads) {
        error = arena->impl->init_local(&arena->locals[state->locals_ready]);
        state->locals_ready += !error;
    }
    return !error && sb_lock_service_wanted(trial) ? sb_lock_service_create(arena, trial) : error;
}

static sb_outcome start_contest(sb_trial *trial, lock_state *state) {
    const sb_lock_impl *impl = sb_lock_impl_of(trial);
    sb_wait_policy wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    int error = make_arena(trial, state, wait);
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot make the lock: %s", strerror(-error));
    bool is_traced = sb_trial_is(trial, "trace", "on");
    state->arena->trace = is_traced ? sb_lock_trace_create(trial) : NULL;
    if (is_traced && !state->arena->trace)
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    if (impl->version)
        sb_trial_note(trial, SB_OK, "%s", impl->version);
    sb_contest_plan plan = {.shared = state->arena,
                            .warm_up = warm_up,
                            .line_up = line_up,
                            .contend = is_traced ? sb_lock_trace_contend : impl->contend,
                            .busy_waits = busy_waits(trial),
                            .foreign = sb_peer_of(trial) || sb_trial_is(trial, "impl", "plugin"),
                            .untimed = !state->arena->timed};
    if (state->arena->service) {
        plan.line_up = NULL;
        plan.contend = sb_lock_service_contend;
    }
    state->contest = sb_contest_create(trial, &plan);
    return state->contest ? SB_OK : SB_FAILED;
}

static sb_outcome start_peer(sb_trial *trial, lock_state *state) {
    char cs_steps[40], think_steps[40], ns_per_tick[40];
    snprintf(cs_steps, sizeof cs_steps, "cs_steps=%" PRIu64, steps_of(trial, "cs"));
    snprintf(think_steps, sizeof think_steps, "think_steps=%" PRIu64, steps_of(trial, "think"));
    snprintf(ns_per_tick, sizeof ns_per_tick, "ns_per_tick=%.17g", sb_ticks_calibrate());
    const char *counter = sb_ticks_use_counter ? "uses_counter=true" : "uses_counter=false";
    return sb_peer_start(&state->peer, trial, sb_peer_of(trial)->program,
                         (const char *const[]){cs_steps, think_steps, ns_per_tick, counter, NULL});
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_peer_overhead_ns(trial) + sb_contest_overhead_ns(trial);
}

static const char *check(const sb_trial *trial) {
    bool is_traced = sb_trial_is(trial, "trace", "on");
    bool is_untimed = sb_trial_is(trial, "waits", "untimed");
    if (sb_trial_is(trial, "impl", "plugin") && !(sb_loaded_plugin() && sb_loaded_plugin()->lock))
        return "impl=plugin needs --plugin FILE.so, with a lock in it";
    if (sb_lock_service_wanted(trial) && (is_traced || is_untimed))
        return "rate, lengths and locks need trace=off and waits=timed";
    return is_traced && is_untimed ? "trace=on needs waits=timed" : NULL;
}

/* Background processes need a long time to get their fair share of the CPUs, and a trace is about
 * the long waits that slices would cut off. So is a service, whose backlog they would drop. */
static sb_slicing slicing(const sb_trial *trial) {
    sb_slicing terms = sb_contest_slicing(trial);
    terms.allowed = sb_trial_integer(trial, "background") == 0 &&
                    sb_trial_is(trial, "trace", "off") && !sb_lock_service_wanted(trial);
    return terms;
}

static bool ignores(const sb_trial *trial, const char *key) {
    return SB_KEY_IS(key, "wait") && sb_peer_of(trial);
}

static sb_outcome setup(sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    if (peer && peer->absent)
        return sb_trial_note(trial, SB_SKIPPED, "%s", peer->absent);
    if (peer && peer->program && sb_trial_is(trial, "trace", "on"))
        return sb_trial_note(trial, SB_SKIPPED, "trace=on needs a lock in this process");
    if (peer && peer->program && sb_lock_service_wanted(trial))
        return sb_trial_note(trial, SB_SKIPPED,
                             "rate, lengths and locks need a lock in this process");
    lock_state *state = trial->state = calloc(1, sizeof *state);
    if (!state)
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    sb_outcome outcome =
        peer && peer->program ? start_peer(trial, state) : start_contest(trial, state);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static void begin(sb_trial *trial) {
    lock_state *state = trial->state;
    if (state->peer)
        state->begin_outcome = sb_peer_begin(state->peer);
    else
        sb_contest_begin(state->contest);
    sb_background_start();
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    const lock_state *state = trial->state;
    if (state->begin_outcome != SB_OK)
        return state->begin_outcome;
    if (state->peer)
        return sb_peer_run(state->peer, (uint64_t)trial->slice_ns);
    sb_contest_run(state->contest);
    return SB_OK;
}

/* The load stops first, so that it does not slow the draining. */
static sb_outcome end(sb_trial *trial) {
    const lock_state *state = trial->state;
    sb_outcome outcome = sb_background_stop(trial);
    if (outcome != SB_OK)
        return outcome;
    if (state->peer)
        return sb_peer_end(state->peer);
    sb_contest_end(state->contest);
    return SB_OK;
}

static sb_outcome report_peer(sb_trial *trial, sb_peer_process *peer) {
    sb_outcome outcome = sb_peer_report(peer);
    if (outcome != SB_OK)
        return outcome;
    sb_trial_note(trial, SB_OK, SB_PARKS_NOT_COUNTED);
    bool timed = sb_trial_is(trial, "waits", "timed");
    return sb_contest_report_counts(trial, peer->counts, timed ? &peer->histogram : NULL,
                                    &peer->cut_off);
}

static sb_outcome verify(sb_trial *trial) {
    const lock_state *state = trial->state;
    sb_outcome outcome =
        state->peer ? report_peer(trial, state->peer) : sb_contest_report(state->contest);
    if (outcome != SB_OK)
        return outcome;
    if (!state->peer && state->arena->trace)
        sb_lock_trace_report(state->arena->trace, trial);
    trial->result = state->peer ? state->peer->result : (int64_t)state->arena->guarded_count;
    if (!state->peer && state->arena->service) {
        trial->result = (int64_t)sb_lock_service_count(state->arena->service);
        sb_lock_service_report(state->arena->service, trial);
    }
    if ((uint64_t)trial->result != trial->ops)
        return sb_trial_note(trial, SB_WRONG,
                             "%" PRIu64 " critical sections counted only to %" PRId64, trial->ops,
                             trial->result);
    return SB_OK;
}

static const sb_param waits = {.name = "waits",
                               .help = "timing each wait costs two clock readings an operation",
                               .kind = SB_PARAM_CHOICE,
                               .fallback = "timed",
                               .choices = (const char *const[]){"timed", "untimed", NULL}};

const sb_workload sb_workload_lock = {
    .name = "lock",
    .summary = "threads contend for one lock: throughput, waits and fairness",
    .op = "critical section",
    .params = (const sb_param *const[]){&sb_param_lock_impl, &sb_param_threads, &sb_param_wait,
                                        &sb_param_placement, &sb_param_cs, &sb_param_think,
                                        &sb_param_background, &waits, &sb_param_duration,
                                        &sb_param_trace, &sb_param_lock_rate,
                                        &sb_param_lock_lengths, &sb_param_lock_count, NULL},
    .metrics = (const char *const[]){SB_CONTEST_METRICS, SB_LOCK_TRACE_METRICS, "unserved", NULL},
    .once = true,
    .check = check,
    .overhead_ns = overhead_ns,
    .slicing = slicing,
    .ignores = ignores,
    .fork_bystanders = sb_background_fork,
    .setup = setup,
    .begin = begin,
    .run = run,
    .end = end,
    .verify = verify,
    .teardown = teardown};
