/*
 * What a lock gives to the workload `lock`, and the measured loop. The loop is compiled once for
 * each lock, which is thus called as directly as a program would call it. peers/java/Lock.java and
 * peers/rust/src/lock.rs repeat it.
 */
#ifndef SB_WORKLOADS_LOCK_LOOP_H
#define SB_WORKLOADS_LOCK_LOOP_H

#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"

#include <stealbench/wait.h>

/* Zeroed storage for a lock, or for one thread's queue node or the like. */
typedef struct {
    _Alignas(SB_LINE_PAIR) unsigned char bytes[256];
} sb_lock_storage;

typedef struct {
    sb_lock_storage lock;
    /* Read as a critical section starts and written as it ends, so any overlap loses an update. */
    _Alignas(SB_LINE_PAIR) uint64_t guarded_count;
    int64_t released_at; /* in ticks; the lock guards it, and only a trace uses it */
    _Alignas(SB_LINE_PAIR) const struct sb_lock_impl *impl;
    uint64_t cs_steps, think_steps;
    bool timed;
    struct sb_lock_trace *trace;     /* NULL without trace=on */
    struct sb_lock_service *service; /* NULL unless lock_service.h has the loop */
    sb_lock_storage locals[];
} sb_lock_arena;

typedef void sb_lock_call(void *lock, void *local);

typedef struct sb_lock_impl {
    bool busy_waits;     /* whatever the key `wait` says, waiters may never sleep */
    const char *version; /* optional, for the row's note */
    int (*init)(void *lock, sb_wait_policy wait); /* 0 or -errno */
    void (*destroy)(void *lock);                  /* optional, as are the next two */
    int (*init_local)(void *local);
    void (*destroy_local)(void *local);
    sb_lock_call *acquire, *release;
    void (*contend)(sb_contender *self);
} sb_lock_impl;

static inline uint64_t sb_lock_section(sb_lock_arena *arena, uint64_t value) {
    uint64_t count = arena->guarded_count;
    value = sb_work(value ^ count, arena->cs_steps);
    sb_work_keep(value);
    arena->guarded_count = count + 1;
    return value;
}

/* Both loops begin by holding the lock: see the contest's `line_up`. */
__attribute__((always_inline)) static inline void
sb_lock_loop_timed(sb_contender *self, sb_lock_call *acquire, sb_lock_call *release) {
    sb_lock_arena *arena = self->shared;
    sb_lock_storage *local = &arena->locals[self->index];
    uint64_t value = self->index;
    for (int64_t asked = self->window_start;; acquire(&arena->lock, local)) {
        int64_t granted = sb_ticks();
        if (granted < self->window_end)
            value = sb_lock_section(arena, value);
        release(&arena->lock, local);
        sb_contender_record(self, asked, granted);
        if (granted >= self->window_end)
            break;
        value = sb_work(value, arena->think_steps);
        sb_work_keep(value);
        asked = sb_ticks();
        if (asked >= self->window_end)
            break;
    }
}

__attribute__((always_inline)) static inline void
sb_lock_loop_untimed(sb_contender *self, sb_lock_call *acquire, sb_lock_call *release) {
    sb_lock_arena *arena = self->shared;
    sb_lock_storage *local = &arena->locals[self->index];
    uint64_t value = self->index, ops = 0;
    for (; !sb_contender_is_late(self); ops++) {
        value = sb_lock_section(arena, value);
        release(&arena->lock, local);
        value = sb_work(value, arena->think_steps);
        sb_work_keep(value);
        acquire(&arena->lock, local);
    }
    release(&arena->lock, local);
    self->ops += ops;
}

/* Defines NAME_contend from NAME_acquire and NAME_release. */
#define SB_LOCK_LOOP(name)                                                                         \
    static void name##_contend(sb_contender *self) {                                               \
        if (((const sb_lock_arena *)self->shared)->timed)                                          \
            sb_lock_loop_timed(self, name##_acquire, name##_release);                              \
        else                                                                                       \
            sb_lock_loop_untimed(self, name##_acquire, name##_release);                            \
    }

/* Those three, as members of an sb_lock_impl. */
#define SB_LOCK_CALLS(name)                                                                        \
    .acquire = name##_acquire, .release = name##_release, .contend = name##_contend

#endif
