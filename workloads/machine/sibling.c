/*
 * What a waiting thread costs the thread beside it. The worker computes, and the neighbour waits
 * under one wait policy: for a flag, for a lock that the worker holds, or for a task in an empty
 * pool.
 */
#include <stealbench/unstable.h>

#include "workloads/forkjoin/placed_pool.h"
#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <sched.h>
#include <stdatomic.h>
#include <stealbench/lock.h>

enum { WORKER, NEIGHBOUR };
enum { FLAG, LOCK, TASK };
enum { CHAINS = 8, ROUNDS_PER_UNIT = 256, UNITS_PER_CLOCK_READ = 16, WARM_UP_NS = 2000000 };

/* Takes the place of adaptive, which is park over so long a wait. */
enum { IDLE = SB_WAIT_ADAPTIVE };

typedef struct {
    _Alignas(SB_LINE_PAIR) sb_contest *contest;
    atomic_bool finished; /* relaxed: it publishes nothing */
    sb_wait_policy policy;
    sb_parker *neighbour;
    int waits_for;
    bool dependent;
    uint64_t seed, checksum, units, wrong_units;
    sb_placed_pool placed;
    _Alignas(SB_LINE_PAIR) sb_lock lock;
    atomic_bool locked; /* relaxed, like `finished` */
} sibling_state;

static uint64_t mix(uint64_t value) {
    return (value ^ (value >> 7)) + 0x9e3779b9;
}

/* Independent chains keep a core's integer ports busy. */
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

/* One dependent chain leaves most of a core free. */
static uint64_t dependent_unit(uint64_t seed) {
    __asm__ volatile("" : "+r"(seed)); /* not hoisted */
    return sb_work(seed, ROUNDS_PER_UNIT);
}

/* Returns how many units it did. */
static uint64_t work_until(sibling_state *state, int64_t end_ticks) {
    /* Counted in locals: the neighbour polls the state's cache line. */
    uint64_t units = 0, wrong_units = 0;
    for (; sb_ticks() < end_ticks; units += UNITS_PER_CLOCK_READ)
        for (int i = 0; i < UNITS_PER_CLOCK_READ; i++) {
            /* A seed that depends on the unit before keeps the core from overlapping the two. */
            uint64_t sum = state->dependent ? dependent_unit(state->seed + wrong_units)
                                            : work_unit(state->seed);
            wrong_units += sum != state->checksum;
        }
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
    sibling_state *state = shared;
    atomic_store_explicit(&state->finished, false, memory_order_relaxed);
    atomic_store_explicit(&state->locked, false, memory_order_relaxed);
}

static void work(sibling_state *state, int64_t end_ticks) {
    sb_lock_acquire(&state->lock);
    atomic_store_explicit(&state->locked, true, memory_order_relaxed);
    state->units += work_until(state, end_ticks);
    sb_lock_release(&state->lock);
    atomic_store_explicit(&state->finished, true, memory_order_relaxed);
    sb_unpark(state->neighbour);
}

static void wait_for_flag(sibling_state *state) {
    sb_spinner spinner = sb_spinner_start(state->policy, SB_FOREVER);
    while (!atomic_load_explicit(&state->finished, memory_order_relaxed))
        if (!sb_spinner_step(&spinner))
            sb_park_uninterruptibly(SB_FOREVER);
}

static void wait_for_lock(sibling_state *state) {
    while (!atomic_load_explicit(&state->locked, memory_order_relaxed))
        sched_yield();
    sb_lock_acquire(&state->lock);
    sb_lock_release(&state->lock);
}

/* With waits_for=task, the pool's worker waits in the neighbour's place. */
static void contend(sb_contender *self) {
    sibling_state *state = self->shared;
    bool waits = state->policy != (sb_wait_policy)IDLE;
    if (self->index == WORKER)
        work(state, self->window_end);
    else if (waits && state->waits_for == FLAG)
        wait_for_flag(state);
    else if (waits && state->waits_for == LOCK)
        wait_for_lock(state);
}

static void place_as_neighbour(void *context, unsigned index) {
    (void)index;
    sb_trial *trial = context;
    trial->place_thread(trial, NEIGHBOUR);
}

static sb_outcome start_idle_worker(sb_trial *trial, sibling_state *state) {
    if (state->waits_for != TASK || state->policy == (sb_wait_policy)IDLE)
        return SB_OK;
    sb_pool_options options = {.parallelism = 1,
                               .wait = state->policy,
                               .on_start = place_as_neighbour,
                               .hook_context = trial};
    return sb_placed_pool_open(&state->placed, trial, options);
}

static void teardown(sb_trial *trial) {
    sb_placed_pool_close(&((sibling_state *)trial->state)->placed);
    sb_contest_teardown(trial);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return WARM_UP_NS + sb_contest_overhead_ns(trial);
}

static sb_outcome setup(sb_trial *trial) {
    sibling_state *state = sb_contest_state(trial, sizeof *state);
    state->policy = (sb_wait_policy)sb_trial_integer(trial, "neighbour");
    state->seed = trial->seed;
    state->waits_for = (int)sb_trial_integer(trial, "waits_for");
    state->dependent = sb_trial_is(trial, "work", "chain");
    state->checksum =
        state->dependent ? sb_work(trial->seed, ROUNDS_PER_UNIT) : reference_unit(trial->seed);
    sb_lock_init(&state->lock, SB_SYNC_FAIR, state->policy);
    sb_outcome outcome = sb_contest_setup(
        trial, (sb_contest_plan){.warm_up = warm_up, .reset = reset, .contend = contend});
    if (outcome != SB_OK)
        return outcome;
    outcome = start_idle_worker(trial, state);
    /* A slice ends when this thread wakes, and only the worker's CPU is sure to be free by then. */
    trial->place_thread(trial, WORKER);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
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

static const sb_param neighbour = {
    .name = "neighbour",
    .help = "how the second thread waits; idle: it sleeps throughout",
    .fallback = "idle",
    SB_CHOICES([IDLE] = "idle", [SB_WAIT_SPIN] = "spin", [SB_WAIT_PAUSE] = "pause",
               [SB_WAIT_YIELD] = "yield", [SB_WAIT_PARK] = "park")};

static const sb_param waits_for = {
    .name = "waits_for",
    .help = "a flag, a lock that the worker holds, or a task as an idle worker of a pool",
    .fallback = "flag",
    SB_CHOICES("flag", "lock", "task")};

static const sb_param work_key = {.name = "work",
                                  .help = "bound by the core's throughput, or one dependent chain",
                                  .fallback = "throughput",
                                  SB_CHOICES("throughput", "chain")};

static const sb_param threads = {.name = "threads",
                                 .help = "the worker and its neighbour",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "2",
                                 .min = 2,
                                 .max = 2};

static const sb_param placement = {
    .name = "placement",
    .help = "unpinned, on two cores, or on the two halves of one",
    .fallback = "siblings",
    SB_CHOICES("none", "cores", "siblings", "one-core", "two-cores")};

const sb_workload sb_workload_sibling = {
    .name = "sibling",
    .summary = "one thread computes while the thread beside it waits",
    .op = "work unit",
    .params = (const sb_param *const[]){&neighbour, &threads, &placement, &sb_param_duration,
                                        &waits_for, &work_key, NULL},
    .metrics = (const char *const[]){NULL},
    .overhead_ns = overhead_ns,
    .setup = setup,
    .verify = verify,
    .once = true,
    .slicing = sb_contest_slicing,
    .begin = sb_contest_begin_hook,
    .run = sb_contest_run_hook,
    .end = sb_contest_end_hook,
    .teardown = teardown};
