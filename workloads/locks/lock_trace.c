/*
 * The lock's time falls into phases: holds, and the hand-overs between them. Only a slow phase can
 * contain a context switch, so only those are kept. Each thread notes them in a list of its own,
 * after it has released the lock.
 */
#include "workloads/locks/lock_trace.h"

#include "workloads/locks/lock_arena.h"
#include "workloads/measure/switches.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    LONGEST_WAITS = 100,
    SLOW_NS = 2000,      /* over a phase's usual length */
    MAX_PHASES = 4 << 20 /* shared evenly among the threads; only those in use take memory */
};

enum { HOLDER_PREEMPTED, NEXT_HOLDER, OTHERS, PARTS };

/* In ticks. */
typedef struct {
    int64_t since, until;
} stretch;

typedef struct {
    stretch time;
    bool is_hold; /* or else the hand-over to this thread */
} phase;

typedef struct {
    _Alignas(SB_LINE_PAIR) pid_t id;
    size_t phase_count; /* may pass the trace's `capacity` */
    phase *phases;
    size_t shortest; /* of `waits`, which are the longest so far */
    stretch waits[LONGEST_WAITS];
} thread_trace;

struct sb_lock_trace {
    sb_switches *switches;
    size_t thread_count, capacity;
    int64_t cs_ns;
    sb_instant created;
    double ns_per_tick; /* from then until the report, which keeps both clocks in step */
    thread_trace threads[];
};

sb_lock_trace *sb_lock_trace_create(sb_trial *trial) {
    size_t threads = (size_t)sb_trial_integer(trial, "threads");
    size_t size = sizeof(sb_lock_trace) + threads * sizeof(thread_trace);
    phase *phases = sb_trial_allocate(trial, MAX_PHASES * sizeof *phases);
    sb_lock_trace *self = memset(sb_trial_allocate(trial, size), 0, size);
    self->thread_count = threads;
    self->capacity = MAX_PHASES / threads;
    for (size_t i = 0; i < threads; i++)
        self->threads[i].phases = phases + i * self->capacity;
    self->cs_ns = sb_trial_integer(trial, "cs");
    self->created = sb_instant_now();
    self->switches = sb_switches_open(trial);
    return self;
}

void sb_lock_trace_destroy(sb_lock_trace *self) {
    if (self)
        sb_switches_close(self->switches);
}

static int64_t length(stretch time) {
    return time.until - time.since;
}

static void note_phase(const sb_lock_trace *trace, thread_trace *own, phase slow) {
    if (own->phase_count < trace->capacity)
        own->phases[own->phase_count] = slow;
    own->phase_count++;
}

static void note_wait(thread_trace *own, stretch wait) {
    if (length(wait) <= length(own->waits[own->shortest]))
        return;
    own->waits[own->shortest] = wait;
    for (size_t i = 0; i < LONGEST_WAITS; i++)
        if (length(own->waits[i]) < length(own->waits[own->shortest]))
            own->shortest = i;
}

/* As lock.c's timed loop, with one more reading of the clock. */
void sb_lock_trace_contend(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    sb_locked_count *only = arena->locks;
    sb_lock_trace *trace = arena->trace;
    thread_trace *own = &trace->threads[self->index];
    int64_t slow_hand_over = (int64_t)(SLOW_NS / self->ns_per_tick);
    int64_t slow_hold = (int64_t)((double)(trace->cs_ns + SLOW_NS) / self->ns_per_tick);
    uint64_t value = self->index;
    own->id = gettid();
    for (int64_t asked = self->window_start;; arena->type.acquire(only->lock)) {
        int64_t granted = sb_ticks();
        stretch hand_over = {MAX(asked, only->released_at), granted};
        if (granted < self->window_end)
            value = sb_lock_section(only, value, arena->cs_steps);
        stretch hold = {granted, sb_ticks()};
        only->released_at = hold.until;
        arena->type.release(only->lock);
        sb_contender_record(self, asked, granted);
        note_wait(own, (stretch){asked, MIN(granted, self->window_end)});
        if (length(hand_over) > slow_hand_over)
            note_phase(trace, own, (phase){hand_over, false});
        if (length(hold) > slow_hold)
            note_phase(trace, own, (phase){hold, true});
        if (granted >= self->window_end)
            break;
        value = sb_work(value, arena->think_steps);
        sb_work_keep(value);
        asked = sb_ticks();
        if (asked >= self->window_end)
            break;
    }
}

