#include "pool/vthread/checkers.h"

#include <pthread.h>
#include <stdint.h>

__attribute__((weak)) void __asan_unpoison_memory_region(const volatile void *start, size_t size);
__attribute__((weak)) void __lsan_register_root_region(const void *start, size_t size);
__attribute__((weak)) void *__tsan_get_current_fiber(void);
__attribute__((weak)) void *__tsan_create_fiber(unsigned flags);
__attribute__((weak)) void __tsan_destroy_fiber(void *fiber);

enum { VALGRIND_IS_RUNNING = 0x1001, VALGRIND_REGISTER_STACK = 0x1501 };

void sb_fiber_adopt(sb_fiber *fiber) {
    *fiber = (sb_fiber){.tsan_fiber = __tsan_get_current_fiber ? __tsan_get_current_fiber() : NULL};
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &fiber->bottom, &fiber->size);
        pthread_attr_destroy(&attributes);
    }
}

char *sb_fiber_create(char *stack_top, size_t size) {
    if (__asan_unpoison_memory_region) /* the last user's frames never returned */
        __asan_unpoison_memory_region(stack_top - size, size);
    sb_fiber *fiber = sb_fiber_at(stack_top);
    *fiber =
        (sb_fiber){stack_top - size, size, __tsan_create_fiber ? __tsan_create_fiber(0) : NULL};
    return (char *)fiber;
}

void sb_fiber_destroy(sb_fiber *fiber) {
    if (fiber->tsan_fiber)
        __tsan_destroy_fiber(fiber->tsan_fiber);
    fiber->tsan_fiber = NULL;
}

/* A client request. A real CPU runs these rotations without effect, and the answer stays 0. */
static uint64_t ask_valgrind(uint64_t request, const void *first, const void *second) {
    volatile uint64_t arguments[6] = {request, (uintptr_t)first, (uintptr_t)second};
#if defined(__x86_64__)
    uint64_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi;"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(arguments)
                     : "cc", "memory");
#else
    register uint64_t answer __asm__("x3") = 0;
    register volatile uint64_t *block __asm__("x4") = arguments;
    __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61;"
                     "orr x10, x10, x10"
                     : "+r"(answer)
                     : "r"(block)
                     : "cc", "memory");
#endif
    return answer;
}

bool sb_is_under_valgrind(void) {
    return ask_valgrind(VALGRIND_IS_RUNNING, NULL, NULL) != 0;
}

/* Memory that only a waiting thread's stack points to is no leak. */
void sb_stack_register(char *bottom, size_t size) {
    ask_valgrind(VALGRIND_REGISTER_STACK, bottom, bottom + size);
    if (__lsan_register_root_region)
        __lsan_register_root_region(bottom, size);
}
