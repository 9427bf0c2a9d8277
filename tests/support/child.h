/* A process of its own, for a test that changes or needs a process's fresh state. */
#ifndef SB_TESTS_CHILD_H
#define SB_TESTS_CHILD_H

/* Returns what `body` returned, or 128 plus the signal that ended it: a failed assertion aborts,
 * and a hang meets an alarm. The caller must have no other threads. */
int run_in_child(int (*body)(void *), void *argument);

#endif
