#include "workloads/measure/timeline.h"

#include "workloads/measure/side_file.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stealbench/vthread.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MAX_SPANS = 100000,
    MAX_CHANGES = 4 * SB_POOL_MAX_SIZE,
    ROLE_ENTRIES = 4 * SB_MAX_THREADS,
    MERGE_GAP_NS = 5000, /* stints of one role that are closer than this make one span */
    SHORTEST_WRITTEN_PREEMPTION_NS = 50000, /* the shorter ones would fill the side file */
    CARRIER_POINTS = 24,
    WAITING_POINTS = 200,
    NS_PER_US = 1000
};

const sb_param sb_param_trace = {.name = "trace",
                                 .help = "record who ran when, and why the longest waits were long",
                                 .fallback = "off",
                                 SB_CHOICES("off", "on")};

typedef struct {
    const char *role;
    int64_t since, until;
    unsigned carrier, stints;
    pid_t thread;       /* the carrier's */
    int64_t held_until; /* `until`, or earlier if the watchdog counted the carrier out */
} span;

/* The role of a span of no length, which marks that the watchdog counted a carrier out. */
static const char stuck_role[] = "stuck";

/* Only the carrier of that index touches it, except that the watchdog sets `stuck_at`. */
typedef struct {
    _Alignas(SB_CACHE_LINE) int64_t mounted_at;
    span *latest;
    _Atomic int64_t stuck_at; /* for the first time in this stint, or 0 */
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
    sb_switches *switches;                  /* NULL once they have been read into `history` */
    sb_history history;
    sb_intervals slow_pieces;
    int64_t waiting_steps[WAITING_POINTS + 1];
    change changes[MAX_CHANGES];
    carrier_state carrier_states[SB_POOL_MAX_SIZE];
    role_entry roles[ROLE_ENTRIES];
    span spans[MAX_SPANS];
};

sb_timeline *sb_timeline_create(sb_trial *trial, const char *usual_role) {
    sb_timeline *self = sb_trial_allocate(trial, sizeof *self);
    bool is_tracing = sb_trial_is(trial, "trace", "on");
    /* So that recording takes no page faults. */
    memset(self, 0, is_tracing ? sizeof *self : offsetof(sb_timeline, changes));
    self->is_tracing = is_tracing;
    self->usual_role = usual_role;
    self->start = self->stop = SB_FOREVER;
    self->switches = is_tracing ? sb_switches_open(trial) : NULL;
    return self;
}

