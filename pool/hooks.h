/*
 * What the pool needs from the virtual threads that are built on it. A scheduler installs these
 * hooks when it is created, so the pool names nothing in vthread/ and links without it.
 */
#ifndef SB_POOL_HOOKS_H
#define SB_POOL_HOOKS_H

/* Any thread may call a hook. It does nothing unless the caller is a virtual thread. */
typedef struct {
    int (*begin_blocking)(void);
    void (*end_blocking)(void);
} sb_vthread_hooks;

/* `hooks` must be a constant that lasts as long as the process. */
void sb_hooks_install(const sb_vthread_hooks *hooks);

/* sb_blocking_begin and sb_blocking_end for a caller that is not a worker. */
int sb_hooks_begin_blocking(void);
void sb_hooks_end_blocking(void);

#endif
