#include "workloads/peers/runtimes.h"

#include "workloads/peers/locations.h"
#include "workloads/peers/native/library.h"
#include "workloads/peers/process.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A row must not name a policy that nothing followed. */
static bool asks_for_pool_policy(sb_trial *trial) {
    static const char *const policies[] = {"order", "wait", "scan", "style", NULL};
    for (const sb_param *const *param = trial->workload->params; *param; param++)
        for (const char *const *key = policies; *key; key++)
            if (strcmp((*param)->name, *key) == 0 &&
                !sb_trial_is(trial, *key, (*param)->fallback)) {
                sb_trial_note(trial, SB_SKIPPED, "impl=%s has no setting for %s=%s",
                              sb_trial_choice(trial, "impl"), *key, sb_trial_choice(trial, *key));
                return true;
            }
    return false;
}

typedef struct {
    const sb_peer_library *library;
    const sb_peer_kernel *kernel;
} loaded_peer;

/* `path` is empty where the build did not find the library. */
static sb_outcome open_library(void **self, sb_trial *trial, const char *path, const char *absent) {
    static loaded_peer peer;
    if (asks_for_pool_policy(trial))
        return SB_SKIPPED;
    if (!*path)
        return sb_trial_note(trial, SB_SKIPPED, "%s", absent);
    char installed[PATH_MAX];
    void *module = dlopen(sb_peer_module_path(path, installed), RTLD_NOW);
    peer.library = module ? dlsym(module, "sb_peer_module") : NULL;
    if (!peer.library) {
        fprintf(stderr, "%s\n", dlerror());
        return sb_trial_note(trial, SB_SKIPPED,
                             "the peer's module does not load: see standard error");
    }
    peer.kernel = peer.library->kernels;
    while (peer.kernel->workload && strcmp(peer.kernel->workload, trial->workload->name) != 0)
        peer.kernel++;
    if (!peer.kernel->workload)
        return sb_trial_note(trial, SB_SKIPPED, "the peer does not have this workload");
    unsigned threads = (unsigned)sb_trial_integer(trial, "threads");
    if (!peer.library->start(trial, threads))
        return sb_trial_note(trial, SB_SKIPPED, "%s will not start %u threads",
                             peer.library->version(), threads);
    *self = &peer;
    return sb_trial_note(trial, SB_OK, "%s", peer.library->version());
}

static sb_outcome open_tbb(void **self, sb_trial *trial, const sb_problem *problem) {
    (void)problem;
    return open_library(self, trial, SB_TBB_MODULE, "built without oneTBB: run `make peers`");
}

static sb_outcome open_openmp(void **self, sb_trial *trial, const sb_problem *problem) {
    (void)problem;
    setenv("OMP_PROC_BIND", "false", 1); /* the trial's placement binds the threads */
    return open_library(self, trial, SB_OPENMP_MODULE,
                        "built without OpenMP: build with gcc, or install libomp-dev for clang");
}

static int64_t solve_in_library(void *self, const sb_problem *problem) {
    const loaded_peer *peer = self;
    sb_peer_job job = {problem->size, problem->work_steps, problem->data};
    return peer->library->invoke(peer->kernel, &job);
}

const sb_runtime sb_runtime_tbb = {.impl = "tbb", .open = open_tbb, .solve = solve_in_library};
const sb_runtime sb_runtime_openmp = {
    .impl = "openmp", .open = open_openmp, .solve = solve_in_library};

static sb_outcome open_process(void **self, sb_trial *trial, const sb_problem *problem,
                               const sb_peer_program *program) {
    if (asks_for_pool_policy(trial))
        return SB_SKIPPED;
    char size[40], steps[40], expected[40];
    snprintf(size, sizeof size, "size=%" PRId64, problem->size);
    snprintf(steps, sizeof steps, "work_steps=%" PRIu64, problem->work_steps);
    snprintf(expected, sizeof expected, "expected=%" PRId64, problem->expected);
    sb_peer_process *peer = NULL;
    sb_outcome outcome =
        sb_peer_start(&peer, trial, program, (const char *const[]){size, steps, expected, NULL});
    *self = peer;
    return outcome;
}

static sb_outcome open_java(void **self, sb_trial *trial, const sb_problem *problem) {
    return open_process(self, trial, problem, &sb_peer_java);
}

static sb_outcome open_rayon(void **self, sb_trial *trial, const sb_problem *problem) {
    return open_process(self, trial, problem, &sb_peer_rust);
}

static sb_outcome run_in_child(void *self, sb_trial *trial, uint64_t iterations,
                               int64_t *last_answer) {
    (void)trial;
    sb_peer_process *peer = self;
    peer->result = ~*last_answer; /* so that a peer that sends no result is wrong */
    sb_outcome outcome = sb_peer_run(peer, iterations);
    *last_answer = peer->result;
    return outcome;
}

static void close_process(void *self) {
    sb_peer_stop(self);
}

const sb_runtime sb_runtime_java = {
    .impl = "java", .open = open_java, .run = run_in_child, .close = close_process};
const sb_runtime sb_runtime_rayon = {
    .impl = "rayon", .open = open_rayon, .run = run_in_child, .close = close_process};
