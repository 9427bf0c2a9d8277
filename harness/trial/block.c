#include "harness/trial/block.h"

#include "harness/trial/process.h"
#include "harness/trial/timed_loop.h"
#include "workloads/measure/random.h"

#include <math.h>
#include <sys/param.h>

enum {
    SLICES_A_WINDOW = 15,
    LEAD_IN_SHARE = 4 /* a slice's iterations for each one of lead-in */
};

/* Shorter slices would be spent on switching arms, and longer ones would share less of the noise.
 */
static const int64_t shortest_slice_ns = 2000000, longest_slice_ns = 8000000;

/* An iteration that takes longer fills the caches by itself early on, and needs no lead-in. */
static const int64_t longest_lead_in_ns = 20000000;

/* A window that has this much is not worth another long iteration. */
static const double enough_of_window = 0.75;

typedef struct {
    sb_process process;
    sb_request slice;   /* its next request */
    int64_t target_ns;  /* the length that a slice should have */
    double slice_share; /* of its window, that a slice is expected to fill */
    double progress;    /* the sum of that over its slices so far */
    bool finished;
} arm;

static sb_slicing slicing_of(const sb_trial_spec *spec) {
    sb_trial trial = sb_spec_trial(spec);
    const sb_workload *workload = spec->workload;
    return workload->slicing ? workload->slicing(&trial) : (sb_slicing){.allowed = !workload->once};
}

/* With more threads than CPUs the kernel's time slices are the subject, and ours would cut them. */
static bool is_oversubscribed(const sb_trial_spec *spec) {
    static int cpus[SB_MAX_THREADS];
    int index = sb_param_index(spec->workload, "threads"), placed = sb_spec_place(spec, cpus);
    if (index < 0 || placed < 0 || !spec->topology)
        return false;
    unsigned available = placed ? (unsigned)placed : sb_topology_describe(spec->topology)->all_cpus;
    return spec->values[index].integer > available;
}

bool sb_trial_bears_slices(const sb_trial_spec *spec) {
    return slicing_of(spec).allowed && !is_oversubscribed(spec);
}

static int64_t run_uncounted(void *context, uint64_t iterations) {
    arm *self = context;
    self->slice.counted = iterations;
    bool answered = sb_process_ask(&self->process, (sb_request){.uncounted = iterations});
    return answered ? self->process.exchange->run_ns : -1;
}

/* Plans slices of slice.counted iterations, which take `slice_ns`. */
static void plan_iterations(arm *self, int64_t slice_ns) {
    const sb_trial_spec *spec = self->process.spec;
    self->slice_share = (double)slice_ns / (double)spec->window_ns;
    self->slice.uncounted = self->slice.counted / LEAD_IN_SHARE;
    if (!self->slice.uncounted && slicing_of(spec).cache_bound && slice_ns <= longest_lead_in_ns)
        self->slice.uncounted = 1;
}

/* The first iteration is cold, so it sets the count only if it fills the window by itself. */
static void calibrate(arm *self) {
    const sb_trial_spec *spec = self->process.spec;
    int64_t first_ns = run_uncounted(self, 1);
    if (spec->iterations)
        self->slice.counted = spec->iterations;
    else if (first_ns >= 0 && first_ns < spec->window_ns)
        sb_timed_loop(run_uncounted, self, self->target_ns);
    plan_iterations(self, self->process.exchange->run_ns);
}

static int64_t slice_target_ns(const sb_trial_spec *spec) {
    int64_t even = spec->window_ns / SLICES_A_WINDOW, least = slicing_of(spec).shortest_ns;
    return MAX(MIN(even, longest_slice_ns), MAX(least, shortest_slice_ns));
}

static void plan_duration(arm *self) {
    sb_trial trial = sb_spec_trial(self->process.spec);
    int64_t duration = sb_trial_integer(&trial, "duration");
    int64_t slices = duration > self->target_ns ? duration / self->target_ns : 1;
    self->slice = (sb_request){.counted = 1, .slice_ns = (duration + slices - 1) / slices};
    self->slice_share = 1 / (double)slices;
}

static bool ask_for_slice(arm *self) {
    sb_slice_watch *watch = self->process.spec->watch;
    if (watch && self->process.id)
        watch->before(watch);
    bool answered = sb_process_ask(&self->process, self->slice);
    if (watch && answered)
        watch->after(watch);
    return answered;
}

/* A slice earns no more progress than was planned: an arm that met a pause would otherwise sit out
 * the next passes. A pause during calibration makes the count too small, and that is corrected. */
