/* Switching stacks. The functions are in context_*.S. */
#ifndef SB_POOL_VTHREAD_CONTEXT_H
#define SB_POOL_VTHREAD_CONTEXT_H

/* Where a context's registers were saved, or one of these two. */
typedef struct {
    void *stack_pointer;
} sb_context;

#define SB_CONTEXT_NEW ((void *)0)
#define SB_CONTEXT_RUNNING ((void *)1)

struct sb_carrier;

/* Both save the caller in `*save`, and return when someone switches to that, with the carrier that
 * they passed. Floating-point modes and flags travel with a context; a new one has the defaults.
 * `top` may belong to the caller's own stack, if the caller is never resumed. */
struct sb_carrier *sb_context_switch(void **save, void *stack_pointer, struct sb_carrier *carrier);
struct sb_carrier *sb_context_start(void **save, void *top, struct sb_carrier *carrier,
                                    void (*entry)(struct sb_carrier *));

/* Calls `unwind`, such as libc's backtrace, in a frame whose caller seems to be the saved context.
 * That context must not run meanwhile. */
int sb_context_unwind(void *stack_pointer, int (*unwind)(void **frames, int capacity),
                      void **frames, int capacity);

#endif