static int64_t time_of(const sb_lock_trace *self, int64_t ticks) {
    return self->created.nanoseconds +
           (int64_t)((double)(ticks - self->created.ticks) * self->ns_per_tick);
}

/* Lists, under thread 0, when the lock stood still because that thread had no CPU. */
static void add_stalls(const sb_lock_trace *self, const thread_trace *thread,
                       const sb_intervals *off_cpu, sb_intervals *stalls) {
    stalls->is_incomplete |= thread->phase_count > self->capacity;
    for (size_t i = 0; i < MIN(thread->phase_count, self->capacity); i++) {
        const phase *each = &thread->phases[i];
        int64_t end = time_of(self, each->time.until);
        for (int64_t now = time_of(self, each->time.since), until; now < end; now = until) {
            until = end;
            const sb_interval *off = sb_intervals_at(off_cpu, thread->id, now, &until);
            int part = each->is_hold ? HOLDER_PREEMPTED : NEXT_HOLDER;
            if (off && (!each->is_hold || off->kind == SB_OFF_PREEMPTED))
                sb_intervals_add(stalls, (sb_interval){0, part, now, until});
        }
    }
}

static void split(const sb_intervals *stalls, int64_t now, int64_t end, int64_t parts[PARTS]) {
    for (int64_t until; now < end; now = until) {
        until = end;
        const sb_interval *stall = sb_intervals_at(stalls, 0, now, &until);
        parts[stall ? stall->kind : OTHERS] += until - now;
    }
}

/* The longest of any thread, which it then forgets. Its length is 0 once there are no more. */
static stretch take_longest_wait(sb_lock_trace *self) {
    stretch *longest = self->threads[0].waits;
    for (thread_trace *thread = self->threads; thread < self->threads + self->thread_count;
         thread++)
        for (stretch *wait = thread->waits; wait < thread->waits + LONGEST_WAITS; wait++)
            longest = length(*wait) > length(*longest) ? wait : longest;
    stretch taken = *longest;
    *longest = (stretch){0};
    return taken;
}

void sb_lock_trace_report(sb_lock_trace *self, sb_trial *trial) {
    self->ns_per_tick = sb_ns_per_tick_between(self->created, sb_instant_now());
    sb_intervals off_cpu = {0}, stalls = {0};
    bool has_switches = sb_switches_read(self->switches, trial, &off_cpu);
    for (size_t i = 0; has_switches && i < self->thread_count; i++)
        add_stalls(self, &self->threads[i], &off_cpu, &stalls);
    sb_intervals_sort(&stalls);
    int64_t parts[PARTS] = {0}, ticks = 0, count = 0;
    for (stretch wait; count < LONGEST_WAITS && length(wait = take_longest_wait(self)) > 0;
         count++) {
        ticks += length(wait);
        split(&stalls, time_of(self, wait.since), time_of(self, wait.until), parts);
    }
    static const char *const metrics[1 + PARTS] = {SB_LOCK_TRACE_METRICS};
    if (count > 0)
        sb_trial_report(trial, metrics[0],
                        round((double)ticks * self->ns_per_tick / (double)count));
    if (stalls.is_incomplete)
        sb_trial_note(trial, SB_OK, "the tail is not explained: the trace is too long");
    for (int part = 0; count > 0 && has_switches && !stalls.is_incomplete && part < PARTS; part++)
        sb_trial_report(trial, metrics[1 + part], round((double)parts[part] / (double)count));
    sb_intervals_free(&off_cpu);
    sb_intervals_free(&stalls);
}
