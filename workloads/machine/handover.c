/*
 * What a stolen task pays for its data. One thread writes a buffer, as a parent task would, and
 * then it or a thread on another CPU reads the buffer, as the child would.
 */
#include <stealbench/unstable.h>

#include "workloads/workload.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { LINE = 64 };
enum { WRITER, READER, NOBODY };

typedef struct {
    _Alignas(LINE) uint64_t value;
} line;

/* The buffer, `round` and `wrong_sums` change hands with `baton`: each release of it pairs with the
 * acquire in await_baton. */
typedef struct {
    _Alignas(SB_LINE_PAIR) atomic_int baton;
    uint64_t round, wrong_sums;
    _Alignas(SB_LINE_PAIR) sb_trial *trial;
    line *buffer;
    uint64_t lines;
    bool has_thief;
    pthread_t thief;
} handover;

static bool await_baton(handover *self, int own) {
    int baton;
    while ((baton = atomic_load_explicit(&self->baton, memory_order_acquire)) == !own)
        sb_cpu_relax();
    return baton == own;
}

static void read_buffer(handover *self) {
    uint64_t sum = 0;
    for (const line *each = self->buffer; each < self->buffer + self->lines; each++)
        sum += each->value;
    self->wrong_sums += sum != self->round * self->lines;
}

static void *thief_main(void *argument) {
    handover *self = argument;
    self->trial->place_thread(self->trial, 1);
    while (await_baton(self, READER)) {
        read_buffer(self);
        atomic_store_explicit(&self->baton, WRITER, memory_order_release);
    }
    return NULL;
}

static sb_outcome setup(sb_trial *trial) {
    static handover self;
    self = (handover){.trial = trial,
                      .lines = (uint64_t)sb_trial_integer(trial, "bytes") / LINE,
                      .has_thief = sb_trial_is(trial, "reader", "thief")};
    if (self.has_thief && trial->cpu_count == 1)
        return sb_trial_note(trial, SB_SKIPPED, "there is no second core to run on");
    self.buffer = sb_trial_allocate(trial, self.lines * LINE);
    int error = self.has_thief ? pthread_create(&self.thief, NULL, thief_main, &self) : 0;
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot start a thread: %s", strerror(error));
    trial->place_thread(trial, 0);
    trial->state = &self;
    return SB_OK;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    handover *self = trial->state;
    for (uint64_t i = 0; i < iterations; i++) {
        uint64_t round = ++self->round;
        for (line *each = self->buffer, *end = each + self->lines; each < end; each++)
            each->value = round;
        if (self->has_thief) {
            atomic_store_explicit(&self->baton, READER, memory_order_release);
            await_baton(self, WRITER);
        } else {
            read_buffer(self);
        }
    }
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    const handover *self = trial->state;
    trial->ops = trial->iterations * self->lines;
    trial->result = (int64_t)self->lines;
    return self->wrong_sums ? sb_trial_note(trial, SB_WRONG, "the reader saw stale data") : SB_OK;
}

static void teardown(sb_trial *trial) {
    handover *self = trial->state;
    atomic_store_explicit(&self->baton, NOBODY, memory_order_release);
    if (self->has_thief)
        pthread_join(self->thief, NULL);
}

static sb_slicing slicing(const sb_trial *trial) {
    (void)trial;
    return (sb_slicing){.allowed = true, .cache_bound = true};
}

static const sb_param bytes = {.name = "bytes",
                               .help = "the buffer",
                               .kind = SB_PARAM_INTEGER,
                               .fallback = "16384",
                               .min = LINE,
                               .max = 0x1p31};

static const sb_param reader = {.name = "reader",
                                .help = "the thread that wrote the buffer, or one on another CPU",
                                .fallback = "thief",
                                SB_CHOICES("owner", "thief")};

static const sb_param placement = {.name = "placement",
                                   .help = "on two cores, or on the two halves of one",
                                   .fallback = "cores",
                                   SB_CHOICES("cores", "one-core", "two-cores")};

const sb_workload sb_workload_handover = {
    .name = "handover",
    .summary = "one thread writes a buffer, and it or a thief reads it",
    .op = "cache line",
    .params = (const sb_param *const[]){&reader, &bytes, &placement, NULL},
    .metrics = (const char *const[]){NULL},
    .slicing = slicing,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
