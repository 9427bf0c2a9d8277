/*
 * Follows who waits for whom. For each suspect, every thread carries a saving: how much sooner it
 * would have got this far without that suspect. The saving of the thread that ends the program
 * tells what the end waited for.
 *
 *   A wait for a lock            is saved by the waiter.
 *   A hand-over or a barrier     is saved by the waiter. The waker saves half of it, as if the two
 *                                had shared the work.
 *   Any wait but for a lock      passes on the other suspects' savings: the waiter goes on once
 *                                both it and the waker would have got there.
 *
 * This takes no account of CPUs, so idle.c sets a second limit.
 */
#include "harness/contention/perfetto.h"
#include "harness/contention/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MILLISECOND = 1000000,
    STALL_NS = 1000 * MILLISECOND, /* then the writer of an event is taken to be dead or stopped */

    LIBC_FRAMES = 2 /* at the bottom of a thread's stack */
};

/* The smallest share makes way, and its successor inherits it, so a large one is never missed. */
static void add_share(sb_share *shares, uint16_t place, const sb_watched_thread *thread,
                      int64_t nanoseconds) {
    pid_t tid = thread ? thread->tid : 0;
    sb_share *chosen = shares;
    for (sb_share *each = shares; each < shares + SB_WATCH_SHARES; each++) {
        if (each->place == place && each->tid == tid) {
            chosen = each;
            break;
        }
        if (each->ns < chosen->ns)
            chosen = each;
    }
    *chosen = (sb_share){place, tid, thread, chosen->count + 1, chosen->ns + (uint64_t)nanoseconds};
}

static sb_watched_object *object_at(sb_watch *watch, uint64_t address) {
    sb_watched_object *object =
        &watch->objects[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SB_WATCH_OBJECT_BITS)];
    if (object->address != address)
        *object = (sb_watched_object){.address = address};
    return object;
}

static sb_suspect *suspect_of(sb_watch *watch, const sb_profile_event *wait) {
    if (wait->kind == SB_ON_JOIN || wait->kind == SB_ON_OPENMP_WORK)
        return NULL;
    sb_suspect **known = &watch->by_origin[wait->origin][wait->kind];
    if (!*known && watch->suspect_count < SB_PROFILE_PLACES) {
        *known = &watch->suspects[watch->suspect_count++];
        **known = (sb_suspect){.kind = wait->kind, .origin = wait->origin, .column = -1};
    }
    return *known;
}

void sb_suspect_advance(sb_suspect *suspect, int64_t now) {
    int64_t passed = MAX(now - suspect->counted_until, 0);
    suspect->waited_ns += passed * suspect->waiters;
    suspect->unblamed_ns += passed * suspect->waiters;
    suspect->awaited_ns += suspect->waiters ? passed : 0;
    suspect->counted_until += passed;
}

void sb_watch_count_waiting(const sb_watch *watch, sb_watched_thread *thread, int64_t now) {
    sb_wait_kind kind = thread->wait.kind;
    bool spins = kind == SB_ON_SPIN_LOCK || kind >= SB_ON_OPENMP_BARRIER;
    if (thread->is_waiting)
        *(spins ? &thread->spun_ns : &thread->slept_ns) +=
            MAX(now - MAX(thread->wait.time, watch->interval_began), 0);
}

/* Gives a suspect a column, if one is free or belongs to a suspect of far less weight. */
static void follow(sb_watch *watch, sb_suspect *suspect) {
    int least = 0;
    for (int i = 1; i < SB_WATCH_FOLLOWED && watch->followed[least]; i++)
        if (!watch->followed[i] ||
            watch->followed[i]->waited_ns < watch->followed[least]->waited_ns)
            least = i;
    if (watch->followed[least]) {
        if (suspect->waited_ns <= 2 * watch->followed[least]->waited_ns)
            return;
        watch->followed[least]->column = -1;
        watch->end_saving_ns[least] = 0;
        for (size_t i = 0; i < watch->thread_count; i++)
            watch->threads[i].waited_ns[least] = watch->threads[i].saving_ns[least] = 0;
    }
    watch->followed[least] = suspect;
    suspect->column = least;
}

