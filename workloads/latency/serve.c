/*
 * The latency of short requests, a virtual thread each, beside hogs: threads that compute for a
 * long time, rest for a moment, and start again.
 */
#include "workloads/latency/server.h"
#include "workloads/latency/spares.h"
#include "workloads/measure/timeline.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"
#include "workloads/peers/registry.h"
#include "workloads/vthread/placed_scheduler.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>

enum { SOCKET_WARM_UP_NS = 10000000, ROUGH_START_NS = 5000000 };

static const sb_param param_impl = {.name = "impl",
                                    .help = "our virtual threads, a peer's, or plain OS threads",
                                    .fallback = "vthread",
                                    SB_CHOICES("vthread", "thread", SB_THREAD_PEERS)};
static const sb_param param_rate = {.name = "rate",
                                    .help = "requests a second, at random times",
                                    .kind = SB_PARAM_INTEGER,
                                    .fallback = "5000",
                                    .min = 1,
                                    .max = 1e6};
static const sb_param param_service = {.name = "service",
                                       .help = "the work of one request",
                                       .kind = SB_PARAM_DURATION,
                                       .fallback = "20us",
                                       .max = 1e9};
static const sb_param param_request = {
    .name = "request",
    .help = "a request only works, sleeps first, or comes and is answered over loopback TCP",
    .fallback = "compute",
    SB_CHOICES("compute", "sleep", "socket")};
static const sb_param param_sleep = {.name = "sleep",
                                     .help = "how long, with request=sleep",
                                     .kind = SB_PARAM_DURATION,
                                     .fallback = "1ms",
                                     .max = 500e6};
static const sb_param param_hogs = {.name = "hogs",
                                    .help = "threads that keep a carrier for long",
                                    .kind = SB_PARAM_INTEGER,
                                    .fallback = "2",
                                    .max = SB_MAX_THREADS};
static const sb_param param_hog = {.name = "hog",
                                   .help = "how long each does so between two rests",
                                   .kind = SB_PARAM_DURATION,
                                   .fallback = "200ms",
                                   .min = 1e3,
                                   .max = 10e9};
static const sb_param param_hog_kind = {.name = "hog_kind",
                                        .help = "a hog computes, or is in a declared blocking call",
                                        .fallback = "compute",
                                        SB_CHOICES("compute", "block")};
static const sb_param param_hog_rest = {.name = "hog_rest",
                                        .help = "a rest is a sleep of 1 ms, or a yield",
                                        .fallback = "sleep",
                                        SB_CHOICES("sleep", "yield")};
static const sb_param param_bulkhead = {.name = "bulkhead",
                                        .help = "hogs hand their work to a pool of OS threads",
                                        .fallback = "off",
                                        SB_CHOICES("off", "on")};
static const sb_param param_duration = {.name = "duration",
                                        .help = "for how long requests arrive",
                                        .kind = SB_PARAM_DURATION,
                                        .fallback = "1s",
                                        .min = 1e6,
                                        .max = 3600e9};
static const sb_param param_parallelism = {.name = "parallelism",
                                           .help = "carriers on the `threads` CPUs; 0 for as many",
                                           .kind = SB_PARAM_INTEGER,
                                           .fallback = "0",
                                           .max = SB_MAX_THREADS};
static const sb_param param_nudge = {
    .name = "nudge",
    .help = "policy=guarded interrupts hogs with a signal, so that the kernel reconsiders who runs",
    .fallback = "off",
    SB_CHOICES("off", "on")};
static const sb_param param_stuck_after = {
    .name = "stuck_after",
    .help = "when policy=guarded replaces a carrier that one thread keeps; 0 for the default",
    .kind = SB_PARAM_DURATION,
    .fallback = "0",
    .max = 10e9};

typedef struct {
    sb_server server;
    const sb_server_kind *kind;
    sb_loopback client;
    int client_error;
} serve;

static unsigned parallelism_of(const sb_trial *trial) {
    int64_t asked = sb_trial_integer(trial, "parallelism");
    return (unsigned)(asked ? asked : sb_trial_integer(trial, "threads"));
}

