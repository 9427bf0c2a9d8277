/*
 * sb_vthread_dump. scripts/stealbench-gdb.py shows the same from outside the process.
 *
 * A thread's stack, and the object that it waits for, may be read only while it cannot run. So the
 * dump claims a waiting thread as a waker would, by clearing UNMOUNTED. Afterwards it sets the flag
 * again, or resumes the thread if a wake-up came meanwhile.
 */
#include "pool/vthread/internal.h"

#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>

enum { MOST_FRAMES = 64 };

typedef struct {
    uint64_t id;
    const char *state;
    sb_wait_reason reason;
    const void *holder;
    int frame_count;
    void *frames[MOST_FRAMES];
} snapshot;

typedef struct {
    int descriptor;
    const void *last_holder; /* many threads usually wait for one, and a look-up is slow */
    const sb_vthread *last_holding_thread;
} dump;

/* These read what a running thread may be writing. A stale value only mislabels that thread. */
__attribute__((no_sanitize("thread"), noinline)) static uint64_t
id_if_alive(const volatile sb_vthread *block) {
    return block->scheduler ? block->id : 0;
}

__attribute__((no_sanitize("thread"), noinline)) static const char *
state_unless_waiting(const volatile sb_vthread *thread, unsigned parker_state) {
    void *stack_pointer = thread->context.stack_pointer;
    if (stack_pointer != SB_CONTEXT_RUNNING)
        return stack_pointer == SB_CONTEXT_NEW ? "has not started" : "is ready to run";
    return parker_state & SB_PARKER_ASLEEP ? "waits, pinned to its carrier" : "is running";
}

static void inspect_claimed(sb_vthread *thread, snapshot *seen) {
    const sb_wait_reason *reason = thread->parker.reason;
    seen->id = thread->id;
    seen->reason = reason ? *reason : (sb_wait_reason){.what = "an unpark"};
    if (seen->reason.holder)
        seen->holder = __atomic_load_n(seen->reason.holder, __ATOMIC_RELAXED);
    seen->frame_count =
        sb_context_unwind(thread->context.stack_pointer, backtrace, seen->frames, MOST_FRAMES);
}

static void inspect(sb_vthread *thread, snapshot *seen) {
    sb_parker *parker = &thread->parker;
    unsigned state = atomic_load_explicit(&parker->state, memory_order_relaxed);
    while (state & SB_PARKER_UNMOUNTED) {
        unsigned claimed = state & ~SB_PARKER_UNMOUNTED;
        /* Acquire pairs with the release in sb_parker_mark_unmounted. */
        if (!atomic_compare_exchange_weak_explicit(&parker->state, &state, claimed,
                                                   memory_order_acquire, memory_order_relaxed))
            continue;
        SB_RACE_POINT("dump.claimed");
        inspect_claimed(thread, seen);
        if (!sb_parker_mark_unmounted(parker, claimed))
            sb_queue_in_inbox(thread);
        return;
    }
    seen->state = state_unless_waiting(thread, state);
    if (thread == sb_vthread_self())
        seen->frame_count = backtrace(seen->frames, MOST_FRAMES);
}

static void print_holder(dump *self, const void *holder) {
    if (holder != self->last_holder)
        self->last_holding_thread = sb_store_block_at(holder);
    self->last_holder = holder;
    if (!self->last_holding_thread)
        dprintf(self->descriptor, ", held by an OS thread");
    else
        dprintf(self->descriptor, ", held by virtual thread %" PRIu64,
                id_if_alive(self->last_holding_thread));
}

static void print_reason(dump *self, const snapshot *seen) {
    uintptr_t object = (uintptr_t)seen->reason.object;
    dprintf(self->descriptor, "waits for %s", seen->reason.what);
    if (seen->reason.is_descriptor)
        dprintf(self->descriptor, " %" PRIuPTR, object);
    else if (object)
        dprintf(self->descriptor, " at %#" PRIxPTR, object);
    if (seen->holder)
        print_holder(self, seen->holder);
}

static void dump_block(sb_vthread *block, void *context) {
    dump *self = context;
    snapshot seen = {.id = id_if_alive(block)};
    if (!seen.id)
        return;
    inspect(block, &seen);
    dprintf(self->descriptor, "virtual thread %" PRIu64 " at %p %s", seen.id, (void *)block,
            seen.state ? seen.state : "");
    if (!seen.state)
        print_reason(self, &seen);
    dprintf(self->descriptor, "\n");
    for (int i = 1; i < seen.frame_count; i++) { /* the first frame is the dump's own */
        dprintf(self->descriptor, "    ");
        backtrace_symbols_fd(&seen.frames[i], 1, self->descriptor);
    }
}

void sb_vthread_dump(int descriptor) {
    void *frame;
    backtrace(&frame, 1); /* its first call loads a library, which no claimed thread should await */
    sb_store_visit_all(dump_block, &(dump){.descriptor = descriptor});
}
