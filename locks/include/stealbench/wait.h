/* Wait policies: what a thread does between two looks at the condition that it waits for. */
#ifndef STEALBENCH_WAIT_H
#define STEALBENCH_WAIT_H

#include <stealbench/base.h>

typedef enum {
    SB_WAIT_ADAPTIVE, /* spin for about as long as a wake-up takes, then park; the default */
    SB_WAIT_SPIN,     /* a bare loop */
    SB_WAIT_PAUSE,    /* a loop with the CPU's spin hint */
    SB_WAIT_YIELD,    /* offer the CPU to another thread */
    SB_WAIT_PARK      /* sleep at once */
} sb_wait_policy;

#endif
