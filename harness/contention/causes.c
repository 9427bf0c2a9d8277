#include "harness/contention/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const double least_share = 0.05; /* of the run, for a cause to be listed */
static const double shortest_load_ns = 2e8;
static const int64_t shortest_wall_ns = 20000000; /* a few of the kernel's ticks */
static const double largest_gain = 100;

typedef struct {
    sb_watch *watch;
    sb_diagnosis *result;
    double span_ns;      /* the time that savings are a part of */
    double explained_ns; /* the savings of the suspects */
} inquiry;

static double gain_of(double span_ns, double saving_ns, double most) {
    return saving_ns <= 0 ? 1 : span_ns / fmax(span_ns - saving_ns, span_ns / most);
}

/* The thread's entry may have gone to another since. */
static const sb_watched_thread *thread_of(const sb_share *share) {
    return share->thread && share->thread->tid == share->tid ? share->thread : NULL;
}

/* Stacks that differ only in their outer frames add up. */
static const sb_share *largest(const sb_watch *watch, const sb_share *shares) {
    const sb_share *best = shares;
    uint64_t most = 0;
    for (const sb_share *each = shares; each < shares + SB_WATCH_SHARES; each++) {
        const sb_profile_address *frames = watch->file->places[each->place].frames;
        uint64_t sum = each->ns;
        for (const sb_share *other = shares; other < shares + SB_WATCH_SHARES; other++)
            if (other->tid == each->tid &&
                watch->file->places[other->place].frames[0].offset == frames[0].offset)
                sum += other->ns;
        if (sum > most) {
            most = sum;
            best = each;
        }
    }
    return best;
}

/* Calls that the culprit and its victims have in common are the program's own wrappers. */
static sb_frames without_common_calls(sb_frames culprit, sb_frames victim) {
    size_t common = 0;
    while (common < MIN(culprit.count, victim.count) &&
           strcmp(sb_frame_text(&culprit.items[common]), sb_frame_text(&victim.items[common])) == 0)
        common++;
    if (common < MIN(culprit.count, victim.count))
        return (sb_frames){culprit.items + common, culprit.count - common};
    return culprit;
}

static void name_culprit(const sb_watch *watch, const sb_suspect *suspect, sb_cause *cause) {
    const sb_share *blamed = largest(watch, suspect->culprits);
    cause->frames =
        without_common_calls(sb_place_frames(watch, blamed->place),
                             sb_place_frames(watch, largest(watch, suspect->victims)->place));
    cause->thread = thread_of(blamed);
    const char *thread = cause->thread ? sb_thread_label(watch, cause->thread) : NULL;
    if (cause->frames.count == 0) {
        cause->culprit = thread ? sb_format("thread %s", thread) : NULL;
        return;
    }
    const sb_frame *call = &cause->frames.items[0];
    bool says_more = thread && !(call->function && strcmp(call->function, thread) == 0);
    cause->culprit =
        says_more ? sb_format("%s in thread %s", sb_frame_text(call), thread) : sb_frame_text(call);
}

/* Without an end, only a lock or a barrier counts: a hand-over may just be waiting for requests. */
static double endless_saving(const inquiry *self, const sb_suspect *suspect) {
    double saving = suspect->idle_saving_ns;
    /* With too many threads the fix is a lock that sleeps, and it is still held for as long. */
    if (suspect->kind == SB_ON_SPIN_LOCK && suspect->crowded_ns > saving / 2)
        saving = fmin(saving, self->span_ns - (double)suspect->held_ns);
    if (suspect->kind <= SB_ON_SPIN_LOCK || sb_is_barrier(suspect->kind))
        return saving;
    return fmin(saving, (double)suspect->in_turns_ns);
}

/* The CPUs must still do all the work, but for that of threads which merely run until they are told
 * to stop. Those keep their part of the CPUs, however long the run. */
