/*
 * The helper threads are the workers of a pool that the process shares. A caller first waits for a
 * permit, of which there is one for each helper. So the backlog lies on the callers' own stacks,
 * and one that gives up there leaves nothing behind.
 *
 * One exchange of a call's state decides whether its caller or its helper is the last to use it,
 * and that one frees it.
 */
#include "locks/parker.h"
#include "pool/internal.h"

#include <stealbench/offload.h>
#include <stealbench/semaphore.h>

#include <errno.h>
#include <stdlib.h>

enum { PENDING, FINISHED, ABANDONED };

typedef struct {
    sb_job job;
    sb_offload_fn *run, *abandon;
    void *argument;
    sb_parker *caller;
    atomic_uint state;
} call;

static sb_semaphore free_helpers;

static void make_all_helpers_free(void) {
    sb_semaphore_init(&free_helpers, SB_OFFLOAD_THREADS, SB_SYNC_FAIR, SB_WAIT_PARK);
}

/* The child of a fork gets helpers of its own. */
static void set_up(void) {
    make_all_helpers_free();
    pthread_atfork(NULL, NULL, make_all_helpers_free);
}

static void free_abandoned(call *self) {
    if (self->abandon)
        self->abandon(self->argument);
    free(self);
}

/* Returns the earlier state. It orders the two sides' use of the call and of its argument. */
static unsigned settle(call *self, unsigned state) {
    sb_note_release(self);
    unsigned before = atomic_exchange_explicit(&self->state, state, memory_order_acq_rel);
    if (before != PENDING)
        sb_note_acquire(self);
    return before;
}

static void run_call(sb_worker *worker, sb_job *job) {
    (void)worker;
    call *self = (call *)job;
    sb_parker *caller = self->caller;
    if (atomic_load_explicit(&self->state, memory_order_relaxed) == PENDING)
        self->run(self->argument);
    SB_RACE_POINT("offload.ran");
    if (settle(self, FINISHED) == ABANDONED)
        free_abandoned(self);
    else
        sb_unpark(caller);
    sb_semaphore_release(&free_helpers, 1);
    SB_RACE_POINT("offload.settled");
}

static int await_call(call *self, int64_t deadline) {
    int error = 0;
    while (!error && atomic_load_explicit(&self->state, memory_order_relaxed) == PENDING)
        error = sb_park_for(&(sb_wait_reason){.what = "an offloaded call"}, true, deadline);
    SB_RACE_POINT("offload.leaving");
    if (settle(self, ABANDONED) == PENDING)
        return error;
    free(self);
    return 0;
}

/* The permit passes to the call, unless this fails. */
static int start_call(call request, call **started) {
    sb_pool *helpers;
    call *self = *started = malloc(sizeof *self);
    int error = self ? sb_pool_shared(SB_SHARED_OFFLOAD, &helpers) : -ENOMEM;
    if (!error) {
        *self = request;
        sb_job_init(&self->job, run_call, NULL);
        error = sb_pool_offer(helpers, &self->job.task);
    }
    if (error) {
        free(self);
        sb_semaphore_release(&free_helpers, 1);
    }
    return error;
}

static bool is_helper(void) {
    const sb_worker *worker = sb_worker_self();
    sb_pool *helpers;
    return worker && sb_pool_shared(SB_SHARED_OFFLOAD, &helpers) == 0 && worker->pool == helpers;
}

int sb_offload(sb_offload_fn *run, sb_offload_fn *abandon, void *argument, int64_t deadline) {
    if (deadline == SB_FOREVER && is_helper()) { /* or all of them might wait for a free one */
        run(argument);
        return 0;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, set_up);
    call request = {
        .run = run, .abandon = abandon, .argument = argument, .caller = sb_parker_self()};
    call *started;
    int error = sb_semaphore_acquire_until(&free_helpers, 1, deadline);
    if (!error && (error = start_call(request, &started)) == 0)
        return await_call(started, deadline);
    if (abandon)
        abandon(argument);
    return error;
}
