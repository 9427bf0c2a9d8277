/*
 * Numbers pass through three stages of virtual threads, over two bounded buffers. A buffer is what
 * a user would write: a mutex and two conditions. Go has channels, and Java ArrayBlockingQueue.
 */
#include "workloads/vthread/driver.h"

#include <stealbench/condition.h>

enum { STAGES = 3, MAX_CAPACITY = 4096 };

static const sb_param param_tasks = SB_DRIVER_TASKS("items", "20000");
static const sb_param param_workers = {.name = "workers",
                                       .help = "threads in each stage, which share its buffers",
                                       .kind = SB_PARAM_INTEGER,
                                       .fallback = "1",
                                       .min = 1,
                                       .max = 1e5};
static const sb_param param_capacity = {.name = "capacity",
                                        .help = "items that a buffer holds",
                                        .kind = SB_PARAM_INTEGER,
                                        .fallback = "64",
                                        .min = 1,
                                        .max = MAX_CAPACITY};

typedef struct {
    _Alignas(128) sb_mutex mutex;
    sb_condition has_room, has_item;
    size_t capacity, first, count;
    bool is_closed; /* only if a thread failed to start */
    int64_t items[MAX_CAPACITY];
} buffer;

/* A process is one trial. */
static buffer buffers[STAGES - 1];

static void put(buffer *self, int64_t item) {
    sb_mutex_acquire(&self->mutex);
    while (self->count == self->capacity && !self->is_closed)
        sb_condition_wait(&self->has_room);
    size_t at = self->first + self->count;
    self->count += self->count < self->capacity; /* a closed buffer may be full */
    self->items[at < self->capacity ? at : at - self->capacity] = item;
    sb_condition_signal(&self->has_item);
    sb_mutex_release(&self->mutex);
}

static int64_t take(buffer *self) {
    sb_mutex_acquire(&self->mutex);
    while (self->count == 0 && !self->is_closed)
        sb_condition_wait(&self->has_item);
    int64_t item = self->items[self->first];
    self->first = self->first + 1 == self->capacity ? 0 : self->first + 1;
    self->count--;
    sb_condition_signal(&self->has_room);
    sb_mutex_release(&self->mutex);
    return item;
}

static void close_buffer(buffer *self) {
    sb_mutex_acquire(&self->mutex);
    self->is_closed = true;
    sb_condition_broadcast(&self->has_room);
    sb_condition_broadcast(&self->has_item);
    sb_mutex_release(&self->mutex);
}

static void *produce(void *share) {
    for (int64_t left = (intptr_t)share; left > 0; left--)
        put(&buffers[0], 1);
    return NULL;
}

static void *transform(void *share) {
    for (int64_t left = (intptr_t)share; left > 0; left--)
        put(&buffers[1], 2 * take(&buffers[0]));
    return NULL;
}

static void *consume(void *share) {
    int64_t sum = 0;
    for (int64_t left = (intptr_t)share; left > 0; left--)
        sum += take(&buffers[1]);
    return sb_number_pointer(sum);
}

static int64_t pass_items(const sb_round *round) {
    static sb_vthread_fn *const stages[STAGES] = {produce, transform, consume};
    int64_t workers = round->width / STAGES;
    for (int64_t i = 0; i < round->width; i++) {
        int64_t share = (round->tasks + i / STAGES) / workers;
        int error = sb_vthread_spawn(NULL, &round->threads[i], stages[i % STAGES],
                                     sb_number_pointer(share));
        if (error) {
            close_buffer(&buffers[0]);
            close_buffer(&buffers[1]);
            sb_round_join(round, i);
            return error;
        }
    }
    return sb_round_join(round, round->width);
}

static sb_outcome setup(sb_trial *trial) {
    for (buffer *each = buffers; each < buffers + STAGES - 1; each++) {
        each->capacity = (size_t)sb_trial_integer(trial, "capacity");
        sb_condition_init_mutex(&each->has_room, &each->mutex);
        sb_condition_init_mutex(&each->has_item, &each->mutex);
    }
    return sb_driver_setup(trial,
                           (sb_driver_plan){.play = pass_items,
                                            .width = STAGES * sb_trial_integer(trial, "workers"),
                                            .expected = 2 * sb_trial_integer(trial, "tasks")});
}

const sb_workload sb_workload_pipeline = {
    .name = "pipeline",
    .summary = "three stages of virtual threads pass items on through bounded buffers",
    .op = "item",
    .params = (const sb_param *const[]){&param_tasks, &param_workers, &param_capacity,
                                        SB_DRIVER_PARAMS, NULL},
    .slicing = sb_driver_slicing,
    .setup = setup,
    SB_REPEATED_DRIVER_HOOKS};