static double shortest_run_ns(const inquiry *self, int column) {
    const sb_watch *watch = self->watch;
    double endless_work = 0;
    for (const sb_watched_thread *each = watch->threads;
         each < watch->threads + watch->thread_count; each++)
        if (each->ended_when_joined && each->saving_ns[column] < watch->end_saving_ns[column] / 2)
            endless_work += (double)each->running_ns;
    return (watch->work_ns - endless_work) / fmax(watch->cpus - endless_work / self->span_ns, 0.1);
}

/* What the end waited for, as far as there were CPUs to spare. */
static double saving_of_end(const inquiry *self, const sb_suspect *suspect, sb_cause_form form) {
    if (suspect->column < 0)
        return 0;
    double most =
        form == SB_CAUSE_HAND_OVER ? suspect->idle_saving_ns : endless_saving(self, suspect);
    /* A waiter with work of its own does not share the holder's, but does its own sooner. */
    if (form == SB_CAUSE_LOCK && suspect->for_equals_ns < suspect->waited_ns / 2)
        most = fmin(suspect->spare_ns, self->span_ns - shortest_run_ns(self, suspect->column));
    return fmin(most, (double)self->watch->end_saving_ns[suspect->column]);
}

static sb_cause_form form_of(const sb_suspect *suspect) {
    if (suspect->kind == SB_ON_SPIN_LOCK)
        return SB_CAUSE_SPINNING;
    if (sb_is_barrier(suspect->kind))
        return SB_CAUSE_BARRIER;
    return suspect->kind < SB_ON_SPIN_LOCK ? SB_CAUSE_LOCK
           : sb_suspect_is_lock(suspect)   ? SB_CAUSE_TURNS
                                           : SB_CAUSE_HAND_OVER;
}

static void add_suspect(inquiry *self, sb_suspect *suspect) {
    const sb_watch *watch = self->watch;
    sb_cause cause = {.form = form_of(suspect),
                      .kind = sb_wait_kind_name(suspect->kind),
                      .share = fmin((double)suspect->awaited_ns / self->span_ns, 1)};
    double endless = endless_saving(self, suspect);
    double saving = self->result->has_end ? saving_of_end(self, suspect, cause.form) : endless;
    /* A lock is listed even if it is harmless, since that is worth knowing. */
    if ((suspect->kind <= SB_ON_SPIN_LOCK ? cause.share : saving / self->span_ns) < least_share)
        return;

    cause.endless_gain = gain_of(self->span_ns, endless, suspect->most_waiters + 1);
    cause.gain =
        self->result->has_end ? gain_of(self->span_ns, saving, largest_gain) : cause.endless_gain;
    cause.object = sb_suspect_name(watch, suspect);
    name_culprit(watch, suspect, &cause);
    self->explained_ns += fmax(saving, 0);
    SB_APPEND(self->result->causes, cause);
}

static bool are_alike(const sb_watched_thread *left, const sb_watched_thread *right) {
    return left->start == right->start && strcmp(left->name, right->name) == 0;
}

/* Threads of one name and start function count together: a runtime may move work among them. */
static void add_lone_thread(inquiry *self, const sb_watched_thread *thread) {
    const sb_watch *watch = self->watch;
    double alone = 0, saving = 0, claimed = 0;
    bool has_fellows = false;
    for (const sb_watched_thread *each = watch->threads;
         each < watch->threads + watch->thread_count; each++) {
        if (!each->tid || !are_alike(each, thread))
            continue;
        if (each->alone_ns > thread->alone_ns ||
            (each->alone_ns == thread->alone_ns && each < thread))
            return;
        alone += each->alone_ns;
        saving += each->alone_saving_ns;
        claimed += each->claimed_ns;
        has_fellows |= each != thread && each->has_ended && each->last_seen > thread->born &&
                       each->last_seen < thread->last_seen - (int64_t)(thread->alone_ns / 2);
    }
    saving -= fmin(claimed, self->explained_ns);
    if (saving < least_share * self->span_ns)
        return;
    bool straggles = has_fellows && thread->was_joined;
    sb_cause cause = {.form = straggles ? SB_CAUSE_STRAGGLER : SB_CAUSE_SERIAL,
                      .kind = straggles ? "join" : "serial",
                      .culprit = sb_format("thread %s", sb_thread_label(watch, thread)),
                      .thread = thread,
                      .share = fmin(alone / self->span_ns, 1),
                      .gain = gain_of(self->span_ns, saving, watch->cpus)};
    SB_APPEND(self->result->causes, cause);
}

