/*
 * The main thread is confined to the placement's CPUs during `setup`, so that memory is first
 * touched there and a peer process inherits exactly those CPUs. Unless it has placed itself as a
 * measured thread, it is then let go: it only hands out work and sleeps, and should not have to
 * push a worker aside to do so.
 */
#include "harness/trial/child.h"

#include "harness/base/note.h"
#include "harness/trial/window.h"
#include "workloads/plugin_workload.h"
#include "workloads/text_value.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    sb_trial trial; /* first, so that the workload's calls lead back here */
    sb_exchange *exchange;
    pthread_mutex_t row_lock; /* for calls from the workload's threads */
    bool main_thread_placed;
    atomic_bool any_thread_placed;
    sb_window window;
    int64_t answer_start;
} child;

static _Noreturn void conclude(child *self, sb_outcome outcome) {
    static const sb_status statuses[] = {[SB_OK] = SB_STATUS_OK,
                                         [SB_SKIPPED] = SB_STATUS_SKIPPED,
                                         [SB_WRONG] = SB_STATUS_WRONG,
                                         [SB_FAILED] = SB_STATUS_CRASHED};
    self->exchange->row.status = statuses[outcome];
    self->exchange->concluded = true;
    fflush(stdout);
    _exit(0);
}

/* For any thread. The lock is never released: the first failure is the one reported. */
static _Noreturn void fail(child *self, const char *what, const char *why) {
    pthread_mutex_lock(&self->row_lock);
    SB_NOTE(self->exchange->row.note, "%s: %s", what, why);
    conclude(self, SB_FAILED);
}

static void give_up(const sb_trial *trial, const char *why) {
    fail((child *)trial, "cannot go on", why);
}

static void bind_and_check(child *self, const int *cpus, unsigned count) {
    const char *why = sb_affinity_bind(cpus, count);
    if (!why)
        return;
    char what[64];
    snprintf(what, sizeof what, "cannot pin to CPU %d%s", cpus[0], count > 1 ? " and others" : "");
    fail(self, what, why);
}

static void record_affinity(void *context, pid_t thread) {
    child *self = context;
    sb_affinity affinity;
    if (sb_affinity_read(thread, &affinity))
        sb_affinity_add(&self->exchange->ran_on, &affinity);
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
    self->exchange->row.write_error = error;
    fail(self, "cannot write a side file", strerror(error));
}

