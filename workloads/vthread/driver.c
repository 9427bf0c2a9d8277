#include "workloads/vthread/driver.h"

#include "workloads/measure/memory.h"
#include "workloads/params.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* Each `run` wakes a carrier and is woken in turn, which takes tens of microseconds. */
enum { SHORTEST_SLICE_NS = 4000000 };

const sb_param sb_param_driver_impl = {.name = "impl",
                                       .help = "whose virtual threads",
                                       .fallback = "vthread",
                                       SB_CHOICES("vthread", SB_THREAD_PEERS)};

typedef struct {
    sb_driver_plan plan;
    sb_round round;
    sb_placed_scheduler placed; /* with impl=vthread */
    sb_peer_process *peer;      /* otherwise */
} driver;

/* Past this, the kernel would end the trial, or some other program, for want of memory. */
static sb_outcome check_memory(sb_trial *trial, int64_t width) {
    const sb_peer *peer = sb_peer_of(trial);
    int64_t needed = width * (peer ? peer->bytes_per_thread : sysconf(_SC_PAGESIZE) + 1024);
    int64_t available = sb_memory_available();
    if (available < 0 || needed <= available)
        return SB_OK;
    return sb_trial_note(trial, SB_SKIPPED,
                         "%" PRId64 " threads may need %" PRId64 " MB of memory, and %" PRId64
                         " MB are available",
                         width, needed / 1000000, available / 1000000);
}

static sb_outcome open_scheduler(driver *self, sb_trial *trial) {
    self->round = (sb_round){.tasks = sb_trial_integer(trial, "tasks"),
                             .width = self->plan.width,
                             .threads = calloc((size_t)self->plan.width, sizeof(sb_vthread *))};
    if (!self->round.threads)
        return sb_trial_note(trial, SB_SKIPPED, "no memory for the threads' handles");
    return sb_placed_scheduler_open(&self->placed, trial, sb_placed_scheduler_options(trial));
}

static sb_outcome open_peer(driver *self, sb_trial *trial) {
    /* A row must not name a policy that nothing followed. */
    const sb_peer *peer = sb_peer_of(trial);
    if (!peer->has_jdk_policy && !sb_trial_is(trial, "policy", sb_param_policy.fallback))
        return sb_trial_note(trial, SB_SKIPPED, "impl=%s has no setting for policy=%s",
                             sb_trial_choice(trial, "impl"), sb_trial_choice(trial, "policy"));
    char width[40], expected[40];
    snprintf(width, sizeof width, "width=%" PRId64, self->plan.width);
    snprintf(expected, sizeof expected, "expected=%" PRId64, self->plan.expected);
    bool is_lean = self->plan.measures_memory && peer->for_memory;
    return sb_peer_start(&self->peer, trial, is_lean ? peer->for_memory : peer->program,
                         (const char *const[]){width, expected, NULL});
}

sb_outcome sb_driver_setup(sb_trial *trial, sb_driver_plan plan) {
    static driver self;
    self = (driver){.plan = plan};
    trial->state = &self;
    sb_outcome outcome = check_memory(trial, plan.width);
    if (outcome == SB_OK)
        outcome = sb_peer_of(trial) ? open_peer(&self, trial) : open_scheduler(&self, trial);
    if (outcome != SB_OK)
        free(self.round.threads);
    return outcome;
}

sb_slicing sb_driver_slicing(const sb_trial *trial) {
    (void)trial;
    return (sb_slicing){.allowed = true, .shortest_ns = SHORTEST_SLICE_NS};
}

bool sb_driver_ignores(const sb_trial *trial, const char *key) {
    const sb_peer *peer = sb_peer_of(trial);
    return SB_KEY_IS(key, "policy") && peer && peer->has_jdk_policy;
}

void sb_driver_begin(sb_trial *trial) {
    driver *self = trial->state;
    if (!self->peer)
        sb_placed_scheduler_begin(&self->placed);
}

static sb_outcome judge(sb_trial *trial, int64_t answer) {
    const driver *self = trial->state;
    trial->result = answer;
    if (answer == self->plan.expected)
        return SB_OK;
    return sb_trial_note(trial, SB_WRONG, "got %" PRId64 ", expected %" PRId64, answer,
                         self->plan.expected);
}

typedef struct {
    const driver *driver;
    sb_round_fn *play;
    uint64_t count;
    int64_t answer;
} series;

static void *play_rounds(void *argument) {
    series *rounds = argument;
    int64_t expected = rounds->driver->plan.expected, answer = expected;
    for (uint64_t i = 0; i < rounds->count && answer == expected; i++)
        answer = rounds->play(&rounds->driver->round);
    rounds->answer = answer;
    return NULL;
}

sb_outcome sb_driver_play(sb_trial *trial, sb_round_fn *play, uint64_t count) {
    const driver *self = trial->state;
    series rounds = {.driver = self, .play = play, .count = count};
    sb_vthread *thread;
    int error = sb_vthread_spawn(self->placed.scheduler, &thread, play_rounds, &rounds);
    if (error)
        rounds.answer = error;
    else
        sb_vthread_join(thread, NULL);
    if (rounds.answer != -EAGAIN && rounds.answer != -ENOMEM)
        return judge(trial, rounds.answer);
    return sb_trial_note(
        trial, SB_SKIPPED, "cannot have %" PRId64 " threads at once: %s", self->plan.width,
        rounds.answer == -ENOMEM
            ? "out of memory or address space"
            : "the kernel allows no more guard pages (vm.max_map_count) or carriers");
}

sb_outcome sb_driver_run(sb_trial *trial, uint64_t iterations) {
    driver *self = trial->state;
    if (!self->peer)
        return sb_driver_play(trial, self->plan.play, iterations);
    self->peer->result = 0; /* no round's answer, so a peer that sends none is wrong */
    sb_outcome outcome = sb_peer_run(self->peer, iterations);
    return outcome == SB_OK ? judge(trial, self->peer->result) : outcome;
}

sb_outcome sb_driver_end(sb_trial *trial) {
    driver *self = trial->state;
    if (!self->peer)
        sb_placed_scheduler_end(&self->placed);
    return SB_OK;
}

sb_outcome sb_driver_verify(sb_trial *trial) {
    driver *self = trial->state;
    trial->ops = trial->iterations * (uint64_t)sb_trial_integer(trial, "tasks");
    if (self->peer) {
        sb_outcome outcome = sb_peer_report(self->peer);
        return outcome == SB_OK ? judge(trial, self->peer->result) : outcome;
    }
    sb_placed_scheduler_report(&self->placed, trial);
    sb_trial_report(trial, "mounts", (double)self->placed.mounts);
    return SB_OK;
}

void sb_driver_teardown(sb_trial *trial) {
    driver *self = trial->state;
    if (self->peer)
        sb_peer_stop(self->peer);
    else
        sb_placed_scheduler_close(&self->placed);
    free(self->round.threads);
}
