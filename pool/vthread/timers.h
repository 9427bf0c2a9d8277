/* A pairing heap of deadlines. The nodes live on the sleepers' stacks, so adding cannot fail. */
#ifndef SB_POOL_VTHREAD_TIMERS_H
#define SB_POOL_VTHREAD_TIMERS_H

#include <stealbench/park.h>

typedef struct sb_timer {
    int64_t deadline;
    sb_parker *parker;
    struct sb_timer *child, *sibling;
    struct sb_timer **link; /* the pointer to this node; NULL outside a heap */
} sb_timer;

/* `*heap` is the earliest. Removing a timer that is in no heap does nothing. */
void sb_timers_add(sb_timer **heap, sb_timer *timer);
void sb_timers_remove(sb_timer **heap, sb_timer *timer);

#endif
