#include "harness/machine/pair_probe.h"

#include "harness/machine/affinity.h"
#include "harness/machine/core_clock.h"
#include "workloads/machine/rally.h"
#include "workloads/measure/quantile.h"

#include <math.h>
#include <stealbench/unstable.h>
#include <string.h>

enum { PATIENCE_NS = 3000000, TIMED_LAPS = 128, ADDING_LAPS = 400, PARTNER_LAPS = 16, TRIPS = 32 };

/* One load a page, and each at another offset, so that no prefetcher can guess the next. */
enum { LOADS = 16, LOAD_STRIDE = 4096 + 5 * 64, LOAD_ORDER = 7 };

/* A sibling that multiplies takes up to half of the multiplier, and another core takes none. */
static const double least_sibling_slowdown = 1.25, most_other_slowdown = 1.12;

/* Of a load from memory. A line that leaves its cache's domain crosses the same fabric as one. */
static const double most_near_share = 0.55, least_far_share = 0.62;

const sb_probe sb_no_probe = {SB_DISTANCE_UNKNOWN, NAN, NAN, NAN, NAN};

/* The leader times, and the partner follows its steps: it pauses in an odd one and multiplies in an
 * even one, and after the last it returns the rallies. The steps publish nothing, so they are
 * relaxed.
 */
enum { LAST_STEP = 2 * SB_PROBE_ROUNDS, RALLY_STEP };

typedef struct {
    sb_rally_line lines[SB_PROBE_ROUNDS];
    _Alignas(sb_rally_line) atomic_int asked;
    _Alignas(sb_rally_line) atomic_int begun;
    _Alignas(sb_rally_line) int64_t deadline;
    sb_probe_timings timings;
    double clock_ghz, add_ipc;
    bool finished;
} probe_state;

static void *follow(void *argument) {
    probe_state *state = argument;
    int step = 0;
    while (step != RALLY_STEP && sb_now() < state->deadline) {
        step = atomic_load_explicit(&state->asked, memory_order_relaxed);
        atomic_store_explicit(&state->begun, step, memory_order_relaxed);
        for (int looks = 0; looks < 1024 && step != RALLY_STEP &&
                            atomic_load_explicit(&state->asked, memory_order_relaxed) == step;
             looks++)
            if (step % 2)
                sb_cpu_relax();
            else
                sb_multiply_in_parallel(PARTNER_LAPS);
    }
    for (int round = 0; round < SB_PROBE_ROUNDS; round++)
        if (!sb_rally_return(&state->lines[round], TRIPS, state->deadline))
            break;
    return NULL;
}

static bool ask(probe_state *state, int step) {
    atomic_store_explicit(&state->asked, step, memory_order_relaxed);
    while (atomic_load_explicit(&state->begun, memory_order_relaxed) != step)
        if (sb_now() > state->deadline)
            return false;
    return true;
}

static double time_loop(void (*loop)(uint64_t laps), uint64_t laps) {
    int64_t start = sb_now();
    loop(laps);
    return (double)(sb_now() - start);
}

static void flush(const volatile void *address) {
#if defined(__x86_64__)
    __asm__ volatile("clflush (%0)" : : "r"(address) : "memory");
#else
    __asm__ volatile("dc civac, %0" : : "r"(address) : "memory");
#endif
}

static void await_flushes(void) {
#if defined(__x86_64__)
    __asm__ volatile("mfence; lfence" : : : "memory");
#else
    __asm__ volatile("dsb sy; isb" : : : "memory");
#endif
}

/* Each byte that is loaded names the next one, so the loads cannot overlap. */
static void time_memory(double *rounds) {
    static volatile unsigned char pages[LOADS][LOAD_STRIDE];
    for (int i = 0; i < LOADS; i++)
        pages[i][0] = (5 * i + LOAD_ORDER) % LOADS;
    for (int round = 0; round < SB_PROBE_ROUNDS; round++) {
        for (int i = 0; i < LOADS; i++)
            flush(pages[i]);
        await_flushes();
        int64_t start = sb_now();
        for (int i = 0, next = 0; i < LOADS; i++)
            next = pages[next][0];
        rounds[round] = (double)(sb_now() - start) / LOADS;
    }
}

static void time_core(probe_state *state) {
    state->clock_ghz = sb_core_clock_ghz();
    double fastest = fmin(time_loop(sb_add_in_parallel, ADDING_LAPS),
                          time_loop(sb_add_in_parallel, ADDING_LAPS));
    state->add_ipc = ADDING_LAPS * SB_ADDS_A_LAP / (fastest * state->clock_ghz);
}

