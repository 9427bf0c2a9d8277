#include "tests/support/hand_off.h"

#include "pool/vthread/internal.h"

void allow_hand_offs(void) {
    atomic_store_explicit(&sb_carrier_self()->may_hand_off, true, memory_order_relaxed);
}
