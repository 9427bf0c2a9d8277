/* Numbers as text. */
#ifndef SB_HARNESS_NUMBER_H
#define SB_HARNESS_NUMBER_H

enum { SB_NUMBER_SIZE = 64 };

/* With as few digits as read back to the same number. Returns `buffer`. */
const char *sb_real_spell(double number, char buffer[SB_NUMBER_SIZE]);

#endif
