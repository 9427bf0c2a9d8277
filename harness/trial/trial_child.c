/*
 * The main thread is confined to the placement's CPUs during `setup`, so that memory is first
 * touched there and a peer process inherits exactly those CPUs. Unless it has placed itself as a
 * measured thread, it is then let go: it only hands out work and sleeps, and should not have to
 * push a worker aside to do so.
 */
#include "harness/trial/trial_child.h"

#include "harness/base/note.h"
#include "harness/trial/timed_loop.h"
#include "harness/trial/usage_meter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    sb_trial trial; /* first, so that the workload's calls lead back here */
    const sb_trial_spec *spec;
    sb_trial_findings *findings;
    pthread_mutex_t row_lock; /* for calls from the workload's threads */
    int cpus[SB_MAX_THREADS];
    bool main_thread_placed;
    atomic_bool any_thread_placed;
    sb_counters *counters;
    sb_usage_meter own, peer;
    sb_outcome outcome; /* of the latest window */
    int64_t wall_ns;
} child;

static _Noreturn void conclude(child *self, sb_outcome outcome) {
    static const sb_status statuses[] = {[SB_OK] = SB_STATUS_OK,
                                         [SB_SKIPPED] = SB_STATUS_SKIPPED,
                                         [SB_WRONG] = SB_STATUS_WRONG,
                                         [SB_FAILED] = SB_STATUS_CRASHED};
    self->findings->row.status = statuses[outcome];
    self->findings->concluded = true;
    fflush(stdout);
    _exit(0);
}

/* For any thread. The lock is never released: the first failure is the one reported. */
static _Noreturn void fail(child *self, const char *what, const char *why) {
    pthread_mutex_lock(&self->row_lock);
    SB_NOTE(self->findings->row.note, "%s: %s", what, why);
    conclude(self, SB_FAILED);
}

static void bind_and_check(child *self, const int *cpus, unsigned count) {
    sb_affinity actual;
    int error = sb_topology_bind(self->spec->topology, cpus, count);
    if (!error && sb_affinity_read(0, &actual) && sb_affinity_is(&actual, cpus, count))
        return;
    char what[64];
    snprintf(what, sizeof what, "cannot pin to CPU %d%s", cpus[0], count > 1 ? " and others" : "");
    fail(self, what, error ? strerror(-error) : "the kernel reports another affinity");
}

static void record_affinity(void *context, pid_t thread) {
    child *self = context;
    sb_affinity affinity;
    if (sb_affinity_read(thread, &affinity))
        sb_affinity_add(&self->findings->ran_on, &affinity);
}

static void place_thread(sb_trial *trial, unsigned index) {
    child *self = (child *)trial;
    if (trial->cpu_count && index == SB_WHOLE_PLACEMENT)
        bind_and_check(self, trial->cpus, trial->cpu_count);
    else if (trial->cpu_count)
        bind_and_check(self, &trial->cpus[index % trial->cpu_count], 1);
    record_affinity(self, 0);
    atomic_store(&self->any_thread_placed, true);
    if (gettid() == getpid())
        self->main_thread_placed = true;
}

static _Noreturn void fail_to_write(child *self, int error) {
    self->findings->row.write_error = error;
    fail(self, "cannot write a side file", strerror(error));
}

static int open_side_file(sb_trial *trial, const char *kind) {
    child *self = (child *)trial;
    const char *folder = self->spec->folder;
    sb_trial_row *row = &self->findings->row;
    if (!folder)
        return -1;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, kind);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        fail_to_write(self, errno);
    const char *key = self->spec->side_key;
    if (snprintf(path, sizeof path, "%s/%s/%s.txt", folder, kind, self->spec->side_stem) >=
        PATH_MAX)
        fail_to_write(self, ENAMETOOLONG);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_APPEND, 0666);
    /* The newline comes first, so that a line cut short by a crash cannot swallow the next. */
    if (fd < 0 || dprintf(fd, "\n%s ", key) < 0)
        fail_to_write(self, errno);
    const char *inside = path + strlen(folder) + 1;
    pthread_mutex_lock(&self->row_lock);
    if (!strstr(row->side_files, inside))
        sb_append_item(row->side_files, sizeof row->side_files, " ", "%s#%s", inside, key);
    pthread_mutex_unlock(&self->row_lock);
    return fd;
}

