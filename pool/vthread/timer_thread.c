/* The scheduler's one helper thread. It wakes virtual threads whose deadlines have passed, runs the
 * watchdog's ticks, and requeues threads for which no queue had room. It sleeps until one of those
 * is due. */
#include "locks/word_lock.h"
#include "pool/vthread/internal.h"
#include "pool/vthread/priority.h"

#include <stdlib.h>
#include <time.h>

enum { RETRY_NS = 1000000 };

static void wake_by(sb_timer_thread *timer_thread, int64_t time) {
    if (time < timer_thread->wake_at) {
        timer_thread->wake_at = time;
        pthread_cond_signal(&timer_thread->changed);
    }
}

static void tick_by(sb_timer_thread *timer_thread, int64_t time) {
    if (time < timer_thread->tick_at)
        timer_thread->tick_at = time;
    wake_by(timer_thread, time);
}

/* The timer thread raises `wake_at` and then reads each `earliest`. We lower `earliest` and then
 * read `wake_at`, so at least one of us sees the other. Most timers are later than some other one,
 * and touch nothing but their carrier's heap. */
sb_timer_heap *sb_timer_thread_add_timer(sb_carrier *carrier, sb_timer *timer) {
    sb_timer_thread *timer_thread = &carrier->scheduler->timer_thread;
    sb_timer_heap *heap = &timer_thread->heaps[carrier->worker->index % timer_thread->heap_count];
    int64_t deadline = timer->deadline;
    sb_word_lock(&heap->lock);
    sb_timers_add(&heap->timers, timer);
    bool is_earliest = deadline < heap->earliest;
    if (is_earliest)
        heap->earliest = deadline;
    sb_word_unlock(&heap->lock);
    SB_RACE_POINT("timer_thread.added");
    if (is_earliest && deadline < timer_thread->wake_at) {
        pthread_mutex_lock(&timer_thread->mutex);
        wake_by(timer_thread, deadline);
        pthread_mutex_unlock(&timer_thread->mutex);
    }
    return heap;
}

/* `earliest` stays, which at worst wakes the timer thread for nothing. */
void sb_timer_thread_cancel_timer(sb_timer_heap *heap, sb_timer *timer) {
    sb_word_lock(&heap->lock);
    sb_timers_remove(&heap->timers, timer);
    sb_word_unlock(&heap->lock);
}

void sb_timer_thread_request_tick(sb_timer_thread *timer_thread, int64_t time) {
    pthread_mutex_lock(&timer_thread->mutex);
    tick_by(timer_thread, time);
    pthread_mutex_unlock(&timer_thread->mutex);
}

void sb_timer_thread_adopt(sb_job *job, int error) {
    (void)error;
    sb_vthread *thread = sb_vthread_of_task(&job->task);
    sb_timer_thread *timer_thread = &thread->scheduler->timer_thread;
    SB_RACE_POINT("timer_thread.adopted");
    pthread_mutex_lock(&timer_thread->mutex);
    thread->next = timer_thread->refused;
    timer_thread->refused = thread;
    tick_by(timer_thread, sb_after(RETRY_NS));
    pthread_mutex_unlock(&timer_thread->mutex);
}

/* This function, fire_first_timer and sleep_until are called with the mutex held, and release it
 * while they work. */
static void tick(sb_scheduler *scheduler, int64_t now) {
    sb_timer_thread *timer_thread = &scheduler->timer_thread;
    sb_vthread *refused = timer_thread->refused;
    timer_thread->refused = NULL;
    timer_thread->tick_at = SB_FOREVER;
    pthread_mutex_unlock(&timer_thread->mutex);
    for (sb_vthread *next; refused; refused = next) {
        next = refused->next;
        sb_queue_in_inbox(refused);
    }
    int64_t due = timer_thread->on_tick(scheduler, now);
    pthread_mutex_lock(&timer_thread->mutex);
    tick_by(timer_thread, due);
}

