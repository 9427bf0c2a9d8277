/*
 * Telling the sanitizers and Valgrind about our stacks. Each is looked for when the program runs,
 * so one build of the library serves with any of them or none. A switch is
 *
 *     sb_fiber_leave(...);   sb_context_switch or sb_context_start;   sb_fiber_arrive(...);
 *
 * with no function returning in between, as ThreadSanitizer keeps a call stack for each fiber.
 */
#ifndef SB_POOL_VTHREAD_CHECKERS_H
#define SB_POOL_VTHREAD_CHECKERS_H

#include "locks/sanitizers.h"

#include <stddef.h>

#define SB_ALWAYS_INLINE static inline __attribute__((always_inline))

/* These are null unless the program has the sanitizer's runtime. */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom,
                                                          size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom,
                                                           size_t *size);
__attribute__((weak)) void __tsan_switch_to_fiber(void *fiber, unsigned flags);

/* A stack, as the sanitizers know it. A virtual thread keeps this at the top of its own. */
typedef struct {
    _Alignas(16) void *bottom;
    size_t size;
    void *tsan_fiber;
} sb_fiber;

/* Whether the functions on fibers are needed at all. */
static inline bool sb_has_sanitizer(void) {
    return __sanitizer_start_switch_fiber || __tsan_switch_to_fiber;
}

static inline sb_fiber *sb_fiber_at(char *stack_top) {
    return (sb_fiber *)(void *)stack_top - 1;
}

/* For the calling OS thread's own stack. */
void sb_fiber_adopt(sb_fiber *fiber);

/* For a thread that starts. Returns the top of what is left of the stack. */
char *sb_fiber_create(char *stack_top, size_t size);

/* From another fiber. */
void sb_fiber_destroy(sb_fiber *fiber);

/* `fake_stack` is NULL if the caller will never be resumed. */
SB_ALWAYS_INLINE void sb_fiber_leave(void **fake_stack, const sb_fiber *to) {
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(fake_stack, to->bottom, to->size);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(to->tsan_fiber, 0);
}

SB_ALWAYS_INLINE void sb_fiber_arrive(void *fake_stack) {
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

bool sb_is_under_valgrind(void);

/* Once for each stack that is mapped. */
void sb_stack_register(char *bottom, size_t size);

#endif
