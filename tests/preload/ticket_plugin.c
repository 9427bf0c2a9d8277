/* A plug-in with a ticket lock. It yields, so that it also gets on where CPUs are few. */
#include <sched.h>
#include <stdatomic.h>
#include <stealbench/plugin.h>

typedef struct {
    atomic_uint next, serving;
} ticket_lock;

static void acquire(void *lock) {
    ticket_lock *self = lock;
    for (unsigned ticket = self->next++; self->serving != ticket;)
        sched_yield();
}

static bool try_acquire(void *lock) {
    ticket_lock *self = lock;
    unsigned ticket = self->serving;
    return atomic_compare_exchange_strong(&self->next, &ticket, ticket + 1);
}

static void release(void *lock) {
    ((ticket_lock *)lock)->serving++;
}

static const sb_plugin_lock ticket = {.name = "ticket",
                                      .size = sizeof(ticket_lock),
                                      .acquire = acquire,
                                      .try_acquire = try_acquire,
                                      .release = release};

const sb_plugin stealbench_plugin = {.version = SB_PLUGIN_VERSION, .lock = &ticket};
