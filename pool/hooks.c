#include "pool/hooks.h"

#include <stdatomic.h>

/* Relaxed order is enough. The table is constant, and the hooks matter only to virtual threads,
 * which all start after their scheduler has stored this pointer. */
static _Atomic(const sb_vthread_hooks *) installed;

static const sb_vthread_hooks *current(void) {
    return atomic_load_explicit(&installed, memory_order_relaxed);
}

void sb_hooks_install(const sb_vthread_hooks *hooks) {
    atomic_store_explicit(&installed, hooks, memory_order_relaxed);
}

int sb_hooks_begin_blocking(void) {
    const sb_vthread_hooks *hooks = current();
    return hooks ? hooks->begin_blocking() : 0;
}

void sb_hooks_end_blocking(void) {
    const sb_vthread_hooks *hooks = current();
    if (hooks)
        hooks->end_blocking();
}

/* Relaxed too: the hooks synchronise for themselves. */
static _Atomic(const sb_poll_hooks *) poll_hooks;

void sb_poll_hooks_install(const sb_poll_hooks *hooks) {
    atomic_store_explicit(&poll_hooks, hooks, memory_order_relaxed);
}

const sb_poll_hooks *sb_poll_hooks_current(void) {
    return atomic_load_explicit(&poll_hooks, memory_order_relaxed);
}