static void blame_holder(sb_suspect *lock, uint16_t place) {
    if (place && lock->unblamed_ns) {
        add_share(lock->culprits, place, NULL, lock->unblamed_ns);
        lock->unblamed_ns = 0;
    }
}

/* The waiter went on at the later of two times: when it began to wait, and when it was woken. */
static void pass_savings_on(sb_watched_thread *waiter, const sb_watched_thread *waker,
                            int64_t waited, int own_column) {
    for (int i = 0; i < SB_WATCH_FOLLOWED; i++)
        if (i != own_column)
            waiter->saving_ns[i] =
                MIN(waiter->saving_ns[i] + MAX(waited, 0), waker->saving_ns[i] + MAX(-waited, 0));
}

/* A thread that ends just as it is joined has most likely been told to, by a flag that we cannot
 * see. It would have ended sooner too, so it holds nothing up. */
static void end_join(sb_watched_thread *joiner, sb_wake end) {
    int64_t waited = end.time - joiner->wait.time;
    end.thread->was_joined = true;
    end.thread->ended_when_joined = llabs(waited) < (end.time - end.thread->born) / 10;
    if (!end.thread->ended_when_joined)
        pass_savings_on(joiner, end.thread, waited, -1);
}

static bool run_same_code(const sb_watch *watch, uint16_t first, uint16_t second) {
    const sb_profile_address *left = watch->file->places[first].frames,
                             *right = watch->file->places[second].frames;
    size_t depth = 0, alike = 0;
    while (depth < SB_PROFILE_FRAMES && left[depth].module && right[depth].module)
        depth++;
    while (alike < depth && left[alike].offset == right[alike].offset)
        alike++;
    return alike > 0 && alike + LIBC_FRAMES >= depth;
}

/* Threads that run the same code usually draw on the same work, so the holder would save too. */
static void end_lock_wait(const sb_watch *watch, sb_watched_thread *waiter, sb_wake release,
                          int64_t waited) {
    int column = waiter->suspect->column;
    waiter->saving_ns[column] += waited;
    if (release.thread && run_same_code(watch, waiter->wait.place, release.place)) {
        release.thread->saving_ns[column] += waited;
        waiter->suspect->for_equals_ns += waited;
    }
}

/*
 * A condition, a semaphore or a futex serves as a lock if the waker waits on it too. Otherwise this
 * is a hand-over, unless the waiter is an idle worker. That is one that waits for the main thread,
 * or in one long stretch, so no wait counts for more than the waiter's earlier ones together.
 */
static void end_woken_wait(sb_watched_thread *waiter, sb_wake wake, int64_t waited) {
    sb_suspect *suspect = waiter->suspect;
    sb_watched_thread *waker = wake.thread;
    int column = suspect->column;
    int64_t worked = MIN(waited, MAX(wake.time - waker->working_since, 0)), saved = 0;
    if (sb_is_barrier(suspect->kind)) {
        saved = waited;
    } else if (waker->waited_ns[column] > waiter->waited_ns[column] / 8) {
        /* Idle workers that pass a signal on have not worked in the meantime. */
        int64_t in_turns = MIN(waited, 4 * worked * (suspect->waiters + 1));
        suspect->in_turns_ns += in_turns;
        waiter->saving_ns[column] += in_turns;
        add_share(suspect->culprits, wake.place, NULL, in_turns);
        if (2 * in_turns > waited)
            return;
    } else if (waker->tid != waker->pid) {
        saved = MIN(worked, MAX(waiter->waited_ns[column] - waited, 0));
    }
    pass_savings_on(waiter, waker, waited, saved ? column : -1);
    if (saved) {
        suspect->handed_over_ns += saved;
        waiter->saving_ns[column] += saved;
        waker->saving_ns[column] += saved / 2;
        add_share(suspect->culprits, wake.place, waker, saved);
    }
}

static void count_mutex_wait(sb_watch *watch, uint16_t record, uint16_t place, int64_t waited) {
    watch->mutex_waits++;
    watch->mutex_wait_ns += (uint64_t)waited;
    if (!record)
        return;
    sb_watched_mutex *mutex = &watch->mutexes[record - 1];
    mutex->wait_ns += (uint64_t)waited;
    sb_histogram_record(&mutex->waits, waited);
    add_share(mutex->sites, place, NULL, waited);
}