static bool time_pair(probe_state *state) {
    sb_probe_timings *timings = &state->timings;
    for (int round = 0; round < SB_PROBE_ROUNDS; round++) {
        if (!ask(state, 2 * round + 1))
            return false;
        if (round == 0)
            time_core(state);
        timings->beside_pause[round] = time_loop(sb_multiply_in_parallel, TIMED_LAPS);
        if (!ask(state, 2 * round + 2))
            return false;
        timings->beside_work[round] = time_loop(sb_multiply_in_parallel, TIMED_LAPS);
    }
    if (!ask(state, RALLY_STEP))
        return false;
    for (int round = 0; round < SB_PROBE_ROUNDS; round++)
        if (!sb_rally_serve(&state->lines[round], TRIPS, state->deadline, &timings->line[round]))
            return false;
    return true;
}

static void *lead(void *argument) {
    probe_state *state = argument;
    time_memory(state->timings.memory);
    state->finished = time_pair(state);
    return NULL;
}

static double quantile_of_rounds(const double *rounds, double share) {
    double copy[SB_PROBE_ROUNDS];
    memcpy(copy, rounds, sizeof copy);
    return sb_quantile(copy, SB_PROBE_ROUNDS, share);
}

sb_distance sb_distance_of(const sb_probe_timings *timings) {
    double slowdowns[SB_PROBE_ROUNDS];
    for (int round = 0; round < SB_PROBE_ROUNDS; round++) {
        slowdowns[round] = timings->beside_work[round] / timings->beside_pause[round];
        if (!isfinite(slowdowns[round]) || timings->memory[round] <= 0)
            return SB_DISTANCE_UNKNOWN; /* the clock is too coarse */
    }
    double share =
        quantile_of_rounds(timings->line, 0.5) / quantile_of_rounds(timings->memory, 0.5);
    /* An interrupt may spoil one round, or two for other cores, where the rallies are a check. */
    if (quantile_of_rounds(slowdowns, 1.0 / 6) >= least_sibling_slowdown)
        return share <= most_near_share ? SB_DISTANCE_SIBLINGS : SB_DISTANCE_UNKNOWN;
    if (quantile_of_rounds(slowdowns, 4.0 / 6) > most_other_slowdown)
        return SB_DISTANCE_UNKNOWN;
    return share <= most_near_share   ? SB_DISTANCE_NEAR
           : share >= least_far_share ? SB_DISTANCE_FAR
                                      : SB_DISTANCE_APART;
}

sb_probe sb_probe_pair(const int cpus[2]) {
    probe_state state = {.deadline = sb_after(PATIENCE_NS)};
    pthread_t leader, partner;
    if (cpus[0] == cpus[1] || !sb_thread_start_on(&partner, cpus[1], follow, &state))
        return sb_no_probe;
    if (sb_thread_start_on(&leader, cpus[0], lead, &state))
        pthread_join(leader, NULL);
    pthread_join(partner, NULL);
    if (!state.finished)
        return sb_no_probe;
    const sb_probe_timings *timings = &state.timings;
    return (sb_probe){.distance = sb_distance_of(timings),
                      .line_ns = quantile_of_rounds(timings->line, 0.5),
                      .memory_ns = quantile_of_rounds(timings->memory, 0.5),
                      .add_ipc = state.add_ipc,
                      .clock_ghz = state.clock_ghz};
}

bool sb_distance_is_two_cores(sb_distance distance) {
    return distance >= SB_DISTANCE_NEAR && distance <= SB_DISTANCE_FAR;
}

const char *sb_distance_name(sb_distance distance) {
    static const char *const names[SB_DISTANCE_COUNT] = {"unknown", "siblings", "near",
                                                         "apart",   "far",      "mixed"};
    return names[distance];
}

/* `apart` contradicts neither `near` nor `far`. */
static sb_distance agreed(sb_distance a, sb_distance b) {
    if (a == b || b == SB_DISTANCE_UNKNOWN ||
        (b == SB_DISTANCE_APART && sb_distance_is_two_cores(a)))
        return a;
    if (a == SB_DISTANCE_UNKNOWN || (a == SB_DISTANCE_APART && sb_distance_is_two_cores(b)))
        return b;
    return SB_DISTANCE_MIXED;
}

sb_probe sb_probes_merge(const sb_probe *probes, size_t count) {
    sb_probe sum = {0};
    double told = 0;
    for (const sb_probe *each = probes; each < probes + count; each++) {
        if (each->distance == SB_DISTANCE_UNKNOWN)
            continue;
        told++;
        sum.distance = agreed(sum.distance, each->distance);
        sum.line_ns += each->line_ns;
        sum.memory_ns += each->memory_ns;
        sum.add_ipc += each->add_ipc;
        sum.clock_ghz += each->clock_ghz;
    }
    if (told == 0)
        return sb_no_probe;
    return (sb_probe){sum.distance, sum.line_ns / told, sum.memory_ns / told, sum.add_ipc / told,
                      sum.clock_ghz / told};
}