static const char *check(const sb_trial *trial) {
    int64_t stuck_after = sb_trial_integer(trial, "stuck_after");
    if (stuck_after != 0 && stuck_after < SB_MIN_STUCK_AFTER_NS)
        return "stuck_after must be at least 50us, or 0 for the default";
    const char *objection = sb_spare_params_check(trial, parallelism_of(trial));
    return objection ? objection : sb_open_loop_check(trial);
}

static int64_t socket_warm_up_ns(const sb_peer *peer) {
    return peer ? peer->program->warm_up_ns : SOCKET_WARM_UP_NS;
}

static int64_t overhead_ns(const sb_trial *trial) {
    bool has_client = sb_trial_is(trial, "request", "socket");
    return ROUGH_START_NS + sb_peer_overhead_ns(trial) +
           (has_client ? socket_warm_up_ns(sb_peer_of(trial)) : 0);
}

/* A key that makes a peer skip the trial has an effect, and so is not ignored. */
static bool ignores(const sb_trial *trial, const char *key) {
    bool is_ours = sb_trial_is(trial, "impl", "vthread"),
         has_hogs = sb_trial_integer(trial, "hogs") > 0;
    if (SB_KEY_IS(key, "sleep"))
        return !sb_trial_is(trial, "request", "sleep");
    if (SB_KEY_IS(key, "hog", "hog_rest"))
        return !has_hogs;
    if (SB_KEY_IS(key, "hog_kind", "bulkhead"))
        return is_ours && !has_hogs;
    if (SB_KEY_IS(key, "stuck_after") || SB_KEY_IS(key, "nudge"))
        return is_ours && sb_trial_is(trial, "policy", "jdk");
    return SB_KEY_IS(key, "policy") && !is_ours;
}

/* What the keys ask that only our virtual threads can do, or NULL. */
static const char *needs_vthreads(const sb_trial *trial) {
    if (sb_trial_is(trial, "hog_kind", "block"))
        return "hog_kind=block needs impl=vthread";
    if (sb_trial_is(trial, "trace", "on"))
        return "trace=on needs impl=vthread";
    if (sb_trial_integer(trial, "max_pool_size") || sb_trial_integer(trial, "min_runnable") ||
        sb_trial_integer(trial, "stuck_after") || sb_trial_is(trial, "nudge", "on"))
        return "max_pool_size, min_runnable, stuck_after and nudge need impl=vthread";
    return NULL;
}

void sb_server_compute(sb_server *server) {
    for (uint64_t left = server->hog_steps, steps; left > 0 && !server->is_over; left -= steps) {
        steps = left < server->slice_steps ? left : server->slice_steps;
        sb_work_keep(sb_work(left, steps));
        server->hog_steps_done += steps;
    }
}

void sb_server_report_hogs(const sb_server *server) {
    sb_trial *trial = server->trial;
    double work_ns = (double)server->hog_steps_done / trial->work_steps_per_ns;
    if (sb_trial_integer(trial, "hogs") > 0 && sb_trial_is(trial, "hog_kind", "compute"))
        sb_trial_report(trial, "hog_cores", work_ns / (double)(sb_now() - server->hogs_started));
}

static sb_outcome client_outcome(sb_trial *trial, int error) {
    if (error == -EBADMSG)
        return sb_trial_note(trial, SB_WRONG, "the replies differ from the requests");
    return error
               ? sb_trial_note(trial, SB_FAILED, "the loopback client failed: %s", strerror(-error))
               : SB_OK;
}

static int connect_and_warm_up(serve *state) {
    int error = sb_loopback_accept_all(&state->client);
    int64_t end = sb_after(socket_warm_up_ns(state->server.peer));
    while (!error && sb_now() < end) {
        error = sb_loopback_send(&state->client, state->server.loop->count);
        if (!error)
            error = sb_loopback_collect(&state->client);
    }
    return error;
}

static void teardown(sb_trial *trial) {
    serve *state = trial->state;
    sb_loopback_close(&state->client);
    state->kind->close(&state->server);
}

