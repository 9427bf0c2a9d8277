#ifndef SB_TESTS_HAND_OFF_H
#define SB_TESTS_HAND_OFF_H

/* On the calling virtual thread's carrier, until the next tick. The watchdog allows them only at
 * a pace that a sanitizer, an emulator or a loaded machine may not reach. */
void allow_hand_offs(void);

#endif
