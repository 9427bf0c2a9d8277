/* Which carrier the calling OS thread is, and how its events reach the program. */
#include "pool/vthread/internal.h"

static _Thread_local sb_carrier *this_carrier __attribute__((tls_model("initial-exec")));

/* Out of line and opaque to the optimiser, or it would reuse the last carrier's answer. */
__attribute__((noinline)) sb_carrier *sb_carrier_self(void) {
    __asm__ volatile("" ::: "memory");
    return this_carrier;
}

void sb_carrier_install(sb_carrier *carrier) {
    this_carrier = carrier;
}

/* If a virtual thread forked, it goes on in the child as an OS thread. */
static void leave_carrier_in_child(void) {
    this_carrier = NULL;
}

__attribute__((constructor)) static void prepare_for_forks(void) {
    pthread_atfork(NULL, NULL, leave_carrier_in_child);
}
void sb_scheduler_emit(const sb_carrier *carrier, sb_event_kind kind, uint64_t thread,
                       int64_t duration) {
    const sb_scheduler *scheduler = carrier->scheduler;
    if (scheduler->options.on_event)
        scheduler->options.on_event(
            scheduler->options.hook_context,
            &(sb_scheduler_event){.kind = kind,
                                  .carrier = (unsigned)(carrier - scheduler->carriers),
                                  .thread = thread,
                                  .time = sb_now(),
                                  .duration_ns = duration});
}

sb_vthread *sb_vthread_self(void) {
    sb_carrier *carrier = sb_carrier_self();
    return carrier ? carrier->mounted : NULL;
}