/* What ended the wait. Its thread is NULL if that is unknown. */
static sb_wake wake_of(sb_watch *watch, const sb_watched_thread *waiter, bool gave_up) {
    const sb_profile_event *wait = &waiter->wait;
    sb_watched_object *object = object_at(watch, wait->object);
    /* The first thread to leave a barrier fixes the last arrival, before anyone arrives again. */
    if (sb_is_barrier(wait->kind) && object->wake.time < wait->time)
        object->wake = object->arrival;
    bool is_its_own = wait->kind == SB_ON_JOIN || object->wake.time >= wait->time;
    return !gave_up && is_its_own && object->wake.thread != waiter ? object->wake : (sb_wake){0};
}

static void end_wait(sb_watch *watch, sb_watched_thread *thread, const sb_profile_event *end) {
    if (!thread->is_waiting)
        return;
    const sb_profile_event *wait = &thread->wait;
    sb_suspect *suspect = thread->suspect;
    int64_t length = MAX(end->time - wait->time, 0), waited = length + thread->given_up_ns;
    sb_wake wake = wake_of(watch, thread, end->gave_up);
    sb_watch_count_waiting(watch, thread, end->time);
    sb_perfetto_wait(watch, thread, length, wake.thread);
    if (wait->kind == SB_ON_MUTEX)
        count_mutex_wait(watch, end->record ? end->record : wait->record, wait->place, length);
    if (suspect) {
        sb_suspect_advance(suspect, end->time);
        suspect->waiters--;
        add_share(suspect->victims, wait->place, NULL, length);
        if (wait->kind <= SB_ON_SPIN_LOCK)
            blame_holder(suspect, wake.thread ? wake.place : wait->holder);
        if (suspect->column < 0)
            follow(watch, suspect);
    }
    if (suspect && suspect->column >= 0) {
        thread->waited_ns[suspect->column] += length;
        if (wait->kind <= SB_ON_SPIN_LOCK)
            end_lock_wait(watch, thread, wake, length);
        else if (wake.thread)
            end_woken_wait(thread, wake, waited);
    } else if (wake.thread && wait->kind == SB_ON_JOIN) {
        end_join(thread, wake);
    } else if (wake.thread && wait->kind > SB_ON_SPIN_LOCK) {
        pass_savings_on(thread, wake.thread, waited, -1);
    }
    /* A wait that is short beside the work before it does not break that stretch of work. */
    bool is_short = 4 * length < wait->time - thread->working_since;
    thread->working_since = is_short ? thread->working_since + length : end->time;
    thread->given_up_ns = end->gave_up ? waited : 0;
    thread->wait_ended = end->time;
    thread->is_waiting = false;
}

void sb_watch_cut_wait_off(sb_watch *watch, sb_watched_thread *thread, int64_t time) {
    end_wait(watch, thread, &(sb_profile_event){.time = time, .gave_up = true});
}

static void begin_wait(sb_watch *watch, sb_watched_thread *thread, const sb_profile_event *event) {
    sb_watch_cut_wait_off(watch, thread, event->time);
    /* A wait that is taken up again at once after a timeout is still the same wait. */
    if (event->object != thread->wait.object || event->time - thread->wait_ended > MILLISECOND)
        thread->given_up_ns = 0;
    thread->wait = *event;
    thread->is_waiting = true;
    sb_watched_object *object = object_at(watch, event->object);
    object->arrival = (sb_wake){thread, event->time, event->place};
    sb_suspect *suspect = object->suspect = thread->suspect = suspect_of(watch, event);
    if (!suspect)
        return;
    sb_suspect_advance(suspect, event->time);
    suspect->waiters++;
    suspect->most_waiters = MAX(suspect->most_waiters, suspect->waiters);
}

static void note_wake(sb_watch *watch, sb_watched_thread *thread, const sb_profile_event *event) {
    sb_watched_object *object = object_at(watch, event->object);
    object->wake = (sb_wake){thread, event->time, event->place};
    if (object->suspect && object->suspect->kind <= SB_ON_SPIN_LOCK) {
        sb_suspect_advance(object->suspect, event->time);
        blame_holder(object->suspect, event->place);
    }
}