static void prepare_trial(child *self) {
    const sb_trial_spec *spec = self->spec;
    self->trial = (sb_trial){.workload = spec->workload,
                             .seed = spec->seed,
                             .work_steps_per_ns = spec->work_steps_per_ns,
                             .cpus = self->cpus,
                             .place_thread = place_thread,
                             .open_side_file = open_side_file};
    for (size_t i = 0; spec->workload->params[i]; i++)
        self->trial.values[i] = spec->values[i];
    for (size_t i = 0; i < SB_MAX_METRICS; i++)
        self->trial.metrics[i] = NAN;
}

static sb_outcome enter_placement(child *self) {
    sb_trial *trial = &self->trial;
    const sb_topology *topology = self->spec->topology;
    sb_placement placement = SB_PLACE_NONE;
    if (topology && sb_param_index(trial->workload, "placement") >= 0)
        sb_placement_parse(sb_trial_choice(trial, "placement"), &placement);
    if (placement == SB_PLACE_NONE)
        return SB_OK;
    int64_t threads = sb_param_index(trial->workload, "threads") >= 0
                          ? sb_trial_integer(trial, "threads")
                          : SB_MAX_THREADS;
    if (threads < 1 || threads > SB_MAX_THREADS)
        threads = SB_MAX_THREADS;
    trial->cpu_count = sb_topology_place(topology, placement, (unsigned)threads, self->cpus);
    if (trial->cpu_count == 0)
        return sb_trial_note(trial, SB_SKIPPED, "%s", sb_topology_why_no_siblings(topology));
    if (sb_topology_describe(topology)->pretended)
        sb_trial_note(trial, SB_OK, "topology pretended through HWLOC_* variables");
    bind_and_check(self, trial->cpus, trial->cpu_count);
    return SB_OK;
}

/* The cheaper a reading, the closer to the window it is taken. */
static int64_t run_window(void *context, uint64_t iterations) {
    child *self = context;
    sb_trial *trial = &self->trial;
    trial->iterations = iterations;
    trial->peer_wall_ns = 0;
    if (sb_param_index(trial->workload, "duration") >= 0)
        trial->slice_ns = sb_trial_integer(trial, "duration");
    if (trial->workload->begin)
        trial->workload->begin(trial);
    self->peer = (sb_usage_meter){.process = trial->peer};
    sb_usage_prepare(&self->own);
    if (trial->peer)
        sb_usage_prepare(&self->peer);

    sb_counters_start(self->counters);
    if (trial->peer)
        sb_usage_start(&self->peer);
    sb_usage_start(&self->own);
    int64_t start = sb_now();
    self->outcome = trial->workload->run(trial, iterations);
    self->wall_ns = sb_now() - start;
    sb_usage_stop(&self->own);
    self->peer.process = trial->peer; /* one born in the window starts from a zeroed meter */
    if (trial->peer)
        sb_usage_stop(&self->peer);
    sb_counters_stop(self->counters);

    sb_usage_finish(&self->own);
    if (trial->peer)
        sb_usage_finish(&self->peer);
    if (trial->peer_wall_ns > 0)
        self->wall_ns = trial->peer_wall_ns;
    if (self->outcome == SB_OK && trial->workload->end)
        self->outcome = trial->workload->end(trial);
    return self->outcome == SB_OK ? self->wall_ns : -1;
}

static sb_outcome run_simulated_window(child *self) {
    sb_trial *trial = &self->trial;
    if (trial->peer)
        return sb_trial_note(trial, SB_SKIPPED, "the work is done by a peer process");
    trial->iterations = 1;
    if (trial->workload->begin)
        trial->workload->begin(trial);
    self->spec->mark_window();
    sb_outcome outcome = trial->workload->run(trial, 1);
    self->spec->mark_window();
    return outcome;
}

