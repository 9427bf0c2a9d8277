/* The helper threads are the workers of a pool that the process shares. One exchange of a call's
 * state decides whether its caller or its helper is the last to use it, and that one frees it. */
#include "locks/parker.h"
#include "pool/internal.h"

#include <stealbench/offload.h>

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

int sb_offload(sb_offload_fn *run, sb_offload_fn *abandon, void *argument, int64_t deadline) {
    sb_pool *helpers;
    call *self = malloc(sizeof *self);
    int error = self ? sb_pool_shared(SB_SHARED_OFFLOAD, &helpers) : -ENOMEM;
    if (!error) {
        *self = (call){
            .run = run, .abandon = abandon, .argument = argument, .caller = sb_parker_self()};
        sb_job_init(&self->job, run_call, NULL);
        error = sb_pool_offer(helpers, &self->job.task);
    }
    if (!error)
        return await_call(self, deadline);
    free(self);
    if (abandon)
        abandon(argument);
    return error;
}
