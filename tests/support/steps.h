/* A measure of work that no clock disturbs. */
#ifndef SB_TESTS_STEPS_H
#define SB_TESTS_STEPS_H

#include <stdint.h>

/* The basic blocks that this thread has run in code built with -fsanitize-coverage=trace-pc. */
uint64_t steps_taken(void);

#endif
