/*
 * A virtual thread's declared blocking calls.
 *
 * Compensating for one wakes another carrier, which costs far more than a call that does not block
 * after all, such as a read from the page cache. So a guarded carrier whose calls have all been
 * brief of late does not compensate. If the next is long, the watchdog finds the carrier stuck.
 */
#include "pool/vthread/internal.h"

/* A program that has slowed the watchdog down cannot rely on it here. */
static bool expects_brief_call(const sb_carrier *carrier) {
    return carrier->blocking.brief_in_a_row >= SB_BRIEF_CALLS &&
           sb_scheduler_is_guarded(carrier->scheduler) &&
           carrier->scheduler->options.stuck_after_ns <= SB_DEFAULT_STUCK_AFTER_NS;
}

static void learn_from_call(sb_blocking_history *history) {
    bool was_brief = sb_now() - history->began <= SB_ADAPTIVE_SPIN_NS;
    history->brief_in_a_row = was_brief ? history->brief_in_a_row + 1 : 0;
}

int sb_vthread_begin_blocking(void) {
    sb_carrier *carrier = sb_carrier_self();
    if (!carrier)
        return 0;
    if (carrier->worker->blocking_depth > 0)
        return sb_worker_begin_blocking(carrier->worker);
    SB_RACE_POINT("blocking.declared");
    /* A carrier that is stuck has been compensated for already. */
    bool compensates = !expects_brief_call(carrier) && sb_watchdog_begin_blocking(carrier);
    carrier->blocking.is_uncompensated = !compensates;
    sb_queue_cancel_hand_off(carrier);
    int error = 0;
    if (!compensates) {
        carrier->worker->blocking_depth = 1;
    } else {
        sb_polling_end(carrier);
        if ((error = sb_worker_begin_blocking(carrier->worker)) != 0)
            sb_watchdog_set(carrier, SB_WATCHED);
    }
    carrier->blocking.began = sb_now();
    return error;
}

void sb_vthread_end_blocking(void) {
    sb_carrier *carrier = sb_carrier_self();
    if (!carrier || carrier->worker->blocking_depth == 0)
        return;
    if (carrier->worker->blocking_depth == 1)
        learn_from_call(&carrier->blocking);
    if (carrier->blocking.is_uncompensated) {
        carrier->worker->blocking_depth--;
        return;
    }
    int saved = *carrier->errno_location; /* of the blocking call */
    sb_worker_end_wait(carrier->worker);
    if (carrier->worker->blocking_depth == 0)
        sb_watchdog_set(carrier, SB_WATCHED);
    *carrier->errno_location = saved;
}