static void fire_first_timer(sb_timer_thread *timer_thread, sb_timer_heap *heap, int64_t now) {
    pthread_mutex_unlock(&timer_thread->mutex);
    sb_word_lock(&heap->lock);
    sb_parker *parker = heap->timers && heap->timers->deadline <= now ? heap->timers->parker : NULL;
    if (parker)
        sb_timers_remove(&heap->timers, heap->timers);
    heap->earliest = heap->timers ? heap->timers->deadline : SB_FOREVER;
    sb_word_unlock(&heap->lock);
    if (parker) {
        SB_RACE_POINT("timer_thread.firing");
        sb_parker_nudge(parker);
    }
    pthread_mutex_lock(&timer_thread->mutex);
}

static sb_timer_heap *earliest_heap(const sb_timer_thread *timer_thread, int64_t *time) {
    sb_timer_heap *found = timer_thread->heaps;
    *time = SB_FOREVER;
    for (unsigned i = 0; i < timer_thread->heap_count; i++) {
        int64_t earliest = timer_thread->heaps[i].earliest;
        if (earliest < *time) {
            *time = earliest;
            found = &timer_thread->heaps[i];
        }
    }
    return found;
}

static void sleep_until(sb_timer_thread *timer_thread, int64_t time) {
    struct timespec until = {time / 1000000000, time % 1000000000};
    int64_t first;
    timer_thread->wake_at = time;
    earliest_heap(timer_thread, &first);
    if (first >= time && time == SB_FOREVER)
        pthread_cond_wait(&timer_thread->changed, &timer_thread->mutex);
    else if (first >= time)
        pthread_cond_clockwait(&timer_thread->changed, &timer_thread->mutex, CLOCK_MONOTONIC,
                               &until);
    timer_thread->wake_at = 0;
}

static void *timer_thread_main(void *argument) {
    sb_scheduler *scheduler = argument;
    sb_timer_thread *timer_thread = &scheduler->timer_thread;
    sb_environment_enter(&scheduler->pool->environment, "sb-timer", false);
    if (scheduler->watchdog.may_demote)
        sb_priority_favour();
    pthread_mutex_lock(&timer_thread->mutex);
    while (!timer_thread->stopping) {
        int64_t now = sb_now(), first;
        sb_timer_heap *heap = earliest_heap(timer_thread, &first);
        if (timer_thread->tick_at <= now)
            tick(scheduler, now);
        else if (first <= now)
            fire_first_timer(timer_thread, heap, now);
        else
            sleep_until(timer_thread, sb_earlier(first, timer_thread->tick_at));
    }
    pthread_mutex_unlock(&timer_thread->mutex);
    return NULL;
}

int sb_timer_thread_start(sb_scheduler *scheduler, sb_tick_fn *on_tick) {
    sb_timer_thread *timer_thread = &scheduler->timer_thread;
    unsigned count = scheduler->options.parallelism;
    *timer_thread = (sb_timer_thread){
        .heaps = aligned_alloc(alignof(sb_timer_heap), count * sizeof(sb_timer_heap)),
        .heap_count = count,
        .on_tick = on_tick,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .tick_at = SB_FOREVER};
    if (!timer_thread->heaps)
        return -ENOMEM;
    for (unsigned i = 0; i < count; i++)
        timer_thread->heaps[i] = (sb_timer_heap){.earliest = SB_FOREVER};
    return sb_environment_start_thread(&scheduler->pool->environment, &timer_thread->thread, 0,
                                       timer_thread_main, scheduler);
}

void sb_timer_thread_stop(sb_scheduler *scheduler) {
    sb_timer_thread *timer_thread = &scheduler->timer_thread;
    pthread_mutex_lock(&timer_thread->mutex);
    timer_thread->stopping = true;
    pthread_cond_signal(&timer_thread->changed);
    pthread_mutex_unlock(&timer_thread->mutex);
    pthread_join(timer_thread->thread, NULL);
}
