/*
 * What one step of waiting costs. A spin, a PAUSE and a yield each come with one look at a word, on
 * a CPU that has nothing else to run. A park needs someone to end it, so two threads on that CPU
 * wake each other in turn: the step is a sleep, its wake-up and the switch between them.
 */
#include <stealbench/unstable.h>

#include "workloads/workload.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

enum { SPIN, PAUSE, YIELD, PARK };
enum { CALLER, PARTNER, NOBODY };

typedef struct {
    sb_trial *trial;
    int step;
    atomic_int baton;
    sb_parker *parkers[NOBODY];
    pthread_t partner;
    uint64_t partner_parks;              /* this and `answers` change hands with the baton */
    uint64_t answers, steps;             /* of the latest `run` */
    uint64_t total_answers, total_steps; /* over the slices */
} stepper;

/* Release pairs with the acquire in await_baton. */
static void give_baton(stepper *self, int to) {
    atomic_store_explicit(&self->baton, to, memory_order_release);
    sb_unpark(self->parkers[to == CALLER ? CALLER : PARTNER]);
}

/* False once the trial is over. */
static bool await_baton(stepper *self, int own) {
    int baton;
    while ((baton = atomic_load_explicit(&self->baton, memory_order_acquire)) == !own)
        sb_park_uninterruptibly(SB_FOREVER);
    return baton == own;
}

static void *partner_main(void *argument) {
    stepper *self = argument;
    self->trial->place_thread(self->trial, 0);
    self->parkers[PARTNER] = sb_parker_self();
    do {
        self->answers++;
        self->partner_parks = sb_parker_parks();
        give_baton(self, CALLER);
    } while (await_baton(self, PARTNER));
    return NULL;
}

/* Counts the parks, since a thread that is woken may answer before its waker has gone to sleep. */
static void pass_back_and_forth(stepper *self, uint64_t iterations) {
    uint64_t before = sb_parker_parks() + self->partner_parks;
    self->answers = 0;
    for (uint64_t i = 0; i < iterations; i++) {
        give_baton(self, PARTNER);
        await_baton(self, CALLER);
    }
    self->steps = sb_parker_parks() + self->partner_parks - before;
}

__attribute__((always_inline)) static inline void watch(stepper *self, uint64_t iterations,
                                                        int step) {
    uint64_t looks = 0;
    for (; looks < iterations && atomic_load_explicit(&self->baton, memory_order_relaxed) == CALLER;
         looks++)
        if (step == PAUSE)
            sb_cpu_relax();
        else if (step == YIELD)
            sched_yield();
    self->answers = self->steps = looks;
}

static sb_outcome setup(sb_trial *trial) {
    stepper *self = trial->state = sb_trial_allocate(trial, sizeof *self);
    trial->place_thread(trial, 0);
    self->trial = trial;
    self->step = (int)sb_trial_integer(trial, "step");
    if (self->step != PARK)
        return SB_OK;
    self->parkers[CALLER] = sb_parker_self();
    atomic_init(&self->baton, PARTNER);
    int error = pthread_create(&self->partner, NULL, partner_main, self);
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot start a thread: %s", strerror(error));
    await_baton(self, CALLER);
    return SB_OK;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    stepper *self = trial->state;
    if (self->step == SPIN)
        watch(self, iterations, SPIN);
    else if (self->step == PAUSE)
        watch(self, iterations, PAUSE);
    else if (self->step == YIELD)
        watch(self, iterations, YIELD);
    else
        pass_back_and_forth(self, iterations);
    if (self->answers != iterations)
        return sb_trial_note(trial, SB_WRONG, "%" PRIu64 " of %" PRIu64 " rounds were made",
                             self->answers, iterations);
    return SB_OK;
}

static sb_outcome end(sb_trial *trial) {
    stepper *self = trial->state;
    self->total_answers += self->answers;
    self->total_steps += self->steps;
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    const stepper *self = trial->state;
    trial->ops = self->total_steps;
    trial->result = (int64_t)self->total_answers;
    return SB_OK;
}

static void teardown(sb_trial *trial) {
    stepper *self = trial->state;
    if (self->step == PARK) {
        give_baton(self, NOBODY);
        pthread_join(self->partner, NULL);
    }
}

static const sb_param step = {.name = "step",
                              .help = "what the thread does between two looks",
                              .fallback = "pause",
                              SB_CHOICES("spin", "pause", "yield", "park")};

static const sb_param placement = {.name = "placement",
                                   .help = "everything runs on one CPU of the first core",
                                   .fallback = "cores",
                                   SB_CHOICES("cores")};

const sb_workload sb_workload_wait_step = {
    .name = "wait-step",
    .summary = "the cost of one spin, PAUSE, yield, or park with its unpark",
    .op = "step",
    .params = (const sb_param *const[]){&step, &placement, NULL},
    .metrics = (const char *const[]){NULL},
    .setup = setup,
    .run = run,
    .end = end,
    .verify = verify,
    .teardown = teardown};
