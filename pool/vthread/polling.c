/*
 * When a carrier polls for I/O itself, in place of the poller (io/poller.c). It begins when one
 * of its threads waits for a descriptor. It then polls whenever its queue is empty, and at every
 * few dispatches. It ends when polls have long been fruitless, and before it sleeps.
 */
#include "pool/hooks.h"
#include "pool/vthread/internal.h"

void sb_polling_begin(sb_carrier *carrier) {
    if (!sb_scheduler_is_guarded(carrier->scheduler)) /* the JDK leaves it to the poller */
        return;
    if (!carrier->polls_left)
        sb_poll_hooks_current()->begin();
    carrier->polls_left = SB_FRUITLESS_POLLS;
}

void sb_polling_end(sb_carrier *carrier) {
    if (carrier->polls_left)
        sb_poll_hooks_current()->end();
    carrier->polls_left = 0;
}

void sb_polling_poll(sb_carrier *carrier) {
    if (sb_poll_hooks_current()->poll() > 0)
        carrier->polls_left = SB_FRUITLESS_POLLS;
    else if (carrier->polls_left == 1)
        sb_polling_end(carrier);
    else
        carrier->polls_left--;
}
