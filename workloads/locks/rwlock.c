/* Threads read or, at random, write under one read-write lock for `cs`, then work for `think`. */
#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <stealbench/rwlock.h>
#include <stealbench/unstable.h>

#include <pthread.h>

enum { FAIR, PREFER_WRITERS, PTHREAD, PTHREAD_PREFER_WRITERS };
enum { PERCENT = 100 };

typedef struct {
    _Alignas(SB_LINE_PAIR) uint64_t random;
    bool writing;
    uint64_t writes, overlaps;
} thread_state;

typedef struct {
    sb_contest *contest;
    bool foreign;
    uint64_t write_percent, cs_steps, think_steps;
    _Alignas(SB_LINE_PAIR) union {
        sb_rwlock ours;
        pthread_rwlock_t posix;
    };
    /* They differ only while a writer is inside. */
    _Alignas(SB_LINE_PAIR) uint64_t writes_begun;
    uint64_t writes_ended;
    thread_state threads[];
} rwlock_state;

static void take(rwlock_state *state, bool writing) {
    if (state->foreign)
        (writing ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&state->posix);
    else
        (writing ? sb_rwlock_acquire_write : sb_rwlock_acquire_read)(&state->ours);
}

/* Each thread first asks to write, because readers would not queue behind each other. */
static void line_up(sb_contender *self) {
    rwlock_state *state = self->shared;
    state->threads[self->index].writing = true;
    take(state, true);
}

static void acquire(sb_contender *self) {
    rwlock_state *state = self->shared;
    thread_state *own = &state->threads[self->index];
    own->random = sb_work(own->random, 1);
    own->writing = (own->random >> 32) % PERCENT < state->write_percent;
    take(state, own->writing);
}

static void critical_section(rwlock_state *state, thread_state *own) {
    uint64_t ended = state->writes_ended;
    if (own->writing)
        state->writes_begun++;
    sb_work_keep(sb_work(ended, state->cs_steps));
    own->overlaps += state->writes_begun != ended + own->writing;
    if (own->writing) {
        state->writes_ended = ended + 1;
        own->writes++;
    }
}

static void use_and_release(sb_contender *self, bool in_time) {
    rwlock_state *state = self->shared;
    thread_state *own = &state->threads[self->index];
    if (in_time)
        critical_section(state, own);
    if (state->foreign)
        pthread_rwlock_unlock(&state->posix);
    else
        (own->writing ? sb_rwlock_release_write : sb_rwlock_release_read)(&state->ours);
}

static void contend(sb_contender *self) {
    const rwlock_state *state = self->shared;
    sb_contender_repeat(self, acquire, use_and_release, state->think_steps);
}

static void init_posix(pthread_rwlock_t *lock, bool prefer_writers) {
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    if (prefer_writers)
        pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(lock, &attributes);
    pthread_rwlockattr_destroy(&attributes);
}

static bool ignores(const sb_trial *trial, const char *key) {
    return SB_KEY_IS(key, "wait") && sb_trial_integer(trial, "impl") >= PTHREAD;
}

static sb_outcome setup(sb_trial *trial) {
    size_t threads = (size_t)sb_trial_integer(trial, "threads");
    rwlock_state *state = sb_contest_state(trial, sizeof *state + threads * sizeof(thread_state));
    int64_t impl = sb_trial_integer(trial, "impl");
    sb_wait_policy wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    state->foreign = impl >= PTHREAD;
    state->write_percent = (uint64_t)sb_trial_integer(trial, "write_percent");
    state->cs_steps = sb_work_steps(trial, sb_trial_integer(trial, "cs"));
    state->think_steps = sb_work_steps(trial, sb_trial_integer(trial, "think"));
    for (size_t i = 0; i < threads; i++)
        state->threads[i].random = trial->seed + i;
    if (state->foreign)
        init_posix(&state->posix, impl == PTHREAD_PREFER_WRITERS);
    else
        sb_rwlock_init(&state->ours, impl == FAIR ? SB_SYNC_FAIR : SB_SYNC_PREFER_EXCLUSIVE, wait);
    return sb_contest_setup(
        trial, (sb_contest_plan){.line_up = line_up,
                                 .contend = contend,
                                 .busy_waits = !state->foreign && !sb_wait_policy_parks(wait),
                                 .foreign = state->foreign});
}

static sb_outcome verify(sb_trial *trial) {
    const rwlock_state *state = trial->state;
    sb_outcome outcome = sb_contest_report(state->contest);
    uint64_t writes = 0, overlaps = 0;
    for (int64_t i = 0; i < sb_trial_integer(trial, "threads"); i++) {
        writes += state->threads[i].writes;
        overlaps += state->threads[i].overlaps;
    }
    trial->result = (int64_t)state->writes_ended;
    if (overlaps > 0 || writes != state->writes_ended)
        return sb_trial_note(trial, SB_WRONG, "a writer did not have the lock to itself");
    return outcome;
}

static const sb_param impl = {
    .name = "impl",
    .help = "the lock; pthread's ignore `wait`",
    .fallback = "prefer-writers",
    SB_CHOICES("fair", "prefer-writers", "pthread", "pthread-prefer-writers")};

static const sb_param write_percent = {.name = "write_percent",
                                       .help = "how many visits in a hundred write",
                                       .kind = SB_PARAM_INTEGER,
                                       .fallback = "10",
                                       .max = PERCENT};

const sb_workload sb_workload_rwlock = {
    .name = "rwlock",
    .summary = "readers and writers contend for one read-write lock",
    .op = "read or write",
    .params = (const sb_param *const[]){&impl, &sb_param_threads, &sb_param_wait,
                                        &sb_param_placement, &write_percent, &sb_param_cs,
                                        &sb_param_think, &sb_param_duration, NULL},
    .metrics = (const char *const[]){SB_CONTEST_METRICS, NULL},
    .overhead_ns = sb_contest_overhead_ns,
    .ignores = ignores,
    .setup = setup,
    .verify = verify,
    SB_CONTEST_HOOKS};
