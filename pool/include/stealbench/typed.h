/*
 * Typed tasks: fork and join at about the price of a call, for a function with one small argument
 * whose forks are all joined, newest first, before it returns.
 *
 *     SB_TYPED_TASK(fib, long, int);
 *
 *     __attribute__((noinline)) static long split(sb_worker *worker, sb_slot *slot, int n) {
 *         fib_forked child = fib_fork(worker, &slot, n - 1);
 *         long second = fib(worker, slot, n - 2);
 *         return fib_join(worker, &slot, child) + second;
 *     }
 *
 *     static inline long fib(sb_worker *worker, sb_slot *slot, int n) {
 *         return n < 2 ? n : split(worker, slot, n);
 *     }
 *
 * One function works too. With two, the test for a leaf is inlined into each caller and a leaf
 * costs no call, which matters where tasks are as small as these.
 *
 * `slot` is the worker's first free one: a fork advances it, and a join takes it back. Neither can
 * fail: a task that no thief has run is called by its join, even after sb_pool_shutdown_now. Do not
 * pass a slot to another thread.
 */
#ifndef STEALBENCH_TYPED_H
#define STEALBENCH_TYPED_H

#include <stealbench/pool.h>

#include <assert.h>
#include <string.h>

/* The most that an argument or a result may take. */
#define SB_TYPED_BYTES 32

/* Forks that one worker can offer at once. Any more are not offered, and run at their join, so
 * they must not wait for each other. */
#define SB_TYPED_SLOTS 131071

typedef struct __attribute__((aligned(SB_CACHE_LINE))) sb_slot {
    sb_task task; /* private, as is the rest */
    unsigned char value[SB_TYPED_BYTES];
} sb_slot;

/* Private, up to sb_free_slot. */
typedef struct {
    int64_t top, limit, pop_limit; /* addresses of slots */
    int64_t shift;
    sb_slot *scratch;
    sb_base base;
} sb_typed_deque;

SB_API __attribute__((cold)) sb_slot *sb_typed_fork_slow_(sb_worker *worker, sb_slot *slot);
SB_API __attribute__((cold)) bool sb_typed_join_slow_(sb_worker *worker, sb_slot *slot);

static inline sb_typed_deque *sb_typed_deque_(sb_worker *worker) {
    return (sb_typed_deque *)(void *)((sb_deque *)(void *)worker + 1);
}

/* Returns the next free slot. */
static inline sb_slot *sb_typed_push_(sb_worker *worker, sb_slot *slot) {
    sb_typed_deque *deque = sb_typed_deque_(worker);
    sb_set_top_(&deque->top, (intptr_t)(slot + 1));
    if (__builtin_expect((intptr_t)(slot + 1) < SB_RELAXED_(deque->limit), 1))
        return slot + 1;
    return sb_typed_fork_slow_(worker, slot);
}

/* False if the slot holds a thief's result. */
static inline bool sb_typed_pop_(sb_worker *worker, sb_slot *slot) {
    sb_typed_deque *deque = sb_typed_deque_(worker);
    sb_set_top_(&deque->top, (intptr_t)slot);
    return __builtin_expect((intptr_t)slot > SB_RELAXED_(deque->pop_limit), 1) ||
           sb_typed_join_slow_(worker, slot);
}

/* For an ordinary task that calls a typed one: fib(worker, sb_free_slot(worker), n). */
static inline sb_slot *sb_free_slot(sb_worker *worker) {
    return (sb_slot *)(intptr_t)sb_typed_deque_(worker)->top;
}

/*
 * Declares `static Result name(sb_worker *, sb_slot *, Argument)`, which you then define, and gives
 * it:
 *
 *     name_forked  name_fork(worker, &slot, argument)
 *     Result       name_join(worker, &slot, forked)
 *     int          name_invoke(pool, argument, &result)    from any thread, as sb_pool_invoke
 *
 * Both types are copied as bytes.
 */
// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): the arguments are types
#define SB_TYPED_TASK(name, Result, Argument)                                                      \
    static Result name(sb_worker *, sb_slot *, Argument);                                          \
    typedef struct {                                                                               \
        sb_slot *slot_;                                                                            \
        Argument argument_;                                                                        \
    } name##_forked;                                                                               \
    static int name##_in_slot_(sb_worker *worker_, sb_task *task_) {                               \
        sb_slot *slot_ = (sb_slot *)(void *)task_;                                                 \
        Argument argument_;                                                                        \
        memcpy(&argument_, slot_->value, sizeof argument_);                                        \
        Result result_ = name(worker_, sb_free_slot(worker_), argument_);                          \
        memcpy(slot_->value, &result_, sizeof result_);                                            \
        return 0;                                                                                  \
    }                                                                                              \
    __attribute__((unused)) static inline name##_forked name##_fork(                               \
        sb_worker *worker_, sb_slot **slot_, Argument argument_) {                                 \
        name##_forked forked_ = {*slot_, argument_};                                               \
        (*slot_)->task.run = name##_in_slot_;                                                      \
        memcpy((*slot_)->value, &argument_, sizeof argument_);                                     \
        *slot_ = sb_typed_push_(worker_, *slot_);                                                  \
        return forked_;                                                                            \
    }                                                                                              \
    __attribute__((unused)) static inline Result name##_join(sb_worker *worker_, sb_slot **slot_,  \
                                                             name##_forked forked_) SB_NOEXCEPT_ { \
        *slot_ = forked_.slot_;                                                                    \
        if (sb_typed_pop_(worker_, *slot_))                                                        \
            return name(worker_, *slot_, forked_.argument_);                                       \
        Result result_;                                                                            \
        memcpy(&result_, (*slot_)->value, sizeof result_);                                         \
        return result_;                                                                            \
    }                                                                                              \
    __attribute__((unused)) static inline int name##_invoke(sb_pool *pool_, Argument argument_,    \
                                                            Result *result_) {                     \
        sb_slot slot_;                                                                             \
        sb_task_init(&slot_.task, name##_in_slot_);                                                \
        memcpy(slot_.value, &argument_, sizeof argument_);                                         \
        int error_ = sb_pool_invoke(pool_, &slot_.task);                                           \
        if (error_ == 0)                                                                           \
            memcpy(result_, slot_.value, sizeof *result_);                                         \
        return error_;                                                                             \
    }                                                                                              \
    static_assert(sizeof(Result) <= SB_TYPED_BYTES && sizeof(Argument) <= SB_TYPED_BYTES,          \
                  "the argument and the result of " #name " must fit in SB_TYPED_BYTES")
// NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression)

#endif
