/*
 * The trial's main thread is thread 0. The others sleep at a barrier between two calls of `run`,
 * and end with the process. The barrier orders all that the threads share here.
 */
#include "workloads/plugin_workload.h"

#include <pthread.h>
#include <string.h>

enum { OWN_PARAMS = 2 };
_Static_assert(SB_PLUGIN_MAX_KEYS + OWN_PARAMS <= SB_MAX_PARAMS, "a plug-in's keys must fit");

/* Waking the threads must be a small part of a slice. */
static const int64_t shortest_slice_ns = 6000000;

static const sb_plugin_workload *source;

static struct {
    sb_trial *trial;
    sb_plugin_trial view;
    int64_t values[SB_PLUGIN_MAX_KEYS];
    unsigned callers; /* the threads that call the plug-in's `run` */
    pthread_barrier_t barrier;
    uint64_t iterations, ops_at_begin;
    uint64_t ops[SB_MAX_THREADS]; /* of each caller's latest call */
} team;

static void place_thread(unsigned index) {
    team.trial->place_thread(team.trial, index);
}

static void take_part(unsigned index) {
    pthread_barrier_wait(&team.barrier);
    team.ops[index] = source->run(&team.view, index, team.iterations);
    pthread_barrier_wait(&team.barrier);
}

static void *serve(void *own_ops) {
    unsigned index = (unsigned)((uint64_t *)own_ops - team.ops);
    place_thread(index);
    pthread_barrier_wait(&team.barrier);
    for (;;)
        take_part(index);
    return NULL;
}

static sb_outcome start_callers(sb_trial *trial) {
    int error = pthread_barrier_init(&team.barrier, NULL, team.callers);
    for (unsigned i = 1; !error && i < team.callers; i++) {
        pthread_t thread;
        error = pthread_create(&thread, NULL, serve, &team.ops[i]);
    }
    if (error)
        return sb_trial_note(trial, SB_FAILED, "cannot start a thread: %s", strerror(error));
    place_thread(source->starts_threads ? SB_WHOLE_PLACEMENT : 0);
    pthread_barrier_wait(&team.barrier);
    return SB_OK;
}

static sb_outcome setup(sb_trial *trial) {
    team.trial = trial;
    for (size_t i = 0; trial->workload->params[OWN_PARAMS + i]; i++)
        team.values[i] = trial->values[OWN_PARAMS + i].integer;
    team.view = (sb_plugin_trial){.values = team.values,
                                  .threads = (unsigned)sb_trial_integer(trial, "threads"),
                                  .seed = trial->seed,
                                  .place_thread = place_thread};
    team.callers = source->starts_threads ? 1 : team.view.threads;
    const char *failure = source->setup ? source->setup(&team.view) : NULL;
    return failure ? sb_trial_note(trial, SB_FAILED, "%s", failure) : start_callers(trial);
}

static void begin(sb_trial *trial) {
    (void)trial;
    team.ops_at_begin = team.view.ops;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)trial;
    team.iterations = iterations;
    take_part(0);
    for (unsigned i = 0; i < team.callers; i++)
        team.view.ops += team.ops[i];
    return SB_OK;
}

static sb_outcome end(sb_trial *trial) {
    trial->ops += team.view.ops - team.ops_at_begin;
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    const char *fault = source->verify ? source->verify(&team.view) : NULL;
    trial->result = team.view.result;
    return fault ? sb_trial_note(trial, SB_WRONG, "%s", fault) : SB_OK;
}

static void teardown(sb_trial *trial) {
    (void)trial;
    if (source->teardown)
        source->teardown(&team.view);
}

static sb_slicing slicing(const sb_trial *trial) {
    (void)trial;
    return (sb_slicing){.allowed = true, .cache_bound = true, .shortest_ns = shortest_slice_ns};
}

const sb_workload *sb_plugin_workload_adapt(const sb_plugin_workload *workload) {
    static sb_param keys[SB_PLUGIN_MAX_KEYS];
    static const sb_param *params[SB_MAX_PARAMS + 1] = {&sb_param_threads, &sb_param_placement};
    static const char *const no_metrics[] = {NULL};
    static sb_workload adapted;
    source = workload;
    for (size_t i = 0; source->keys && source->keys[i].name; i++) {
        const sb_plugin_key *key = &source->keys[i];
        keys[i] = (sb_param){.name = key->name,
                             .help = key->help ? key->help : "",
                             .kind = key->choices ? SB_PARAM_CHOICE : SB_PARAM_INTEGER,
                             .fallback = key->fallback,
                             .min = (double)key->min,
                             .max = (double)key->max,
                             .choices = key->choices};
        params[OWN_PARAMS + i] = &keys[i];
    }
    adapted = (sb_workload){.name = source->name,
                            .summary = source->summary ? source->summary : "from a plug-in",
                            .op = source->op ? source->op : "operation",
                            .params = params,
                            .metrics = no_metrics,
                            .slicing = slicing,
                            .setup = setup,
                            .begin = begin,
                            .run = run,
                            .end = end,
                            .verify = verify,
                            .teardown = teardown};
    return &adapted;
}
