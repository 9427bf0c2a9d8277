/* The server of the workload `serve`, on our virtual threads. */
#include "workloads/latency/server.h"
#include "workloads/latency/spares.h"
#include "workloads/measure/timeline.h"
#include "workloads/measure/work.h"
#include "workloads/vthread/placed_scheduler.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stealbench/io.h>
#include <stealbench/latch.h>
#include <stealbench/vthread.h>
#include <string.h>
#include <unistd.h>

enum { WARM_UP_THREADS = 64, WARM_UP_SLEEP_NS = 1000000 };

typedef struct vthread_server vthread_server;

/* A request, or the reader of a connection. */
typedef struct {
    vthread_server *owner;
    sb_io client; /* closed where there is none */
} handler;

struct vthread_server {
    sb_server *server;
    sb_placed_scheduler placed;
    sb_pool *bulkhead;
    sb_timeline *timeline;
    sb_open_loop *loop;
    uint64_t service_steps;
    int64_t sleep_ns, hog_ns;
    bool has_client, hogs_block, hogs_yield, is_traced;
    atomic_int error; /* the latest of any thread */
    _Alignas(SB_CACHE_LINE) sb_latch open_requests;
    _Alignas(SB_CACHE_LINE) handler readers[SB_LOOPBACK_CONNECTIONS];
    handler *requests; /* and one more, for those that only warm up */
};

typedef struct {
    sb_task task;
    vthread_server *owner;
} hog_task;

static void keep_error(vthread_server *self, int error) {
    if (error)
        self->error = error;
}

static sb_outcome outcome_so_far(const sb_server *server) {
    int error = ((vthread_server *)server->state)->error;
    return error
               ? sb_trial_note(server->trial, SB_FAILED, "the server failed: %s", strerror(-error))
               : SB_OK;
}

static void spawn(vthread_server *self, sb_vthread_fn *run, void *argument) {
    keep_error(self, sb_vthread_spawn(self->placed.scheduler, NULL, run, argument));
}

static void *serve(void *argument) {
    const handler *request = argument;
    vthread_server *self = request->owner;
    uint64_t index = (uint64_t)(request - self->requests);
    bool is_traced = self->is_traced && index < self->loop->count;
    if (is_traced)
        sb_open_loop_trace_start(self->loop, index);
    if (self->sleep_ns) {
        int64_t deadline = sb_after(self->sleep_ns);
        sb_sleep_until(deadline);
        if (is_traced)
            sb_open_loop_trace_resume(self->loop, index, deadline);
    }
    if (!self->server->is_over)
        sb_work_keep(sb_work(index, self->service_steps));
    if (self->has_client)
        keep_error(self, sb_io_write(request->client, &index, sizeof index, NULL, SB_FOREVER));
    if (index < self->loop->count) {
        sb_open_loop_finish(self->loop, index);
        keep_error(self, sb_latch_count_down(&self->open_requests));
    }
    return NULL;
}

static void *read_requests(void *argument) {
    const handler *reader = argument;
    vthread_server *self = reader->owner;
    sb_timeline_take_role(self->timeline, "reader");
    uint64_t index;
    for (size_t have = 0;;) {
        ssize_t count =
            sb_io_read(reader->client, (char *)&index + have, sizeof index - have, SB_FOREVER);
        if (count <= 0) {
            keep_error(self, (int)count);
            return NULL;
        }
        have = (have + (size_t)count) % sizeof index;
        if (have == 0 && index <= self->loop->count) {
            self->requests[index].client = reader->client;
            spawn(self, serve, &self->requests[index]);
        }
    }
}

static int occupy(sb_worker *worker, sb_task *task) {
    (void)worker;
    vthread_server *self = ((hog_task *)task)->owner;
    if (!self->hogs_block) {
        sb_server_compute(self->server);
        return 0;
    }
    int error = sb_blocking_begin();
    if (!error) {
        sb_sleep_thread_until(sb_after(self->hog_ns));
        sb_blocking_end();
    }
    return error;
}

static void *hog(void *argument) {
    vthread_server *self = argument;
    sb_timeline_take_role(self->timeline, "hog");
    while (!self->server->is_over) {
        hog_task computation = {.owner = self};
        sb_task_init(&computation.task, occupy);
        keep_error(self, self->bulkhead ? sb_pool_invoke(self->bulkhead, &computation.task)
                                        : occupy(NULL, &computation.task));
        if (self->hogs_yield)
            sb_yield();
        else
            sb_sleep_until(sb_after(SB_HOG_SLEEP_NS));
    }
    return NULL;
}

static void *sleep_briefly(void *argument) {
    sb_sleep_until(sb_after(WARM_UP_SLEEP_NS));
    return argument;
}

/* Starts carriers, and leaves stacks in the scheduler's pool. */
static void warm_up(vthread_server *self) {
    sb_vthread *threads[WARM_UP_THREADS];
    size_t count = 0;
    while (count < WARM_UP_THREADS &&
           sb_vthread_spawn(self->placed.scheduler, &threads[count], sleep_briefly, NULL) == 0)
        count++;
    while (count > 0)
        sb_vthread_join(threads[--count], NULL);
}

