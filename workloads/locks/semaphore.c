/* Threads take one of `permits`, work for `cs`, give it back, and work for `think`. */
#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <stealbench/semaphore.h>
#include <stealbench/unstable.h>

#include <semaphore.h>

enum { FAIR, BARGING, PTHREAD };

typedef struct {
    sb_contest *contest;
    bool foreign;
    unsigned permits;
    uint64_t cs_steps, think_steps;
    _Alignas(SB_LINE_PAIR) union {
        sb_semaphore ours;
        sem_t posix;
    };
    /* Relaxed: the semaphore under test is what must order them. */
    _Alignas(SB_LINE_PAIR) atomic_uint holders;
    atomic_bool overdrawn;
} semaphore_state;

static void acquire(sb_contender *self) {
    semaphore_state *state = self->shared;
    if (state->foreign)
        while (sem_wait(&state->posix) != 0) {
        }
    else
        sb_semaphore_acquire(&state->ours, 1);
}

static void use_and_release(sb_contender *self, bool in_time) {
    semaphore_state *state = self->shared;
    if (atomic_fetch_add_explicit(&state->holders, 1, memory_order_relaxed) >= state->permits)
        atomic_store_explicit(&state->overdrawn, true, memory_order_relaxed);
    if (in_time)
        sb_work_keep(sb_work(self->ops, state->cs_steps));
    atomic_fetch_sub_explicit(&state->holders, 1, memory_order_relaxed);
    if (state->foreign)
        sem_post(&state->posix);
    else
        sb_semaphore_release(&state->ours, 1);
}

static void contend(sb_contender *self) {
    const semaphore_state *state = self->shared;
    sb_contender_repeat(self, acquire, use_and_release, state->think_steps);
}

static bool ignores(const sb_trial *trial, const char *key) {
    return SB_KEY_IS(key, "wait") && sb_trial_integer(trial, "impl") == PTHREAD;
}

static sb_outcome setup(sb_trial *trial) {
    semaphore_state *state = sb_contest_state(trial, sizeof *state);
    int64_t impl = sb_trial_integer(trial, "impl");
    sb_wait_policy wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    state->foreign = impl == PTHREAD;
    state->permits = (unsigned)sb_trial_integer(trial, "permits");
    state->cs_steps = sb_work_steps(trial, sb_trial_integer(trial, "cs"));
    state->think_steps = sb_work_steps(trial, sb_trial_integer(trial, "think"));
    if (state->foreign)
        sem_init(&state->posix, 0, state->permits);
    else
        sb_semaphore_init(&state->ours, state->permits,
                          impl == FAIR ? SB_SYNC_FAIR : SB_SYNC_BARGING, wait);
    return sb_contest_setup(
        trial, (sb_contest_plan){.line_up = acquire,
                                 .contend = contend,
                                 .busy_waits = !state->foreign && !sb_wait_policy_parks(wait),
                                 .foreign = state->foreign});
}

static sb_outcome verify(sb_trial *trial) {
    semaphore_state *state = trial->state;
    sb_outcome outcome = sb_contest_report(state->contest);
    int left = 0;
    if (state->foreign)
        sem_getvalue(&state->posix, &left);
    else
        left = (int)sb_semaphore_available(&state->ours);
    trial->result = left;
    if (atomic_load_explicit(&state->overdrawn, memory_order_relaxed))
        return sb_trial_note(trial, SB_WRONG, "there were more holders than permits");
    if (trial->result != state->permits)
        return sb_trial_note(trial, SB_WRONG, "%d of %u permits came back", left, state->permits);
    return outcome;
}

static const sb_param impl = {.name = "impl",
                              .help = "the semaphore; pthread is sem_t, and ignores `wait`",
                              .fallback = "barging",
                              SB_CHOICES("fair", "barging", "pthread")};

static const sb_param permits = {.name = "permits",
                                 .help = "threads that may hold it at once",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "2",
                                 .min = 1,
                                 .max = SB_MAX_THREADS};

const sb_workload sb_workload_semaphore = {
    .name = "semaphore",
    .summary = "threads contend for a few permits",
    .op = "use of a permit",
    .params = (const sb_param *const[]){&impl, &sb_param_threads, &sb_param_wait,
                                        &sb_param_placement, &permits, &sb_param_cs,
                                        &sb_param_think, &sb_param_duration, NULL},
    .metrics = (const char *const[]){SB_CONTEST_METRICS, NULL},
    .overhead_ns = sb_contest_overhead_ns,
    .ignores = ignores,
    .setup = setup,
    .verify = verify,
    SB_CONTEST_HOOKS};