/* A spin lock that is held for a millisecond has a holder that has lost its CPU. */
static void note_hold(sb_watch *watch, const sb_profile_event *event) {
    if (event->record) {
        sb_histogram_record(&watch->mutexes[event->record - 1].holds, event->ns);
        return;
    }
    sb_suspect *lock = object_at(watch, event->object)->suspect;
    if (lock && event->ns < MILLISECOND)
        lock->held_ns += event->ns * SB_PROFILE_SPIN_SAMPLING;
}

static void start_thread(sb_watch *watch, sb_watched_thread *thread,
                         const sb_profile_event *event) {
    const sb_watched_thread *creator =
        sb_watch_thread(watch, event->pid, (pid_t)event->object, event->time);
    thread->start = event->place;
    thread->born = thread->working_since = event->time;
    if (creator)
        memcpy(thread->saving_ns, creator->saving_ns, sizeof thread->saving_ns);
}

static void end_thread(sb_watch *watch, sb_watched_thread *thread, const sb_profile_event *event) {
    sb_watch_cut_wait_off(watch, thread, event->time);
    note_wake(watch, thread, event);
    sb_watch_name_thread(thread, event->name);
    thread->running_ns = MAX(thread->running_ns, event->ns);
    thread->has_ended = true;
}

/* The program can write to the file, by a stray pointer too. */
static bool is_sound(const sb_profile_event *event) {
    return event->tid > 0 && event->kind <= SB_ON_OPENMP_WORK &&
           (event->place | event->origin | event->holder) < SB_PROFILE_PLACES &&
           event->record <= SB_PROFILE_RECORDS;
}

static void take(sb_watch *watch, const sb_profile_event *event) {
    sb_watched_thread *thread =
        is_sound(event) ? sb_watch_thread(watch, event->pid, event->tid, event->time) : NULL;
    if (!thread)
        return;
    thread->last_seen = MAX(thread->last_seen, event->time);
    if (!thread->first_place && event->type != SB_EVENT_THREAD_STARTS)
        thread->first_place = event->place;
    switch (event->type) {
    case SB_EVENT_WAIT_BEGINS:
        begin_wait(watch, thread, event);
        break;
    case SB_EVENT_WAIT_ENDS:
        end_wait(watch, thread, event);
        break;
    case SB_EVENT_WAKE:
        note_wake(watch, thread, event);
        break;
    case SB_EVENT_HOLD:
        note_hold(watch, event);
        break;
    case SB_EVENT_THREAD_STARTS:
        start_thread(watch, thread, event);
        break;
    case SB_EVENT_THREAD_ENDS:
        end_thread(watch, thread, event);
        break;
    default:
        if (event->ns > watch->end_cpu_ns) {
            watch->end_cpu_ns = event->ns;
            memcpy(watch->end_saving_ns, thread->saving_ns, sizeof thread->saving_ns);
        }
    }
}

void sb_watch_read_events(sb_watch *watch) {
    sb_profile_file *file = watch->file;
    uint64_t number = file->events_read, end = MIN(file->events_begun, number + SB_PROFILE_EVENTS);
    for (; number < end; number++) {
        const sb_profile_event *entry = &file->events[number % SB_PROFILE_EVENTS];
        /* Acquire pairs with the release in sb_emit. */
        if (__atomic_load_n(&entry->lap, __ATOMIC_ACQUIRE) == number / SB_PROFILE_EVENTS + 1) {
            sb_profile_event event = *entry;
            take(watch, &event);
        } else if (!watch->ended) {
            if (!watch->stalled_since)
                watch->stalled_since = sb_now();
            if (sb_now() - watch->stalled_since < STALL_NS)
                break;
        }
        watch->stalled_since = 0;
    }
    /* Release pairs with the acquire in sb_emit. */
    atomic_store_explicit(&file->events_read, number, memory_order_release);
    if (file->events_begun - number < SB_PROFILE_EVENTS / 2)
        file->is_full = false;
}