void sb_timeline_destroy(sb_timeline *self) {
    sb_switches_close(self->switches);
    sb_intervals_free(&self->history.stints);
    sb_intervals_free(&self->history.full);
    sb_intervals_free(&self->history.off_cpu);
    sb_intervals_free(&self->slow_pieces);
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

/* NULL if there is no room. */
static span *add_span(sb_timeline *self, span added) {
    size_t index = atomic_fetch_add(&self->span_count, 1);
    if (index >= MAX_SPANS)
        return NULL;
    self->spans[index] = added;
    return &self->spans[index];
}

/* On the carrier's own thread. */
static void record_stint(sb_timeline *self, unsigned carrier, const char *role, int64_t since,
                         int64_t until) {
    if (until < self->start || since > self->stop)
        return;
    carrier_state *own = &self->carrier_states[carrier];
    /* Relaxed, here and in the other uses: the time publishes nothing. */
    int64_t stuck_at = atomic_load_explicit(&own->stuck_at, memory_order_relaxed);
    int64_t held_until = stuck_at > since ? MIN(stuck_at, until) : until;
    span *latest = own->latest;
    if (latest && latest->role == role && since - latest->until < MERGE_GAP_NS &&
        latest->held_until == latest->until) {
        latest->until = until;
        latest->held_until = held_until;
        latest->stints++;
    } else {
        own->latest = add_span(self, (span){role, since, until, carrier, 1, gettid(), held_until});
    }
}

static void record_stuck(sb_timeline *self, unsigned carrier, int64_t time) {
    int64_t never = 0;
    atomic_compare_exchange_strong_explicit(&self->carrier_states[carrier].stuck_at, &never, time,
                                            memory_order_relaxed, memory_order_relaxed);
    if (time >= self->start && time <= self->stop)
        add_span(self, (span){stuck_role, time, time, carrier, 1, 0, time});
}

static void take_event(void *context, const sb_scheduler_event *event) {
    sb_timeline *self = context;
    carrier_state *own = &self->carrier_states[event->carrier];
    if (event->kind == SB_EVENT_MOUNT) {
        own->mounted_at = event->time;
        atomic_store_explicit(&own->stuck_at, 0, memory_order_relaxed);
    } else if (event->kind == SB_EVENT_STUCK && self->is_tracing) {
        record_stuck(self, event->carrier, event->time);
    } else if (event->kind == SB_EVENT_UNMOUNT) {
        uint64_t holder;
        const role_entry *entry = find_entry(self, event->thread, &holder);
        record_stint(self, event->carrier, holder ? entry->role : self->usual_role, own->mounted_at,
                     event->time);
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
        record_stint(self, index, role, since, sb_now());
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

static void read_switches(sb_timeline *self, sb_trial *trial) {
    if (!self->switches)
        return;
    self->history.has_switches = sb_switches_read(self->switches, trial, &self->history.off_cpu);
    sb_switches_close(self->switches);
    self->switches = NULL;
}

/* False if memory ran out. */
static bool list_stints(sb_timeline *self, sb_timeline_load load) {
    sb_history *history = &self->history;
    sb_intervals holding = {0};
    for (const span *each = self->spans; each < self->spans + self->span_count; each++) {
        bool is_long = strcmp(each->role, load.long_role) == 0;
        sb_interval stint = {each->thread, is_long ? SB_CAUSE_BEHIND_LONG : SB_CAUSE_BEHIND_SHORT,
                             each->since, each->until};
        sb_intervals_add(&history->stints, stint);
        stint.until = each->held_until;
        if (!is_long || !load.long_tasks_stand_aside)
            sb_intervals_add(&holding, stint);
    }
    sb_intervals_sort(&history->stints);
    sb_tail_find_full(history, &holding, load.parallelism);
    bool is_incomplete =
        holding.is_incomplete || history->stints.is_incomplete || history->full.is_incomplete;
    sb_intervals_free(&holding);
    return !is_incomplete;
}

void sb_timeline_explain(sb_timeline *self, sb_trial *trial, sb_timeline_load load,
                         sb_request *requests, size_t count) {
    if (!self->is_tracing)
        return;
    read_switches(self, trial);
    if (self->span_count <= MAX_SPANS && list_stints(self, load))
        sb_tail_report(trial, &self->history, requests, count, &self->slow_pieces);
    else
        sb_trial_note(trial, SB_OK, "the tail is not explained without a whole trace");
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

static void write_span(FILE *file, const sb_timeline *self, const char *role, unsigned lane,
                       int64_t since, int64_t until, unsigned stints) {
    int64_t start = elapsed_us(self, since);
    fprintf(file, "%s,%u,%" PRId64 ",%" PRId64 ",%u\n", role, lane, start,
            elapsed_us(self, until) - start, stints);
}

/* A thread is known to be a carrier by its stints. */
static void write_preemptions(FILE *file, const sb_timeline *self, size_t span_count) {
    const sb_intervals *off_cpu = &self->history.off_cpu;
    const span *stint = NULL;
    pid_t thread = 0;
    for (size_t i = 0; i < off_cpu->count; i++) {
        const sb_interval *off = &off_cpu->items[i];
        if (off->thread != thread) {
            thread = off->thread;
            stint = NULL;
            for (size_t at = 0; at < span_count && !stint; at++)
                stint = self->spans[at].thread == thread ? &self->spans[at] : NULL;
        }
        int64_t length = elapsed(self, off->until) - elapsed(self, off->since);
        if (stint && off->kind == SB_OFF_PREEMPTED && length >= SHORTEST_WRITTEN_PREEMPTION_NS)
            write_span(file, self, "preempted", stint->carrier, off->since, off->until, 1);
    }
}

static void write_spans(FILE *file, const void *data) {
    const sb_timeline *self = data;
    size_t count = MIN(self->span_count, MAX_SPANS);
    for (const span *each = self->spans; each < self->spans + count; each++)
        write_span(file, self, each->role, each->carrier, each->since, each->until, each->stints);
    write_preemptions(file, self, count);
    for (size_t i = 0; i < self->slow_pieces.count; i++) {
        const sb_interval *piece = &self->slow_pieces.items[i];
        if (elapsed_us(self, piece->until) > elapsed_us(self, piece->since))
            write_span(file, self, sb_cause_metric((sb_cause)piece->kind), (unsigned)piece->thread,
                       piece->since, piece->until, 1);
    }
}

sb_outcome sb_timeline_write(sb_timeline *self, sb_trial *trial) {
    if (!self->is_tracing && self->change_count == 0)
        return SB_OK;
    sb_outcome outcome = sb_side_file_write(trial, "series", write_series, self);
    if (outcome != SB_OK || !self->is_tracing)
        return outcome;
    read_switches(self, trial);
    if (self->span_count > MAX_SPANS)
        sb_trial_note(trial, SB_OK, "the trace ends early, after %d spans", MAX_SPANS);
    return sb_side_file_write(trial, "traces", write_spans, self);
}
