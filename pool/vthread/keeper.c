/* The scheduler's own thread. It sleeps until a timer or a patrol is due, or else for ever. */
#include "pool/vthread/internal.h"

#include <time.h>

enum { RETRY_NS = 1000000 };

static void wake_by(sb_keeper *keeper, int64_t time) {
    if (time < keeper->wake_at) {
        keeper->wake_at = time;
        pthread_cond_signal(&keeper->changed);
    }
}

static void patrol_by(sb_keeper *keeper, int64_t time) {
    if (time < keeper->patrol_at)
        keeper->patrol_at = time;
    wake_by(keeper, time);
}

void sb_keeper_add_timer(sb_keeper *keeper, sb_timer *timer) {
    pthread_mutex_lock(&keeper->mutex);
    sb_timers_add(&keeper->timers, timer);
    wake_by(keeper, timer->deadline);
    pthread_mutex_unlock(&keeper->mutex);
}

void sb_keeper_cancel_timer(sb_keeper *keeper, sb_timer *timer) {
    pthread_mutex_lock(&keeper->mutex);
    sb_timers_remove(&keeper->timers, timer);
    pthread_mutex_unlock(&keeper->mutex);
}

void sb_keeper_request_patrol(sb_keeper *keeper, int64_t time) {
    pthread_mutex_lock(&keeper->mutex);
    patrol_by(keeper, time);
    pthread_mutex_unlock(&keeper->mutex);
}

void sb_keeper_adopt(sb_job *job, int error) {
    (void)error;
    sb_vthread *thread = sb_vthread_of_task(&job->task);
    sb_keeper *keeper = &thread->scheduler->keeper;
    SB_RACE_POINT("keeper.adopted");
    pthread_mutex_lock(&keeper->mutex);
    thread->next = keeper->refused;
    keeper->refused = thread;
    patrol_by(keeper, sb_after(RETRY_NS));
    pthread_mutex_unlock(&keeper->mutex);
}

/* This and the next two are called with the mutex held, and let go of it meanwhile. */
static void patrol(sb_scheduler *scheduler, int64_t now) {
    sb_keeper *keeper = &scheduler->keeper;
    sb_vthread *refused = keeper->refused;
    keeper->refused = NULL;
    keeper->patrol_at = SB_FOREVER;
    pthread_mutex_unlock(&keeper->mutex);
    for (sb_vthread *next; refused; refused = next) {
        next = refused->next;
        sb_queue_in_inbox(refused);
    }
    int64_t due =
        sb_scheduler_is_guarded(scheduler) ? sb_watchdog_patrol(scheduler, now) : SB_FOREVER;
    pthread_mutex_lock(&keeper->mutex);
    patrol_by(keeper, due);
}

static void fire_first_timer(sb_keeper *keeper) {
    sb_parker *parker = keeper->timers->parker;
    sb_timers_remove(&keeper->timers, keeper->timers);
    pthread_mutex_unlock(&keeper->mutex);
    SB_RACE_POINT("keeper.firing");
    sb_parker_nudge(parker);
    pthread_mutex_lock(&keeper->mutex);
}

static void sleep_until(sb_keeper *keeper, int64_t time) {
    struct timespec until = {time / 1000000000, time % 1000000000};
    keeper->wake_at = time;
    if (time == SB_FOREVER)
        pthread_cond_wait(&keeper->changed, &keeper->mutex);
    else
        pthread_cond_clockwait(&keeper->changed, &keeper->mutex, CLOCK_MONOTONIC, &until);
    keeper->wake_at = 0;
}

static void *keep(void *argument) {
    sb_scheduler *scheduler = argument;
    sb_keeper *keeper = &scheduler->keeper;
    sb_watchdog_favour_keeper(scheduler);
    pthread_mutex_lock(&keeper->mutex);
    while (!keeper->stopping) {
        int64_t now = sb_now(), first = keeper->timers ? keeper->timers->deadline : SB_FOREVER;
        if (keeper->patrol_at <= now)
            patrol(scheduler, now);
        else if (first <= now)
            fire_first_timer(keeper);
        else
            sleep_until(keeper, first < keeper->patrol_at ? first : keeper->patrol_at);
    }
    pthread_mutex_unlock(&keeper->mutex);
    return NULL;
}

int sb_keeper_start(sb_scheduler *scheduler) {
    sb_keeper *keeper = &scheduler->keeper;
    *keeper = (sb_keeper){.mutex = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER,
                          .patrol_at = SB_FOREVER};
    return -pthread_create(&keeper->thread, NULL, keep, scheduler);
}

void sb_keeper_stop(sb_scheduler *scheduler) {
    sb_keeper *keeper = &scheduler->keeper;
    pthread_mutex_lock(&keeper->mutex);
    keeper->stopping = true;
    pthread_cond_signal(&keeper->changed);
    pthread_mutex_unlock(&keeper->mutex);
    pthread_join(keeper->thread, NULL);
}
