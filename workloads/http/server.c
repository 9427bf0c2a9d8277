/* A keep-alive HTTP server under a closed loop of requests over loopback. site.h has the protocol.
 */
#include "workloads/http/client.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"
#include "workloads/peers/process.h"
#include "workloads/peers/registry.h"
#include "workloads/vthread/placed_scheduler.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    SPARE_DESCRIPTORS = 512,
    WARM_UP_NS = 20000000,
    ROUGH_NS_PER_CONNECTION = 100000,
    SHORTEST_SLICE_NS = 10000000,
    MOST_SLICED_CONNECTIONS = 100 /* with more, a slice would hold few rounds of requests */
};

/* A process is one trial. */
static struct {
    sb_http_site site;
    char file[PATH_MAX];
    sb_placed_scheduler placed;
    sb_peer_process *peer;
    bool in_slice;
    int64_t loaded_ns;
} state;

static sb_outcome judge(sb_trial *trial, int error) {
    if (error == -EBADMSG)
        return sb_trial_note(trial, SB_WRONG, "a reply is not what the server should send");
    return error ? sb_trial_note(trial, SB_FAILED, "a connection failed: %s", strerror(-error))
                 : SB_OK;
}

/* The file that is served is this program itself: it is there, and it is in the page cache. */
static sb_outcome start_client(sb_trial *trial) {
    sb_http_site *site = &state.site;
    site->light = (unsigned)sb_trial_integer(trial, "connections");
    site->heavy = (unsigned)sb_trial_integer(trial, "hogs");
    site->heavy_steps = sb_work_steps(trial, sb_trial_integer(trial, "hog"));
    if (sb_trial_is(trial, "body", "file") &&
        !(site->file = realpath("/proc/self/exe", state.file)))
        return sb_trial_note(trial, SB_SKIPPED, "cannot find the program's own file: %m");
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    if (limit.rlim_max < site->light + site->heavy + SPARE_DESCRIPTORS ||
        setrlimit(RLIMIT_NOFILE, &limit) != 0)
        return sb_trial_note(trial, SB_SKIPPED, "`ulimit -Hn` allows too few descriptors");
    int error = sb_http_prepare_reply(site);
    return judge(trial, error ? error : sb_http_client_start(site, trial));
}

static sb_outcome start_peer(sb_trial *trial) {
    if (!sb_peer_of(trial)->has_jdk_policy && sb_trial_is(trial, "policy", "jdk"))
        return sb_trial_note(trial, SB_SKIPPED, "impl=%s has no setting for policy=jdk",
                             sb_trial_choice(trial, "impl"));
    char port[16], steps[40], file[PATH_MAX + 8];
    snprintf(port, sizeof port, "port=%u", ntohs(state.site.address.sin_port));
    snprintf(steps, sizeof steps, "heavy_steps=%" PRIu64, state.site.heavy_steps);
    snprintf(file, sizeof file, "file=%s", state.file);
    return sb_peer_start(&state.peer, trial, sb_peer_of(trial)->program,
                         (const char *const[]){port, steps, file, NULL});
}

static sb_outcome start_server(sb_trial *trial) {
    if (sb_peer_of(trial))
        return start_peer(trial);
    if (sb_trial_is(trial, "impl", "epoll"))
        return judge(trial, sb_http_serve_in_event_loops(&state.site, trial));
    sb_outcome outcome =
        sb_placed_scheduler_open(&state.placed, trial, sb_placed_scheduler_options(trial));
    return outcome == SB_OK
               ? judge(trial, sb_http_serve_in_vthreads(&state.site, state.placed.scheduler))
               : outcome;
}

/* Long enough for a few requests on every connection, the heavy ones too. */
static int64_t warm_up_ns(const sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    return (peer ? peer->program->warm_up_ns : WARM_UP_NS) +
           sb_trial_integer(trial, "connections") * ROUGH_NS_PER_CONNECTION / 2 +
           3 * sb_trial_integer(trial, "hogs") * sb_trial_integer(trial, "hog") /
               sb_trial_integer(trial, "threads");
}

static int64_t overhead_ns(const sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    return warm_up_ns(trial) + (peer ? peer->program->start_ns : 0) +
           sb_trial_integer(trial, "connections") * ROUGH_NS_PER_CONNECTION;
}

static sb_slicing slicing(const sb_trial *trial) {
    return (sb_slicing){.allowed =
                            sb_trial_integer(trial, "hogs") == 0 &&
                            sb_trial_integer(trial, "connections") <= MOST_SLICED_CONNECTIONS,
                        .shortest_ns = SHORTEST_SLICE_NS};
}

