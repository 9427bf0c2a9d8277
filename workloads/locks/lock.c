/* Threads take one lock, work for `cs`, release it, and work for `think`. */
#include <stealbench/unstable.h>

#include "workloads/loaded_plugin.h"
#include "workloads/locks/lock_service.h"
#include "workloads/locks/lock_trace.h"
#include "workloads/measure/background.h"
#include "workloads/measure/timeline.h"
#include "workloads/params.h"
#include "workloads/peers/locations.h"
#include "workloads/peers/process.h"
#include "workloads/peers/registry.h"

#include <inttypes.h>
#include <string.h>

enum { WARM_UP_ROUNDS = 256 };

typedef struct {
    /* For a lock in another process. */
    sb_peer_process *peer;
    sb_outcome begin_outcome; /* `begin` cannot fail, so `run` does for it */
    /* For a lock in this one. */
    sb_lock_arena *arena;
    sb_contest *contest;
} lock_state;

static uint64_t steps_of(const sb_trial *trial, const char *key) {
    return sb_work_steps(trial, sb_trial_integer(trial, key));
}

/* Of a lock in this process. */
static sb_lock_type type_of(const sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    if (peer)
        return *peer->lock;
    const sb_lock_type *ours = sb_lock_type_named(sb_trial_choice(trial, "impl"));
    return ours ? *ours : sb_lock_type_of_plugin(sb_loaded_plugin()->lock);
}

static void warm_up(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    for (int round = 0; round < WARM_UP_ROUNDS; round++) {
        arena->type.acquire(arena->locks->lock);
        arena->type.release(arena->locks->lock);
    }
}

static void line_up(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    arena->type.acquire(arena->locks->lock);
}

/* Both loops begin by holding the lock, from line_up. peers/java/Lock.java and
 * peers/rust/src/lock.rs repeat them. */
static void contend_timed(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    sb_locked_count *only = arena->locks;
    uint64_t value = self->index;
    for (int64_t asked = self->window_start;; arena->type.acquire(only->lock)) {
        int64_t granted = sb_ticks();
        if (granted < self->window_end)
            value = sb_lock_section(only, value, arena->cs_steps);
        arena->type.release(only->lock);
        sb_contender_record(self, asked, granted);
        if (granted >= self->window_end)
            break;
        value = sb_work(value, arena->think_steps);
        sb_work_keep(value);
        asked = sb_ticks();
        if (asked >= self->window_end)
            break;
    }
}

static void contend_untimed(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    sb_locked_count *only = arena->locks;
    uint64_t value = self->index, ops = 0;
    for (; !sb_contender_is_late(self); ops++) {
        value = sb_lock_section(only, value, arena->cs_steps);
        arena->type.release(only->lock);
        value = sb_work(value, arena->think_steps);
        sb_work_keep(value);
        arena->type.acquire(only->lock);
    }
    arena->type.release(only->lock);
    self->ops += ops;
}

static void teardown(sb_trial *trial) {
    lock_state *state = trial->state;
    sb_lock_arena *arena = state->arena;
    if (state->peer)
        sb_peer_stop(state->peer);
    sb_contest_destroy(state->contest);
    if (arena)
        sb_lock_trace_destroy(arena->trace);
    for (size_t i = 0; arena && arena->type.destroy && i < arena->lock_count; i++)
        arena->type.destroy(arena->locks[i].lock);
}

static sb_lock_arena *make_arena(const sb_trial *trial, sb_wait_policy wait) {
    size_t count = (size_t)sb_trial_integer(trial, "locks");
    sb_lock_arena *arena =
        sb_trial_allocate(trial, sizeof *arena + count * sizeof(sb_locked_count));
    *arena = (sb_lock_arena){.type = type_of(trial),
                             .cs_steps = steps_of(trial, "cs"),
                             .think_steps = steps_of(trial, "think"),
                             .mean_gap_ns = sb_lock_service_gap_ns(trial),
                             .lengths = (int)sb_trial_integer(trial, "lengths"),
                             .seed = trial->seed,
                             .lock_count = count};
    memset(arena->locks, 0, count * sizeof(sb_locked_count));
    for (size_t i = 0; arena->type.init && i < count; i++)
        arena->type.init(arena->locks[i].lock, wait);
    return arena;
}

