#include "workloads/forkjoin/peer_runtime.h"

#include "workloads/peers/locations.h"
#include "workloads/peers/process.h"

#include <dlfcn.h>
#include <inttypes.h>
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

const sb_peer_library *sb_peer_load(sb_trial *trial) {
    const sb_peer *wanted = sb_peer_of(trial);
    if (wanted->absent) {
        sb_trial_note(trial, SB_SKIPPED, "%s", wanted->absent);
        return NULL;
    }
    if (wanted->before_load)
        wanted->before_load();
    char installed[PATH_MAX];
    void *module = dlopen(sb_peer_module_path(wanted->module, installed), RTLD_NOW);
    const sb_peer_library *library = module ? dlsym(module, "sb_peer_module") : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        sb_trial_note(trial, SB_SKIPPED, "the peer's module does not load: see standard error");
    }
    return library;
}

typedef struct {
    const sb_peer_library *library;
    const sb_peer_kernel *kernel;
} loaded_peer;

static sb_outcome open_library(void **self, sb_trial *trial, const sb_problem *problem) {
    (void)problem;
    static loaded_peer peer;
    if (asks_for_pool_policy(trial))
        return SB_SKIPPED;
    if (!(peer.library = sb_peer_load(trial)))
        return SB_SKIPPED;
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

static int64_t solve_in_library(void *self, const sb_problem *problem) {
    const loaded_peer *peer = self;
    sb_peer_job job = {problem->size, problem->work_steps, problem->data};
    return peer->library->invoke(peer->kernel, &job);
}

static sb_outcome open_process(void **self, sb_trial *trial, const sb_problem *problem) {
    if (asks_for_pool_policy(trial))
        return SB_SKIPPED;
    char size[40], steps[40], expected[40];
    snprintf(size, sizeof size, "size=%" PRId64, problem->size);
    snprintf(steps, sizeof steps, "work_steps=%" PRIu64, problem->work_steps);
    snprintf(expected, sizeof expected, "expected=%" PRId64, problem->expected);
    sb_peer_process *peer = NULL;
    sb_outcome outcome = sb_peer_start(&peer, trial, sb_peer_of(trial)->program,
                                       (const char *const[]){size, steps, expected, NULL});
    *self = peer;
    return outcome;
}

static sb_outcome run_in_process(void *self, sb_trial *trial, uint64_t iterations,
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

const sb_runtime *sb_peer_runtime(const sb_peer *peer) {
    static const sb_runtime library = {.open = open_library, .solve = solve_in_library};
    static const sb_runtime process = {
        .open = open_process, .run = run_in_process, .close = close_process};
    return peer->program ? &process : &library;
}
