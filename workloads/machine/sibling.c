/*
 * What a waiting thread costs the thread beside it. The worker runs independent chains that keep a
 * core's integer ports busy; the neighbour waits for it to finish, under one wait policy.
 */
#include <stealbench/unstable.h>

#include "workloads/locks/contest.h"
#include "workloads/params.h"

#include <stdatomic.h>

enum { WORKER, NEIGHBOUR };
enum { CHAINS = 8, ROUNDS_PER_UNIT = 256, UNITS_PER_CLOCK_READ = 16, WARM_UP_NS = 2000000 };

/* Takes the place of adaptive, which is park over so long a wait. */
enum { IDLE = SB_WAIT_ADAPTIVE };

typedef struct {
    _Alignas(SB_LINE_PAIR) sb_contest *contest;
    atomic_bool finished; /* relaxed: it publishes nothing */
    sb_wait_policy policy;
    sb_parker *neighbour;
    uint64_t seed, checksum, units, wrong_units;
} sibling_state;

static uint64_t mix(uint64_t value) {
    return (value ^ (value >> 7)) + 0x9e3779b9;
}

static uint64_t work_unit(uint64_t seed) {
    uint64_t chains[CHAINS], sum = 0;
#pragma GCC unroll CHAINS
    for (int i = 0; i < CHAINS; i++)
        chains[i] = seed + i;
    for (int round = 0; round < ROUNDS_PER_UNIT; round++) {
#pragma GCC unroll CHAINS
        for (int i = 0; i < CHAINS; i++) {
            chains[i] = mix(chains[i]);
            __asm__ volatile("" : "+r"(chains[i])); /* neither vectorised nor hoisted */
        }
    }
#pragma GCC unroll CHAINS
    for (int i = 0; i < CHAINS; i++)
        sum += chains[i];
    return sum;
}

/* The same sum, one chain after the other. */
static uint64_t reference_unit(uint64_t seed) {
    uint64_t sum = 0;
    for (int i = 0; i < CHAINS; i++) {
        uint64_t value = seed + i;
        for (int round = 0; round < ROUNDS_PER_UNIT; round++)
            value = mix(value);
        sum += value;
    }
    return sum;
}

/* Returns how many units it did. */
static uint64_t work_until(sibling_state *state, int64_t end_ticks) {
    /* Counted in locals: the neighbour polls the state's cache line. */
    uint64_t units = 0, wrong_units = 0;
    for (; sb_ticks() < end_ticks; units += UNITS_PER_CLOCK_READ)
        for (int i = 0; i < UNITS_PER_CLOCK_READ; i++)
            wrong_units += work_unit(state->seed) != state->checksum;
    state->wrong_units += wrong_units;
    return units;
}

static void warm_up(sb_contender *self) {
    sibling_state *state = self->shared;
    if (self->index == WORKER)
        work_until(state, sb_ticks() + (int64_t)(WARM_UP_NS / self->ns_per_tick));
    else
        state->neighbour = sb_parker_self();
}

static void reset(void *shared) {
    atomic_store_explicit(&((sibling_state *)shared)->finished, false, memory_order_relaxed);
}

static void contend(sb_contender *self) {
    sibling_state *state = self->shared;
    if (self->index == WORKER) {
        state->units += work_until(state, self->window_end);
        atomic_store_explicit(&state->finished, true, memory_order_relaxed);
        sb_unpark(state->neighbour);
    } else if (state->policy != (sb_wait_policy)IDLE) {
        sb_spinner spinner = sb_spinner_start(state->policy, SB_FOREVER);
        while (!atomic_load_explicit(&state->finished, memory_order_relaxed))
            if (!sb_spinner_step(&spinner))
                sb_park_uninterruptibly(SB_FOREVER);
    }
}

static int64_t overhead_ns(const sb_trial *trial) {
    return WARM_UP_NS + sb_contest_overhead_ns(trial);
}

static sb_outcome setup(sb_trial *trial) {
    sibling_state *state = sb_contest_state(trial, sizeof *state);
    if (!state)
        return SB_FAILED;
    state->policy = (sb_wait_policy)sb_trial_integer(trial, "neighbour");
    state->seed = trial->seed;
    state->checksum = reference_unit(trial->seed);
    return sb_contest_setup(
        trial, (sb_contest_plan){.warm_up = warm_up, .reset = reset, .contend = contend});
}

static sb_outcome verify(sb_trial *trial) {
    const sibling_state *state = trial->state;
    sb_contest_end(state->contest);
    trial->ops = state->units;
    trial->result = (uint32_t)state->checksum;
    if (state->wrong_units > 0)
        return sb_trial_note(trial, SB_WRONG, "a work unit gave the wrong checksum");
    return SB_OK;
}

static const sb_param neighbour = {.name = "neighbour",
                                   .help =
                                       "how the second thread waits; idle: it sleeps throughout",
                                   .kind = SB_PARAM_CHOICE,
                                   .fallback = "idle",
                                   .choices = (const char *const[]){[IDLE] = "idle",
                                                                    [SB_WAIT_SPIN] = "spin",
                                                                    [SB_WAIT_PAUSE] = "pause",
                                                                    [SB_WAIT_YIELD] = "yield",
                                                                    [SB_WAIT_PARK] = "park",
                                                                    NULL}};

static const sb_param threads = {.name = "threads",
                                 .help = "the worker and its neighbour",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "2",
                                 .min = 2,
                                 .max = 2};

static const sb_param placement = {.name = "placement",
                                   .help = "unpinned, on two cores, or on the two halves of one",
                                   .kind = SB_PARAM_CHOICE,
                                   .fallback = "siblings",
                                   .choices =
                                       (const char *const[]){"none", "cores", "siblings", NULL}};

const sb_workload sb_workload_sibling = {
    .name = "sibling",
    .summary = "one thread computes while the thread beside it waits",
    .op = "work unit",
    .params = (const sb_param *const[]){&neighbour, &threads, &placement, &sb_param_duration, NULL},
    .metrics = (const char *const[]){NULL},
    .overhead_ns = overhead_ns,
    .setup = setup,
    .verify = verify,
    SB_CONTEST_HOOKS};
