/*
 * Switching stacks, and telling the sanitizers. A switch is
 *
 *     sb_context_leave(from, to);   sb_context_switch or _start;   sb_context_arrive(self);
 *
 * with no function returning in between, as ThreadSanitizer keeps a call stack for each fiber.
 */
#ifndef SB_POOL_VTHREAD_CONTEXT_H
#define SB_POOL_VTHREAD_CONTEXT_H

#include "pool/sanitizers.h"

#include <pthread.h>
#include <stddef.h>

#if SB_UNDER_ASAN
#include <sanitizer/asan_interface.h>
#endif
#if SB_UNDER_TSAN
#include <sanitizer/tsan_interface.h>
#endif

#define SB_ALWAYS_INLINE static inline __attribute__((always_inline))

typedef struct {
    void *stack_pointer; /* NULL for a thread that has not started */
#if SB_UNDER_ASAN
    void *fake_stack, *bottom;
    size_t size;
#endif
#if SB_UNDER_TSAN
    void *fiber;
#endif
} sb_context;

struct sb_carrier;

/* Both save the caller in `*save`, and return when someone switches to that, with the carrier that
 * they passed. Floating-point control travels with a context; a new one has the defaults. `top`
 * may belong to the caller's own stack, if the caller is never resumed. */
struct sb_carrier *sb_context_switch(void **save, void *stack_pointer, struct sb_carrier *carrier);
struct sb_carrier *sb_context_start(void **save, void *top, struct sb_carrier *carrier,
                                    void (*entry)(struct sb_carrier *));

/* For the calling OS thread's own stack. */
SB_ALWAYS_INLINE void sb_context_adopt(sb_context *context) {
    *context = (sb_context){0};
#if SB_UNDER_ASAN
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &context->bottom, &context->size);
        pthread_attr_destroy(&attributes);
    }
#endif
#if SB_UNDER_TSAN
    context->fiber = __tsan_get_current_fiber();
#endif
}

SB_ALWAYS_INLINE void sb_context_create(sb_context *context, char *top, size_t size) {
    (void)context, (void)top, (void)size;
#if SB_UNDER_ASAN
    *context = (sb_context){.bottom = top - size, .size = size};
    __asan_unpoison_memory_region(top - size, size); /* the last user's frames never returned */
#endif
#if SB_UNDER_TSAN
    context->fiber = __tsan_create_fiber(0);
#endif
}

/* From another context. */
SB_ALWAYS_INLINE void sb_context_destroy(sb_context *context) {
    (void)context;
#if SB_UNDER_TSAN
    if (context->fiber)
        __tsan_destroy_fiber(context->fiber);
    context->fiber = NULL;
#endif
}

SB_ALWAYS_INLINE void sb_context_leave(sb_context *from, const sb_context *to, int for_good) {
    (void)from, (void)to, (void)for_good;
#if SB_UNDER_ASAN
    __sanitizer_start_switch_fiber(for_good ? NULL : &from->fake_stack, to->bottom, to->size);
#endif
#if SB_UNDER_TSAN
    __tsan_switch_to_fiber(to->fiber, 0);
#endif
}

SB_ALWAYS_INLINE void sb_context_arrive(const sb_context *self) {
    (void)self;
#if SB_UNDER_ASAN
    __sanitizer_finish_switch_fiber(self->fake_stack, NULL, NULL);
#endif
}

#endif