static sb_outcome run_windows(child *self) {
    bool once = self->trial.workload->once;
    /* Without this warm-up, a first iteration that is long enough would be the one that counts. */
    if (!once && run_window(self, 1) < 0)
        return self->outcome;
    self->wall_ns = -1;
    if (self->spec->iterations)
        run_window(self, self->spec->iterations);
    else
        sb_timed_loop(run_window, self, once ? 0 : self->spec->window_ns);
    if (self->wall_ns < 0)
        return sb_trial_note(&self->trial, SB_FAILED, "Google Benchmark ran nothing");
    if (self->trial.peer)
        sb_each_thread(self->trial.peer, record_affinity, self);
    else if (!atomic_load(&self->any_thread_placed))
        record_affinity(self, 0);
    return self->outcome;
}

static int64_t sum_if_known(int64_t a, int64_t b) {
    return a < 0 || b < 0 ? -1 : a + b;
}

static void fill_row(const child *self, sb_trial_row *row) {
    const sb_usage *own = &self->own.used, *peer = &self->peer.used;
    row->result = self->trial.result;
    row->iterations = self->trial.iterations;
    row->ops = self->trial.ops;
    row->wall_ns = self->wall_ns;
    row->cpu_ns = sum_if_known(own->cpu_ns, peer->cpu_ns);
    row->ctx_voluntary = sum_if_known(own->voluntary, peer->voluntary);
    row->ctx_involuntary = sum_if_known(own->involuntary, peer->involuntary);
    row->max_rss_kb = sum_if_known(own->max_rss_kb, peer->max_rss_kb);
    memcpy(row->metrics, self->trial.metrics, sizeof row->metrics);
    sb_counters_read(self->counters, &row->counts);
}

static void explain_gaps(const child *self, sb_trial_row *row) {
    SB_NOTE(row->note, "%s", row->counts.note);
    if (row->cpu_ns < 0 || row->ctx_voluntary < 0)
        SB_NOTE(row->note, "the peer process ended before its usage was read");
    else if (self->peer.lost_threads)
        SB_NOTE(row->note, "context switches omit the peer's threads that ended");
    if (row->max_rss_kb < 0)
        SB_NOTE(row->note, "max_rss_kb: not available from /proc");
}

/* Before `setup`: only threads and processes born after this are counted. */
static void open_counters(child *self) {
    static const sb_events no_events;
    self->counters = sb_counters_open(self->spec->events ? self->spec->events : &no_events);
    if (!self->counters)
        fail(self, "cannot open the counters", strerror(ENOMEM));
}

static sb_outcome run_workload(child *self) {
    sb_trial *trial = &self->trial;
    sb_affinity allowed;
    if (!sb_affinity_read(0, &allowed))
        fail(self, "cannot read the affinity", strerror(errno));
    sb_outcome outcome = enter_placement(self);
    if (outcome == SB_OK && trial->workload->fork_bystanders)
        outcome = trial->workload->fork_bystanders(trial);
    open_counters(self);
    if (outcome == SB_OK)
        outcome = trial->workload->setup(trial);
    if (outcome != SB_OK)
        return outcome;
    if (!self->main_thread_placed && !sb_affinity_restore(&allowed))
        fail(self, "cannot unpin the main thread", strerror(errno));

    outcome = self->spec->mark_window ? run_simulated_window(self) : run_windows(self);
    if (outcome == SB_OK)
        outcome = trial->workload->verify(trial);
    if (outcome == SB_OK)
        fill_row(self, &self->findings->row);
    if (trial->workload->teardown)
        trial->workload->teardown(trial);
    return outcome;
}

void sb_trial_child(const sb_trial_spec *spec, sb_trial_findings *findings) {
    child self = {.spec = spec, .findings = findings, .row_lock = PTHREAD_MUTEX_INITIALIZER};
    prepare_trial(&self);
    sb_outcome outcome = run_workload(&self);
    pthread_mutex_lock(&self.row_lock);
    SB_NOTE(findings->row.note, "%s", self.trial.note);
    findings->row.write_error = self.trial.write_error;
    if (outcome == SB_OK)
        explain_gaps(&self, &findings->row);
    conclude(&self, outcome);
}