static sb_outcome setup(sb_trial *trial) {
    const sb_server_kind *kind = sb_peer_of(trial)                      ? &sb_server_of_peer
                                 : sb_trial_is(trial, "impl", "thread") ? &sb_server_of_threads
                                                                        : &sb_server_of_vthreads;
    if (kind != &sb_server_of_vthreads && needs_vthreads(trial))
        return sb_trial_note(trial, SB_SKIPPED, "%s", needs_vthreads(trial));
    /* Every thread of every impl inherits this. */
    prctl(PR_SET_TIMERSLACK, 1);
    sb_open_loop *loop = sb_open_loop_create(trial);
    serve *state = trial->state = sb_trial_allocate(trial, sizeof *state);
    bool has_client = sb_trial_is(trial, "request", "socket");
    /* A peer's own generator has the CPUs of its process, so ours gets no more. */
    if (!has_client)
        trial->place_thread(trial, SB_WHOLE_PLACEMENT);
    *state = (serve){.server = {.trial = trial,
                                .loop = loop,
                                .parallelism = parallelism_of(trial),
                                .peer = sb_peer_of(trial),
                                .client = has_client ? &state->client : NULL,
                                .hog_steps = sb_work_steps(trial, sb_trial_integer(trial, "hog")),
                                .slice_steps = sb_work_steps(trial, SB_HOG_SLICE_NS)},
                     .kind = kind,
                     .client.listener = -1};
    sb_outcome outcome = client_outcome(trial, has_client ? sb_loopback_listen(&state->client) : 0);
    if (outcome == SB_OK)
        outcome = state->kind->open(&state->server);
    if (outcome == SB_OK && has_client)
        outcome = client_outcome(trial, connect_and_warm_up(state));
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static void send_request(void *context, size_t index) {
    serve *state = context;
    if (!state->client_error)
        state->client_error = sb_loopback_send(&state->client, index);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    serve *state = trial->state;
    sb_outcome outcome = state->kind->start(&state->server);
    if (outcome == SB_OK && state->server.client)
        sb_open_loop_run(state->server.loop,
                         &(sb_open_loop_plan){.issue = send_request, .context = state});
    if (outcome == SB_OK)
        outcome = client_outcome(trial, state->client_error);
    return outcome == SB_OK ? state->kind->drain(&state->server) : outcome;
}

static sb_outcome verify(sb_trial *trial) {
    serve *state = trial->state;
    sb_open_loop *loop = state->server.loop;
    sb_outcome outcome = client_outcome(trial, sb_loopback_collect(&state->client));
    sb_loopback_close(&state->client);
    if (state->server.peer)
        sb_trial_note(trial, SB_OK, "impl=%s ignores policy", sb_trial_choice(trial, "impl"));
    if (outcome == SB_OK)
        outcome = state->kind->report(&state->server);
    for (size_t i = 0; outcome == SB_OK && i < loop->count; i++)
        if (loop->arrivals[i].finished < loop->start + loop->arrivals[i].due)
            return sb_trial_note(trial, SB_WRONG, "request %zu was lost, or ran too early", i);
    return outcome == SB_OK ? sb_open_loop_report(loop, trial) : outcome;
}

const sb_workload sb_workload_serve = {
    .name = "serve",
    .summary = "the latency of requests, a virtual thread each, beside long computations",
    .op = "request served",
    .params = (const sb_param *const[]){&param_impl, &param_rate, &param_service, &param_request,
                                        &param_sleep, &param_hogs, &param_hog, &param_hog_kind,
                                        &param_hog_rest, &param_bulkhead, &param_duration,
                                        SB_SCHEDULER_PARAMS, &param_parallelism, SB_SPARE_PARAMS,
                                        &param_stuck_after, &param_nudge, &sb_param_trace, NULL},
    .metrics = (const char *const[]){SB_SCHEDULER_METRICS, SB_OPEN_LOOP_METRICS, "hog_cores",
                                     SB_TAIL_METRICS, NULL},
    .once = true,
    .check = check,
    .overhead_ns = overhead_ns,
    .ignores = ignores,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
