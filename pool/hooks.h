/*
 * What the pool, the virtual threads and the poller need from each other, against the direction of
 * their includes. Each installs its table when it is first used, so a program links only what it
 * uses. A table must be a constant that lasts as long as the process.
 */
#ifndef SB_POOL_HOOKS_H
#define SB_POOL_HOOKS_H

/* Any thread may call a hook. It does nothing unless the caller is a virtual thread. */
typedef struct {
    int (*begin_blocking)(void);
    void (*end_blocking)(void);
} sb_vthread_hooks;

void sb_hooks_install(const sb_vthread_hooks *hooks);

/* sb_blocking_begin and sb_blocking_end for a caller that is not a worker. */
int sb_hooks_begin_blocking(void);
void sb_hooks_end_blocking(void);

/* How a carrier does the poller's work for a while; see io/poller.c. */
typedef struct {
    void (*begin)(void);
    int (*poll)(void); /* never waits; returns how many descriptors were ready */
    void (*end)(void);
} sb_poll_hooks;

void sb_poll_hooks_install(const sb_poll_hooks *hooks);

/* Not NULL for a thread that has seen an open handle. */
const sb_poll_hooks *sb_poll_hooks_current(void);

#endif
