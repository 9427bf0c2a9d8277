#include "workloads/measure/timeline.h"

#include "workloads/measure/side_file.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <stealbench/vthread.h>
#include <string.h>

enum {
    MAX_SPANS = 100000,
    MAX_CHANGES = 4 * SB_POOL_MAX_SIZE,
    ROLE_ENTRIES = 4 * SB_MAX_THREADS,
    MERGE_GAP_NS = 5000, /* turns of one role that are closer than this make one span */
    CARRIER_POINTS = 24,
    WAITING_POINTS = 200,
    NS_PER_US = 1000
};

const sb_param sb_param_trace = {.name = "trace",
                                 .help = "record who ran on each carrier, for the timeline plot",
                                 .kind = SB_PARAM_CHOICE,
                                 .fallback = "off",
                                 .choices = (const char *const[]){"off", "on", NULL}};

typedef struct {
    const char *role;
    int64_t since, until;
    unsigned carrier, turns;
} span;

/* Only the carrier of that index touches it. */
typedef struct {
    _Alignas(SB_CACHE_LINE) int64_t mounted_at;
    span *latest;
} carrier_state;

typedef struct {
    int64_t time;
    int step;
} change;

typedef struct {
    _Atomic uint64_t thread;
    const char *role; /* only that thread and its carrier touch it */
} role_entry;

struct sb_timeline {
    bool is_tracing;
    const char *usual_role;
    _Atomic int64_t start, stop;            /* SB_FOREVER until then */
    atomic_size_t change_count, span_count; /* either may pass its limit */
    int64_t waiting_steps[WAITING_POINTS + 1];
    change changes[MAX_CHANGES];
    carrier_state carrier_states[SB_POOL_MAX_SIZE];
    role_entry roles[ROLE_ENTRIES];
    span spans[MAX_SPANS];
};

sb_timeline *sb_timeline_create(const sb_trial *trial, const char *usual_role) {
    sb_timeline *self = aligned_alloc(SB_CACHE_LINE, sizeof *self);
    if (!self)
        return NULL;
    bool is_tracing = sb_trial_is(trial, "trace", "on");
    memset(self, 0, is_tracing ? sizeof *self : offsetof(sb_timeline, changes));
    self->is_tracing = is_tracing;
    self->usual_role = usual_role;
    self->start = self->stop = SB_FOREVER;
    return self;
}

static void record_change(sb_timeline *self, int step) {
    size_t index = atomic_fetch_add(&self->change_count, 1);
    if (index < MAX_CHANGES)
        self->changes[index] = (change){sb_now(), step};
}

static void carrier_started(void *context, unsigned index) {
    (void)index;
    record_change(context, 1);
}

static void carrier_stopped(void *context, unsigned index) {
    (void)index;
    record_change(context, -1);
}

/* The thread's own entry, or else the free one where it belongs. */
static role_entry *find_entry(sb_timeline *self, uint64_t thread, uint64_t *holder) {
    for (uint64_t at = thread * 0x9e3779b97f4a7c15U >> 32;; at++) {
        role_entry *entry = &self->roles[at % ROLE_ENTRIES];
        *holder = atomic_load(&entry->thread);
        if (*holder == thread || *holder == 0)
            return entry;
    }
}

void sb_timeline_take_role(sb_timeline *self, const char *role) {
    if (!self->is_tracing)
        return;
    uint64_t thread = sb_vthread_id(sb_vthread_self()), holder;
    role_entry *entry;
    do
        entry = find_entry(self, thread, &holder);
    while (!atomic_compare_exchange_strong(&entry->thread, &holder, thread));
    entry->role = role;
}

static void record_turn(sb_timeline *self, span turn) {
    if (turn.until < self->start || turn.since > self->stop)
        return;
    span *latest = self->carrier_states[turn.carrier].latest;
    if (latest && latest->role == turn.role && turn.since - latest->until < MERGE_GAP_NS) {
        latest->until = turn.until;
        latest->turns++;
        return;
    }
    size_t index = atomic_fetch_add(&self->span_count, 1);
    latest = self->carrier_states[turn.carrier].latest =
        index < MAX_SPANS ? &self->spans[index] : NULL;
    if (latest)
        *latest = turn;
}

static void take_event(void *context, const sb_scheduler_event *event) {
    sb_timeline *self = context;
    carrier_state *own = &self->carrier_states[event->carrier];
    if (event->kind == SB_EVENT_MOUNT) {
        own->mounted_at = event->time;
    } else if (event->kind == SB_EVENT_UNMOUNT) {
        uint64_t holder;
        const role_entry *entry = find_entry(self, event->thread, &holder);
        record_turn(self, (span){holder ? entry->role : self->usual_role, own->mounted_at,
                                 event->time, event->carrier, 1});
    }
}