static void add_want_of_cpus(inquiry *self) {
    const sb_watch *watch = self->watch;
    sb_cause cause = {.form = SB_CAUSE_NO_CPU,
                      .kind = "cpu",
                      .share = fmin(watch->starved_saving_ns / self->span_ns, 1),
                      .gain = 1 + watch->starved_ns / (double)MAX(watch->cpu_ns, 1)};
    cause.gain = fmin(cause.gain, gain_of(self->span_ns, watch->starved_saving_ns, largest_gain));
    if (cause.share >= least_share)
        SB_APPEND(self->result->causes, cause);
}

static int by_gain(const void *left, const void *right) {
    double first = ((const sb_cause *)left)->gain, second = ((const sb_cause *)right)->gain;
    return (first < second) - (first > second);
}

/* The stages before and after a slow one both wait for it, which is one cause. */
static void rank(sb_diagnosis *result) {
    sb_cause *causes = result->causes.items;
    if (result->causes.count)
        qsort(causes, result->causes.count, sizeof *causes, by_gain);
    size_t kept = 0;
    for (size_t i = 0; i < result->causes.count; i++) {
        bool repeats = false;
        for (size_t j = 0; j < kept && causes[i].form == SB_CAUSE_HAND_OVER; j++)
            repeats |= causes[j].form == SB_CAUSE_HAND_OVER && causes[j].thread == causes[i].thread;
        if (!repeats)
            causes[kept++] = causes[i];
    }
    result->causes.count = kept;
}

static int by_time_running(const void *left, const void *right) {
    int64_t first = ((const sb_thread_times *)left)->running_ns;
    int64_t second = ((const sb_thread_times *)right)->running_ns;
    return (first < second) - (first > second);
}

static void list_threads(const sb_watch *watch, sb_diagnosis *result) {
    for (const sb_watched_thread *each = watch->threads;
         each < watch->threads + watch->thread_count; each++) {
        int64_t life = each->merged_life_ns + each->last_seen - each->born;
        sb_thread_times times = {each, each->running_ns, each->runnable_ns,
                                 MAX(life - each->running_ns - each->runnable_ns, 0)};
        if (each->tid)
            SB_APPEND(result->threads, times);
    }
    if (result->threads.count)
        qsort(result->threads.items, result->threads.count, sizeof(sb_thread_times),
              by_time_running);
}

sb_diagnosis sb_diagnose(sb_watch *watch) {
    sb_diagnosis result = {.wall_ns = watch->ended - watch->began};
    result.cpus_used = (double)watch->cpu_ns / (double)result.wall_ns;
    /* The exit that was seen must not be that of a mere helper, or of a shell. */
    double others_ns = (double)(watch->cpu_ns - watch->end_cpu_ns);
    result.has_end =
        !watch->was_stopped && watch->end_cpu_ns > 0 &&
        others_ns < fmax((double)watch->end_cpu_ns, least_share * (double)result.wall_ns);
    list_threads(watch, &result);
    result.is_too_short = result.wall_ns < shortest_wall_ns;
    if (result.is_too_short)
        return result;
    inquiry self = {watch, &result, .span_ns = (double)result.wall_ns};
    if (watch->was_stopped) /* the time before and after a server's load does not count */
        self.span_ns = fmin(self.span_ns, fmax(watch->active_ns, shortest_load_ns));
    for (size_t i = 0; i < watch->suspect_count; i++)
        add_suspect(&self, &watch->suspects[i]);
    for (size_t i = 0; i < watch->thread_count; i++)
        if (watch->threads[i].alone_ns > 0)
            add_lone_thread(&self, &watch->threads[i]);
    add_want_of_cpus(&self);
    rank(&result);
    return result;
}
