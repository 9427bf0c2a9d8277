/* The scheduler's one helper thread. It wakes virtual threads whose deadlines have passed, runs the
 * watchdog's ticks, and requeues threads for which no queue had room. It sleeps until one of those
 * is due. */
#include "pool/vthread/internal.h"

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

void sb_timer_thread_add_timer(sb_timer_thread *timer_thread, sb_timer *timer) {
    pthread_mutex_lock(&timer_thread->mutex);
    sb_timers_add(&timer_thread->timers, timer);
    wake_by(timer_thread, timer->deadline);
    pthread_mutex_unlock(&timer_thread->mutex);
}

void sb_timer_thread_cancel_timer(sb_timer_thread *timer_thread, sb_timer *timer) {
    pthread_mutex_lock(&timer_thread->mutex);
    sb_timers_remove(&timer_thread->timers, timer);
    pthread_mutex_unlock(&timer_thread->mutex);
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

/* This function and the next two are called with the mutex held, and release it while they work. */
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
    int64_t due =
        sb_scheduler_is_guarded(scheduler) ? sb_watchdog_tick(scheduler, now) : SB_FOREVER;
    pthread_mutex_lock(&timer_thread->mutex);
    tick_by(timer_thread, due);
}

static void fire_first_timer(sb_timer_thread *timer_thread) {
    sb_parker *parker = timer_thread->timers->parker;
    sb_timers_remove(&timer_thread->timers, timer_thread->timers);
    pthread_mutex_unlock(&timer_thread->mutex);
    SB_RACE_POINT("timer_thread.firing");
    sb_parker_nudge(parker);
    pthread_mutex_lock(&timer_thread->mutex);
}

static void sleep_until(sb_timer_thread *timer_thread, int64_t time) {
    struct timespec until = {time / 1000000000, time % 1000000000};
    timer_thread->wake_at = time;
    if (time == SB_FOREVER)
        pthread_cond_wait(&timer_thread->changed, &timer_thread->mutex);
    else
        pthread_cond_clockwait(&timer_thread->changed, &timer_thread->mutex, CLOCK_MONOTONIC,
                               &until);
    timer_thread->wake_at = 0;
}

static void *timer_thread_main(void *argument) {
    sb_scheduler *scheduler = argument;
    sb_timer_thread *timer_thread = &scheduler->timer_thread;
    sb_environment_enter(&scheduler->pool->environment, "sb-timer", false);
    sb_watchdog_favour_timer_thread(scheduler);
    pthread_mutex_lock(&timer_thread->mutex);
    while (!timer_thread->stopping) {
        int64_t now = sb_now(),
                first = timer_thread->timers ? timer_thread->timers->deadline : SB_FOREVER;
        if (timer_thread->tick_at <= now)
            tick(scheduler, now);
        else if (first <= now)
            fire_first_timer(timer_thread);
        else
            sleep_until(timer_thread,
                        first < timer_thread->tick_at ? first : timer_thread->tick_at);
    }
    pthread_mutex_unlock(&timer_thread->mutex);
    return NULL;
}

int sb_timer_thread_start(sb_scheduler *scheduler) {
    sb_timer_thread *timer_thread = &scheduler->timer_thread;
    *timer_thread = (sb_timer_thread){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                      .changed = PTHREAD_COND_INITIALIZER,
                                      .tick_at = SB_FOREVER};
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