/* No request may be under way while the trial is stopped between two slices. */
static sb_outcome settle(sb_trial *trial) {
    return slicing(trial).allowed ? judge(trial, sb_http_client_drain()) : SB_OK;
}

/* The servers' threads end with the process, since hogs could take seconds to finish. */
static void teardown(sb_trial *trial) {
    (void)trial;
    if (state.peer)
        sb_peer_stop(state.peer);
    sb_http_client_stop();
}

static sb_outcome setup(sb_trial *trial) {
    sb_outcome outcome = start_server(trial);
    if (outcome == SB_OK)
        outcome = judge(trial, sb_http_client_load(warm_up_ns(trial), false));
    if (outcome == SB_OK)
        outcome = settle(trial);
    if (outcome != SB_OK)
        teardown(trial);
    return outcome;
}

static void begin(sb_trial *trial) {
    (void)trial;
    state.in_slice = true;
    if (state.placed.scheduler)
        sb_placed_scheduler_begin(&state.placed);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    int64_t start = sb_now();
    int error = sb_http_client_load(trial->slice_ns, state.in_slice);
    state.loaded_ns += state.in_slice ? sb_now() - start : 0;
    return judge(trial, error);
}

static sb_outcome end(sb_trial *trial) {
    state.in_slice = false;
    if (state.placed.scheduler)
        sb_placed_scheduler_end(&state.placed);
    return slicing(trial).allowed ? settle(trial) : judge(trial, sb_http_client_cut_off());
}

static sb_outcome verify(sb_trial *trial) {
    const sb_http_results *results = sb_http_client_results();
    trial->ops = results->light.samples - results->cut_off.samples;
    trial->result = (int64_t)(trial->ops + results->heavy_replies);
    if (state.placed.scheduler)
        sb_placed_scheduler_report(&state.placed, trial);
    if (state.site.heavy)
        sb_trial_report(trial, "hog_cores",
                        (double)results->heavy_replies * (double)sb_trial_integer(trial, "hog") /
                            (double)state.loaded_ns);
    return sb_histogram_report_cut_off(&results->light, &results->cut_off, SB_CUT_OFF_ROUTINELY,
                                       trial);
}

static bool ignores(const sb_trial *trial, const char *key) {
    if (SB_KEY_IS(key, "policy"))
        return sb_trial_is(trial, "impl", "epoll") || sb_trial_is(trial, "impl", "java");
    return SB_KEY_IS(key, "hog") && sb_trial_integer(trial, "hogs") == 0;
}

static const sb_param param_impl = {
    .name = "impl",
    .help = "a thread for each connection, ours or a peer's; or plain event loops",
    .fallback = "vthread",
    SB_CHOICES("vthread", "epoll", SB_THREAD_PEERS)};
static const sb_param param_connections = {.name = "connections",
                                           .help = "that send light requests",
                                           .kind = SB_PARAM_INTEGER,
                                           .fallback = "50",
                                           .min = 1,
                                           .max = 20000};
static const sb_param param_body = {.name = "body",
                                    .help = "13 bytes from memory, or 4 KiB from a cached file",
                                    .fallback = "text",
                                    SB_CHOICES("text", "file")};
static const sb_param param_hogs = {.name = "hogs",
                                    .help = "further connections, whose requests compute",
                                    .kind = SB_PARAM_INTEGER,
                                    .fallback = "0",
                                    .max = 4000};
static const sb_param param_hog = {.name = "hog",
                                   .help = "how long each of those requests computes",
                                   .kind = SB_PARAM_DURATION,
                                   .fallback = "10ms",
                                   .max = 1e9};

const sb_workload sb_workload_server = {
    .name = "server",
    .summary = "a keep-alive HTTP server over loopback, with light requests and heavy ones",
    .op = "light request",
    .params = (const sb_param *const[]){&param_impl, &param_connections, &param_body, &param_hogs,
                                        &param_hog, SB_SCHEDULER_PARAMS, &sb_param_duration, NULL},
    .metrics = (const char *const[]){SB_HISTOGRAM_METRICS, "hog_cores", SB_SCHEDULER_METRICS, NULL},
    .once = true,
    .overhead_ns = overhead_ns,
    .slicing = slicing,
    .ignores = ignores,
    .fork_bystanders = start_client,
    .setup = setup,
    .begin = begin,
    .run = run,
    .end = end,
    .verify = verify,
    .teardown = teardown};