static int open_side_file(sb_trial *trial, const char *kind) {
    child *self = (child *)trial;
    const char *folder = self->exchange->folder;
    sb_trial_row *row = &self->exchange->row;
    if (!*folder)
        return -1;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, kind) >= PATH_MAX)
        fail_to_write(self, ENAMETOOLONG);
    if (mkdir(path, 0777) != 0 && errno != EEXIST)
        fail_to_write(self, errno);
    const char *key = self->exchange->side_key;
    if (snprintf(path, sizeof path, "%s/%s/%s.txt", folder, kind, self->exchange->side_stem) >=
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

/* The harness sees only this process stop, so a peer must have stopped before that. It polls,
 * because somebody's SIGCONT can cancel the SIGSTOP and leave nothing to wait for. */
static void stop_peer(pid_t peer) {
    static const struct timespec period = {.tv_nsec = 20000};
    siginfo_t info = {0};
    while (peer && kill(peer, SIGSTOP) == 0 &&
           waitid(P_PID, (id_t)peer, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) == 0 &&
           !info.si_pid)
        nanosleep(&period, NULL);
}

/* Answers this request, and returns the next. A SIGCONT from anybody but the harness finds
 * no new request, and the group stops again. */
static sb_request await_request(child *self) {
    sb_exchange *exchange = self->exchange;
    unsigned number = atomic_load_explicit(&exchange->asked, memory_order_relaxed);
    stop_peer(self->trial.peer);
    exchange->run_ns = self->window.latest_ns;
    exchange->answer_ns = sb_now() - self->answer_start;
    atomic_store_explicit(&exchange->answered, number, memory_order_release);
    while (atomic_load_explicit(&exchange->asked, memory_order_acquire) == number)
        kill(0, SIGSTOP);
    atomic_store_explicit(&exchange->accepted, number + 1, memory_order_relaxed);
    kill(0, SIGCONT); /* our SIGSTOP may have reached a peer after the harness's SIGCONT */
    self->answer_start = sb_now();
    return exchange->request;
}

static sb_outcome serve_requests(child *self) {
    pid_t peer = self->trial.peer;
    self->exchange->held_bytes = sb_resident_bytes(0) + (peer ? sb_resident_bytes(peer) : 0);
    sb_outcome outcome = SB_OK;
    while (outcome == SB_OK) {
        sb_request request = await_request(self);
        if (request.finish)
            break;
        self->trial.slice_ns = request.slice_ns;
        if (request.uncounted)
            outcome = sb_window_run_uncounted(&self->window, request.uncounted);
        if (request.counted && outcome == SB_OK)
            outcome = sb_window_run_slice(&self->window, request.counted);
    }
    return outcome;
}

/* Callgrind writes a part on each entry. Its name needs no header of Valgrind's at build time. */
__attribute__((noinline)) static void sb_simulation_mark(void) {
    __asm__ volatile("" ::: "memory");
}

static sb_outcome run_simulated(sb_trial *trial) {
    const sb_workload *workload = trial->workload;
    if (trial->peer)
        return sb_trial_note(trial, SB_SKIPPED, "the work is done by a peer process");
    trial->iterations = 1;
    if (workload->begin)
        workload->begin(trial);
    sb_simulation_mark();
    sb_outcome outcome = workload->run(trial, 1);
    sb_simulation_mark();
    return outcome == SB_OK && workload->end ? workload->end(trial) : outcome;
}

static sb_outcome measure(child *self) {
    sb_trial *trial = &self->trial;
    sb_trial_mode mode = self->exchange->mode;
    sb_outcome outcome = mode == SB_MODE_ON_REQUEST ? serve_requests(self)
                         : mode == SB_MODE_STRAIGHT ? sb_window_run_slice(&self->window, 1)
                                                    : run_simulated(trial);
    if (trial->peer)
        sb_each_thread(trial->peer, record_affinity, self);
    else if (!atomic_load(&self->any_thread_placed))
        record_affinity(self, 0);
    return outcome == SB_OK ? trial->workload->verify(trial) : outcome;
}

/* It loads the topology, so it comes before the thread is confined. */
static sb_outcome place_memory(sb_trial *trial) {
    int key = sb_param_index(trial->workload, "memory");
    if (key < 0 || trial->workload->params[key] != &sb_param_memory ||
        sb_trial_is(trial, "memory", sb_param_memory.fallback))
        return SB_OK;
    sb_error error;
    sb_topology *topology = sb_topology_load(NULL, &error);
    bool interleaves = sb_trial_is(trial, "memory", "interleave");
    const char *nodes = topology ? sb_topology_set_memory(topology, interleaves, trial->cpus,
                                                          trial->cpu_count, &error)
                                 : NULL;
    sb_topology_free(topology);
    return nodes ? sb_trial_note(trial, SB_OK, "memory on NUMA nodes %s", nodes)
                 : sb_trial_note(trial, SB_SKIPPED, "%s", error.message);
}

static sb_outcome set_up(child *self) {
    sb_trial *trial = &self->trial;
    sb_affinity allowed;
    if (!sb_affinity_read(0, &allowed))
        fail(self, "cannot read the affinity", strerror(errno));
    sb_outcome outcome = place_memory(trial);
    if (trial->cpu_count)
        bind_and_check(self, trial->cpus, trial->cpu_count);
    const sb_workload *workload = trial->workload;
    if (outcome == SB_OK && workload->fork_bystanders)
        outcome = workload->fork_bystanders(trial);
    /* The counters follow only the threads and processes that are born after this. */
    self->window.counters = sb_counters_open(&self->exchange->events, workload->counts_from_exec);
    if (!self->window.counters)
        fail(self, "cannot open the counters", strerror(ENOMEM));
    if (outcome == SB_OK)
        outcome = workload->setup(trial);
    if (outcome == SB_OK && !self->main_thread_placed && !sb_affinity_restore(&allowed))
        fail(self, "cannot unpin the main thread", strerror(errno));
    return outcome;
}

static void prepare_trial(child *self, const sb_workload *workload) {
    const sb_exchange *exchange = self->exchange;
    sb_trial *trial = &self->trial;
    *trial = (sb_trial){.workload = workload,
                        .seed = exchange->seed,
                        .work_steps_per_ns = exchange->work_steps_per_ns,
                        .cpus = exchange->cpus,
                        .cpu_count = exchange->cpu_count,
                        .place_thread = place_thread,
                        .open_side_file = open_side_file,
                        .give_up = give_up};
    memcpy(trial->values, exchange->values, sizeof trial->values);
    const char *text = exchange->texts;
    for (size_t i = 0; workload->params[i]; i++)
        if (workload->params[i]->kind == SB_PARAM_TEXT) {
            trial->values[i] = sb_text_value(text);
            text += strlen(text) + 1;
        }
    for (size_t i = 0; i < SB_MAX_METRICS; i++)
        trial->metrics[i] = NAN;
    if (sb_param_index(workload, "duration") >= 0)
        trial->slice_ns = sb_trial_integer(trial, "duration");
    self->window.trial = trial;
}

static _Noreturn void run_trial(sb_exchange *exchange, const sb_workload *workload) {
    child self = {
        .exchange = exchange, .row_lock = PTHREAD_MUTEX_INITIALIZER, .answer_start = sb_now()};
    atomic_store_explicit(&exchange->accepted, 1, memory_order_relaxed);
    prepare_trial(&self, workload);
    sb_outcome outcome = set_up(&self);
    bool is_set_up = outcome == SB_OK;
    if (is_set_up)
        outcome = measure(&self);
    pthread_mutex_lock(&self.row_lock);
    SB_NOTE(exchange->row.note, "%s", self.trial.note);
    exchange->row.write_error = self.trial.write_error;
    if (outcome == SB_OK)
        sb_window_fill_row(&self.window, &exchange->row);
    pthread_mutex_unlock(&self.row_lock);
    if (is_set_up && workload->teardown)
        workload->teardown(&self.trial);
    pthread_mutex_lock(&self.row_lock);
    conclude(&self, outcome);
}

void sb_trial_serve(int argc, char **argv, const sb_workload *const *workloads) {
    if (argc != 3 || strcmp(argv[1], SB_TRIAL_COMMAND) != 0)
        return;
    int segment = (int)strtol(argv[2], NULL, 10);
    struct shmid_ds status;
    if (shmctl(segment, IPC_STAT, &status) != 0 || status.shm_cpid != getppid() ||
        status.shm_segsz < sizeof(sb_exchange))
        return;
    sb_exchange *exchange = shmat(segment, NULL, 0);
    if ((intptr_t)exchange == -1)
        return;
    prctl(PR_SET_NAME, program_invocation_short_name); /* or `top` would call it "exe" */
    const char *complaint = *exchange->plugin ? sb_plugin_load(exchange->plugin) : NULL;
    if (complaint) {
        fprintf(stderr, "stealbench: %s\n", complaint);
        _exit(EXIT_FAILURE);
    }
    for (; *workloads; workloads++)
        if (strcmp((*workloads)->name, exchange->workload) == 0)
            run_trial(exchange, *workloads);
    if (sb_loaded_plugin() && sb_loaded_plugin()->workload)
        run_trial(exchange, sb_plugin_workload_adapt(sb_loaded_plugin()->workload));
}
