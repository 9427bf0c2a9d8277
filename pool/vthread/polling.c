/*
 * When a carrier polls for I/O itself, as a deputy of the poller (io/poller.c). It begins when one
 * of its threads waits for a descriptor. It then polls whenever its queue is empty, and at every
 * few dispatches. It ends when polls have long been fruitless, and before it sleeps.
 */
#include "locks/spinner.h"
#include "pool/hooks.h"
#include "pool/vthread/internal.h"

enum { FRUITLESS_POLLS = 128 };

void sb_polling_begin(sb_carrier *carrier) {
    if (!sb_scheduler_is_guarded(carrier->scheduler)) /* the JDK leaves it to the poller */
        return;
    if (!carrier->polls_left)
        sb_poll_hooks_current()->begin();
    carrier->polls_left = FRUITLESS_POLLS;
}

void sb_polling_end(sb_carrier *carrier) {
    if (carrier->polls_left)
        sb_poll_hooks_current()->end();
    carrier->polls_left = 0;
}

void sb_polling_poll(sb_carrier *carrier) {
    if (sb_poll_hooks_current()->poll() > 0)
        carrier->polls_left = FRUITLESS_POLLS;
    else if (carrier->polls_left == 1)
        sb_polling_end(carrier);
    else
        carrier->polls_left--;
}

sb_vthread *sb_polling_spin(sb_carrier *carrier) {
    sb_spinner spinner =
        sb_spinner_start(carrier->scheduler->options.wait, sb_after(SB_ADAPTIVE_SPIN_NS));
    sb_vthread *next = NULL;
    while (!next && carrier->polls_left && !sb_queue_make_room(carrier) &&
           sb_spinner_step(&spinner)) {
        sb_stat_add(&carrier->check_ins, 1);
        next = sb_queue_next(carrier, false);
    }
    return next;
}