void sb_timeline_attach(sb_timeline *self, sb_scheduler_options *options) {
    options->on_start = carrier_started;
    options->on_stop = carrier_stopped;
    options->on_event = take_event;
    options->trace_mounts = self->is_tracing;
    options->hook_context = self;
}

void sb_timeline_ran(sb_timeline *self, unsigned index, const char *role, int64_t since) {
    if (self->is_tracing)
        record_turn(self, (span){role, since, sb_now(), index, 1});
}

void sb_timeline_start(sb_timeline *self) {
    self->start = sb_now();
}

void sb_timeline_stop(sb_timeline *self) {
    self->stop = sb_now();
}

/* Nanoseconds into the window, and within it. */
static int64_t elapsed(const sb_timeline *self, int64_t time) {
    return time < self->start ? 0 : (time < self->stop ? time : self->stop) - self->start;
}

static int64_t elapsed_us(const sb_timeline *self, int64_t time) {
    return elapsed(self, time) / NS_PER_US;
}

/* The waiting threads are counted at even intervals. */
static int64_t count_interval(const sb_timeline *self) {
    return (self->stop - self->start) / WAITING_POINTS + 1;
}

void sb_timeline_waited(sb_timeline *self, int64_t since, int64_t until) {
    int64_t interval = count_interval(self);
    self->waiting_steps[(elapsed(self, since) + interval - 1) / interval]++;
    self->waiting_steps[(elapsed(self, until) + interval - 1) / interval]--;
}

/* Of many changes only some are written, evenly chosen. */
static void write_carriers(FILE *file, const sb_timeline *self) {
    size_t total = self->change_count < MAX_CHANGES ? self->change_count : MAX_CHANGES, next = 0;
    int carriers = 0;
    while (total > 0 && self->changes[total - 1].time > self->stop)
        total--;
    for (; next < total && self->changes[next].time < self->start; next++)
        carriers += self->changes[next].step;
    fprintf(file, "carriers,0,%d\n", carriers);
    for (size_t stride = (total - next) / CARRIER_POINTS + 1; next < total; next++) {
        carriers += self->changes[next].step;
        if ((total - 1 - next) % stride == 0)
            fprintf(file, "carriers,%" PRId64 ",%d\n", elapsed_us(self, self->changes[next].time),
                    carriers);
    }
    fprintf(file, "carriers,%" PRId64 ",%d\n", elapsed_us(self, self->stop), carriers);
}

static void write_waiting(FILE *file, const sb_timeline *self) {
    int64_t waiting = 0;
    for (int64_t point = 0; point < WAITING_POINTS; point++) {
        waiting += self->waiting_steps[point];
        if (self->waiting_steps[point] != 0 || point == 0)
            fprintf(file, "waiting,%" PRId64 ",%" PRId64 "\n",
                    point * count_interval(self) / NS_PER_US, waiting);
    }
    fprintf(file, "waiting,%" PRId64 ",%" PRId64 "\n", elapsed_us(self, self->stop), waiting);
}

static void write_series(FILE *file, const void *data) {
    const sb_timeline *self = data;
    if (self->change_count > 0)
        write_carriers(file, self);
    if (self->is_tracing)
        write_waiting(file, self);
}

static void write_spans(FILE *file, const void *data) {
    const sb_timeline *self = data;
    for (size_t i = 0; i < self->span_count && i < MAX_SPANS; i++) {
        const span *each = &self->spans[i];
        int64_t since = elapsed_us(self, each->since);
        fprintf(file, "%s,%u,%" PRId64 ",%" PRId64 ",%u\n", each->role, each->carrier, since,
                elapsed_us(self, each->until) - since, each->turns);
    }
}

sb_outcome sb_timeline_write(sb_timeline *self, sb_trial *trial) {
    if (!self->is_tracing && self->change_count == 0)
        return SB_OK;
    sb_outcome outcome = sb_side_file_write(trial, "series", write_series, self);
    if (outcome != SB_OK || !self->is_tracing)
        return outcome;
    if (self->span_count > MAX_SPANS)
        sb_trial_note(trial, SB_OK, "the trace ends early, after %d spans", MAX_SPANS);
    return sb_side_file_write(trial, "traces", write_spans, self);
}
