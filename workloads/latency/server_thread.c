/* The floor of the workload `serve`: no scheduler but the kernel's. Each hog is a plain OS thread,
 * and a request wakes one of `parallelism` others, which sleep on a semaphore. */
#include "workloads/latency/server.h"
#include "workloads/measure/work.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    sb_server *server;
    sem_t issued;
    atomic_size_t taken, finished;
    size_t thread_count;
    pthread_t threads[];
} thread_server;

static void *serve(void *argument) {
    thread_server *self = argument;
    sb_server *server = self->server;
    uint64_t steps = sb_work_steps(server->trial, sb_trial_integer(server->trial, "service"));
    server->trial->place_thread(server->trial, SB_WHOLE_PLACEMENT);
    for (size_t index; TEMP_FAILURE_RETRY(sem_wait(&self->issued)) == 0 &&
                       (index = self->taken++) < server->loop->count;) {
        if (!server->is_over)
            sb_work_keep(sb_work(index, steps));
        sb_open_loop_finish(server->loop, index);
        self->finished++;
    }
    return NULL;
}

static void *hog(void *argument) {
    sb_server *server = ((thread_server *)argument)->server;
    bool yields = sb_trial_is(server->trial, "hog_rest", "yield");
    server->trial->place_thread(server->trial, SB_WHOLE_PLACEMENT);
    while (!server->is_over) {
        sb_server_compute(server);
        if (yields)
            sched_yield();
        else
            sb_sleep_thread_until(sb_after(SB_HOG_SLEEP_NS));
    }
    return NULL;
}

static sb_outcome start_threads(thread_server *self, int64_t count, void *(*run)(void *)) {
    for (; count > 0; count--, self->thread_count++) {
        int error = pthread_create(&self->threads[self->thread_count], NULL, run, self);
        if (error)
            return sb_trial_note(self->server->trial, SB_FAILED, "cannot start a thread: %s",
                                 strerror(error));
    }
    return SB_OK;
}

static sb_outcome open_server(sb_server *server) {
    sb_trial *trial = server->trial;
    if (!sb_trial_is(trial, "request", "compute") || sb_trial_is(trial, "bulkhead", "on"))
        return sb_trial_note(trial, SB_SKIPPED, "impl=thread needs request=compute bulkhead=off");
    size_t count = server->parallelism + (size_t)sb_trial_integer(trial, "hogs");
    thread_server *self = server->state =
        sb_trial_allocate(trial, sizeof *self + count * sizeof(pthread_t));
    self->server = server;
    sem_init(&self->issued, 0, 0);
    return start_threads(self, server->parallelism, serve);
}

static void issue(void *context, size_t index) {
    (void)index;
    sem_post(&((thread_server *)context)->issued);
}

static sb_outcome start(sb_server *server) {
    sb_outcome outcome = start_threads(server->state, sb_trial_integer(server->trial, "hogs"), hog);
    server->hogs_started = sb_now();
    if (outcome == SB_OK)
        sb_open_loop_run(server->loop,
                         &(sb_open_loop_plan){.issue = issue, .context = server->state});
    return outcome;
}

static sb_outcome drain(sb_server *server) {
    thread_server *self = server->state;
    sb_server_report_hogs(server);
    while (self->finished < server->loop->count && sb_now() < server->loop->cutoff)
        sb_sleep_thread_until(sb_after(SB_HOG_SLEEP_NS));
    server->is_over = true;
    return SB_OK;
}

/* A handler ends when it takes an index past the last. */
static sb_outcome end_threads(sb_server *server) {
    thread_server *self = server->state;
    server->is_over = true;
    for (size_t i = 0; i < server->loop->count + server->parallelism; i++)
        sem_post(&self->issued);
    while (self->thread_count > 0)
        pthread_join(self->threads[--self->thread_count], NULL);
    return SB_OK;
}

static void close_server(sb_server *server) {
    if (server->state)
        end_threads(server);
}

const sb_server_kind sb_server_of_threads = {open_server, start, drain, end_threads, close_server};