static sb_outcome start_contest(sb_trial *trial, lock_state *state) {
    sb_wait_policy wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    bool is_traced = sb_trial_is(trial, "trace", "on");
    sb_lock_arena *arena = state->arena = make_arena(trial, wait);
    if (is_traced)
        arena->trace = sb_lock_trace_create(trial);
    const sb_lock_type *type = &arena->type;
    sb_contest_plan plan = {.shared = arena,
                            .warm_up = warm_up,
                            .line_up = line_up,
                            .contend = contend_timed,
                            .busy_waits = !type->can_sleep ||
                                          (type->uses_policy && !sb_wait_policy_parks(wait)),
                            .foreign = !(type->can_sleep && type->uses_policy),
                            .untimed = sb_trial_is(trial, "waits", "untimed")};
    if (plan.untimed) {
        plan.contend = contend_untimed;
    } else if (is_traced) {
        plan.contend = sb_lock_trace_contend;
    } else if (sb_lock_service_wanted(trial)) {
        plan.contend = sb_lock_service_contend;
        plan.line_up = NULL;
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
    const sb_lock_type *ours = sb_lock_type_named(sb_trial_choice(trial, "impl"));
    return SB_KEY_IS(key, "wait") && (ours ? !ours->uses_policy : sb_peer_of(trial) != NULL);
}

static sb_outcome setup(sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    if (peer && peer->absent)
        return sb_trial_note(trial, SB_SKIPPED, "%s", peer->absent);
    if (peer && peer->program && sb_trial_is(trial, "trace", "on"))
        return sb_trial_note(trial, SB_SKIPPED, "trace=on needs a lock in this process");
    if (peer && peer->program &&
        (!sb_trial_is(trial, "lengths", "fixed") || sb_trial_integer(trial, "locks") > 1))
        return sb_trial_note(trial, SB_SKIPPED, "lengths and locks need a lock in this process");
    if (peer && peer->version)
        sb_trial_note(trial, SB_OK, "%s", peer->version);
    lock_state *state = trial->state = sb_trial_allocate(trial, sizeof *state);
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
    /* A peer that was built from older sources would have ignored the key. */
    if (sb_trial_integer(trial, "rate") && !sb_trial_has_reported(trial, "unserved"))
        return sb_trial_note(trial, SB_SKIPPED, "this build of the peer has no `rate`: run `%s`",
                             sb_peers_command());
    sb_trial_note(trial, SB_OK, SB_PARKS_NOT_COUNTED);
    trial->result = peer->result;
    bool timed = sb_trial_is(trial, "waits", "timed");
    return sb_contest_report_counts(trial, peer->counts, timed ? &peer->histogram : NULL,
                                    &peer->cut_off);
}

static sb_outcome report_contest(sb_trial *trial, const lock_state *state) {
    sb_outcome outcome = sb_contest_report(state->contest);
    const sb_lock_arena *arena = state->arena;
    trial->result = 0;
    for (size_t i = 0; i < arena->lock_count; i++)
        trial->result += (int64_t)arena->locks[i].count;
    sb_trial_report(trial, "holders", sb_contest_holders(state->contest));
    if (arena->mean_gap_ns)
        sb_trial_report(trial, "unserved", (double)arena->unserved);
    if (arena->trace && outcome == SB_OK)
        sb_lock_trace_report(arena->trace, trial);
    return outcome;
}

static sb_outcome verify(sb_trial *trial) {
    const lock_state *state = trial->state;
    sb_outcome outcome =
        state->peer ? report_peer(trial, state->peer) : report_contest(trial, state);
    if (outcome != SB_OK)
        return outcome;
    if ((uint64_t)trial->result != trial->ops)
        return sb_trial_note(trial, SB_WRONG,
                             "%" PRIu64 " critical sections counted only to %" PRId64, trial->ops,
                             trial->result);
    return SB_OK;
}

static const sb_param impl = {
    .name = "impl",
    .help = "the lock; only clh, fair, barging, mutex and a plug-in heed `wait`",
    .fallback = "mutex",
    SB_CHOICES(SB_LOCKS(SB_LOCK_NAME, SB_LOCK_NAME) "plugin", SB_LOCK_PEERS)};

static const sb_param waits = {.name = "waits",
                               .help = "timing each wait costs two clock readings an operation",
                               .fallback = "timed",
                               SB_CHOICES("timed", "untimed")};

const sb_workload sb_workload_lock = {
    .name = "lock",
    .summary = "threads contend for one lock: throughput, waits and fairness",
    .op = "critical section",
    .params =
        (const sb_param *const[]){&impl, &sb_param_threads, &sb_param_wait, &sb_param_placement,
                                  &sb_param_cs, &sb_param_think, &sb_param_background, &waits,
                                  &sb_param_duration, &sb_param_trace, &sb_param_lock_rate,
                                  &sb_param_lock_lengths, &sb_param_lock_count, NULL},
    .metrics = (const char *const[]){SB_CONTEST_METRICS, SB_LOCK_TRACE_METRICS, "holders",
                                     "unserved", NULL},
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