static int dial(handler *reader, const struct sockaddr_in *address) {
    int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    if (descriptor < 0)
        return -errno;
    int error = setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0
                    ? -errno
                    : sb_io_adopt(&reader->client, descriptor);
    if (error) {
        close(descriptor);
        return error;
    }
    return sb_io_connect(reader->client, (const struct sockaddr *)address, sizeof *address,
                         SB_FOREVER);
}

static void place_in_bulkhead(void *context, unsigned index) {
    (void)index;
    sb_trial *trial = context;
    trial->place_thread(trial, SB_WHOLE_PLACEMENT);
}

static vthread_server *create(sb_server *server) {
    sb_trial *trial = server->trial;
    vthread_server *self = server->state = sb_trial_allocate(trial, sizeof *self);
    *self = (vthread_server){
        .server = server,
        .timeline = sb_timeline_create(trial, "request"),
        .loop = server->loop,
        .service_steps = sb_work_steps(trial, sb_trial_integer(trial, "service")),
        .sleep_ns = sb_trial_is(trial, "request", "sleep") ? sb_trial_integer(trial, "sleep") : 0,
        .hog_ns = sb_trial_integer(trial, "hog"),
        .has_client = server->client != NULL,
        .hogs_block = sb_trial_is(trial, "hog_kind", "block"),
        .hogs_yield = sb_trial_is(trial, "hog_rest", "yield"),
        .is_traced = server->loop->traced != NULL,
        .requests = sb_trial_allocate(trial, (server->loop->count + 1) * sizeof(handler))};
    sb_latch_init(&self->open_requests, (uint32_t)server->loop->count, SB_WAIT_PARK);
    for (size_t i = 0; i <= server->loop->count; i++)
        self->requests[i].owner = self;
    return self;
}

static sb_outcome open_server(sb_server *server) {
    sb_trial *trial = server->trial;
    vthread_server *self = create(server);
    sb_scheduler_options options = sb_placed_scheduler_options(trial);
    options.parallelism = server->parallelism;
    options.stuck_after_ns = sb_trial_integer(trial, "stuck_after");
    options.nudge_signal = sb_trial_is(trial, "nudge", "on") ? SIGRTMIN : 0;
    sb_spare_params_apply(trial, &options);
    sb_timeline_attach(self->timeline, &options);
    sb_outcome outcome = sb_placed_scheduler_open(&self->placed, trial, options);
    if (outcome != SB_OK)
        return outcome;
    sb_pool_options bulkhead = {.parallelism = (unsigned)sb_trial_integer(trial, "threads"),
                                .on_start = place_in_bulkhead,
                                .hook_context = trial};
    if (sb_trial_is(trial, "bulkhead", "on"))
        keep_error(self, sb_pool_create(&self->bulkhead, &bulkhead));
    warm_up(self);
    for (size_t i = 0; server->client && !self->error && i < SB_LOOPBACK_CONNECTIONS; i++) {
        self->readers[i].owner = self;
        keep_error(self, dial(&self->readers[i], &server->client->address));
        spawn(self, read_requests, &self->readers[i]);
    }
    return outcome_so_far(server);
}

static void issue(void *context, size_t index) {
    vthread_server *self = context;
    spawn(self, serve, &self->requests[index]);
}

static sb_outcome start(sb_server *server) {
    vthread_server *self = server->state;
    sb_placed_scheduler_begin(&self->placed);
    sb_timeline_start(self->timeline);
    for (int64_t i = sb_trial_integer(server->trial, "hogs"); i > 0; i--)
        spawn(self, hog, self);
    server->hogs_started = sb_now();
    if (!server->client)
        sb_open_loop_run(self->loop, &(sb_open_loop_plan){.issue = issue, .context = self});
    return outcome_so_far(server);
}

static sb_outcome drain(sb_server *server) {
    vthread_server *self = server->state;
    sb_server_report_hogs(server);
    sb_latch_wait_until(&self->open_requests, self->loop->cutoff);
    sb_timeline_stop(self->timeline);
    server->is_over = true;
    return outcome_so_far(server);
}

static sb_outcome report(sb_server *server) {
    vthread_server *self = server->state;
    sb_placed_scheduler_report(&self->placed, server->trial);
    sb_placed_scheduler_close(&self->placed);
    sb_timeline_load load = {"hog", server->parallelism, self->hogs_block};
    sb_outcome outcome = outcome_so_far(server);
    return outcome == SB_OK ? sb_open_loop_explain(self->loop, server->trial, self->timeline, load)
                            : outcome;
}

static void close_server(sb_server *server) {
    vthread_server *self = server->state;
    if (!self)
        return;
    server->is_over = true;
    for (size_t i = 0; i < SB_LOOPBACK_CONNECTIONS; i++)
        sb_io_close(self->readers[i].client);
    if (self->placed.scheduler)
        sb_placed_scheduler_close(&self->placed);
    if (self->bulkhead)
        sb_pool_destroy(self->bulkhead);
    sb_timeline_destroy(self->timeline);
}

const sb_server_kind sb_server_of_vthreads = {open_server, start, drain, report, close_server};