static void run_slice(arm *self) {
    const sb_trial_spec *spec = self->process.spec;
    if (!ask_for_slice(self)) {
        self->finished = true;
        return;
    }
    int64_t taken_ns = self->process.exchange->run_ns;
    double taken_share = spec->workload->once ? 1 : (double)taken_ns / (double)spec->window_ns;
    self->progress += fmin(taken_share, self->slice_share);
    if (!spec->workload->once && taken_ns < self->target_ns / 2) {
        self->slice.counted *= 2;
        plan_iterations(self, 2 * taken_ns);
    }
    self->finished = self->progress + self->slice_share / 2 >= 1 &&
                     (spec->workload->once || self->progress >= enough_of_window);
}

/* One pass gives a slice to each arm that is not ahead of the rest, so that an arm with long
 * iterations has its few slices spread over the same time as the others' many. */
static bool run_pass(arm *arms, size_t count, uint64_t *random) {
    double horizon = INFINITY;
    for (const arm *each = arms; each < arms + count; each++)
        if (!each->finished)
            horizon = fmin(horizon, each->progress + each->slice_share);
    arm *due[SB_MAX_TOGETHER];
    size_t due_count = 0;
    for (arm *each = arms; each < arms + count; each++)
        if (!each->finished && each->progress + each->slice_share / 2 <= horizon) {
            size_t place = sb_random_next(random) % (due_count + 1);
            due[due_count++] = each;
            due[due_count - 1] = due[place];
            due[place] = each;
        }
    for (size_t i = 0; i < due_count; i++)
        run_slice(due[i]);
    return due_count > 0;
}

/* Returns how many trials it ran, or -errno. */
static int run_those_that_fit(sb_supervisor *supervisor, const sb_trial_spec *specs, size_t count,
                              int64_t memory_bytes, sb_trial_row *rows) {
    arm arms[SB_MAX_TOGETHER] = {0};
    size_t alive = 0;
    int error = 0;
    for (int64_t held = 0; alive < count && held <= memory_bytes && !error; alive++) {
        arm *self = &arms[alive];
        error = sb_process_start(&self->process, supervisor, &specs[alive], SB_MODE_ON_REQUEST,
                                 (sb_strings){0});
        self->target_ns = slice_target_ns(&specs[alive]);
        if (!error && specs[alive].workload->once)
            plan_duration(self);
        else if (!error)
            calibrate(self);
        self->finished = !self->process.id;
        held += self->finished ? 0 : self->process.exchange->held_bytes;
    }
    for (uint64_t random = specs->seed; !error && run_pass(arms, alive, &random);) {
    }
    for (size_t i = 0; i < alive; i++) {
        if (!error)
            sb_process_ask(&arms[i].process, (sb_request){.finish = true});
        sb_process_close(&arms[i].process, &rows[i]);
    }
    return error ? error : (int)alive;
}

int sb_block_execute(const sb_trial_spec *specs, size_t count, int64_t memory_bytes,
                     sb_trial_row *rows) {
    sb_supervisor supervisor;
    sb_supervisor_enter(&supervisor);
    int ran = 0;
    for (size_t done = 0; done < count && ran >= 0 && !supervisor.interruption; done += (size_t)ran)
        ran =
            run_those_that_fit(&supervisor, specs + done, count - done, memory_bytes, rows + done);
    int interrupted = sb_supervisor_leave(&supervisor);
    return interrupted ? interrupted : ran < 0 ? ran : 0;
}

/* Google Benchmark finds the count for a part of the window, and the window is a multiple of it. */
static void run_whole_window(arm *self) {
    const sb_trial_spec *spec = self->process.spec;
    self->target_ns = slice_target_ns(spec);
    calibrate(self);
    if (!spec->iterations && self->slice_share > 0) {
        double parts =
            fmax(floor(1 / self->slice_share), ceil(enough_of_window / self->slice_share));
        self->slice.counted *= (uint64_t)parts;
        plan_iterations(self, self->process.exchange->run_ns * (int64_t)parts);
    }
    self->target_ns = spec->window_ns;
    do
        run_slice(self);
    while (!spec->iterations && !self->finished);
    sb_process_ask(&self->process, (sb_request){.finish = true});
}

int sb_trial_execute(const sb_trial_spec *spec, sb_trial_row *row) {
    sb_supervisor supervisor;
    arm self = {0};
    bool once = spec->workload->once;
    sb_supervisor_enter(&supervisor);
    if (once && spec->watch)
        spec->watch->before(spec->watch);
    int error = sb_process_start(&self.process, &supervisor, spec,
                                 once ? SB_MODE_STRAIGHT : SB_MODE_ON_REQUEST, (sb_strings){0});
    if (once && spec->watch)
        spec->watch->after(spec->watch);
    if (!error && !once)
        run_whole_window(&self);
    sb_process_close(&self.process, row);
    int interrupted = sb_supervisor_leave(&supervisor);
    return interrupted ? interrupted : error;
}
