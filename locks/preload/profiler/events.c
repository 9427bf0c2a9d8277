/* The hooks that turn waits into events, and the profiler's start. */
#include "locks/preload/profiler/profiler.h"

enum { HELD_BITS = 4, WAKES_FOR_A_WAIT = 2, MOST_WANTED = 1 << 14 };

/* Once the ring counts as full, each thread may still add an event and the end of its wait. */
enum { SPARE_EVENTS = 1 << 14 };

sb_profile_file *sb_profile;
extern sb_next_function __start_sb_next[], __stop_sb_next[];

/* The locks that this thread holds, by the hash of their address. A collision forgets one. */
static SB_THREAD_LOCAL struct held_lock {
    const void *lock;
    int64_t since; /* 0 unless this hold is timed */
    uint16_t place, record;
} held[1 << HELD_BITS];

const sb_preload_calls *sb_preload_start(void) {
    sb_glibc_find(sb_next_symbol);
    sb_layout_learn();
    for (sb_next_function *each = __start_sb_next; each != __stop_sb_next; each++)
        each->function = sb_next_symbol(each->name);
    sb_preload_tally = sb_map_tally(sizeof *sb_profile);
    /* A process that outlives stealbench writes to a profile that nobody reads. */
    sb_profile = sb_preload_tally ? (void *)sb_preload_tally : sb_preload_map(sizeof *sb_profile);
    sb_places_start();
    return &sb_profiled;
}

void *sb_found(const sb_next_function *next) {
    sb_preload_mode();
    return next->function;
}

/* The end of a wait is lost only with its beginning, or the wait would seem to go on. */
void sb_emit(sb_profile_event event) {
    static SB_THREAD_LOCAL bool has_begun_wait;
    bool is_owed = event.type == SB_EVENT_WAIT_ENDS && has_begun_wait;
    event.time = sb_now();
    event.tid = sb_thread_id();
    event.pid = sb_process_id();
    if (!is_owed && atomic_load_explicit(&sb_profile->is_full, memory_order_relaxed)) {
        sb_profile->events_lost++;
        return;
    }
    has_begun_wait = event.type == SB_EVENT_WAIT_BEGINS || (has_begun_wait && !is_owed);
    /* The count is not read first, which would move its cache line twice. */
    uint64_t number = sb_profile->events_begun++;
    /* Acquire pairs with the reader's release: it has finished with the entries before these. */
    if (number - atomic_load_explicit(&sb_profile->events_read, memory_order_acquire) >
        SB_PROFILE_EVENTS - SPARE_EVENTS)
        sb_profile->is_full = true;
    sb_profile_event *entry = &sb_profile->events[number % SB_PROFILE_EVENTS];
    *entry = event;
    /* Release pairs with the reader's acquire. */
    __atomic_store_n(&entry->lap, number / SB_PROFILE_EVENTS + 1, __ATOMIC_RELEASE);
}

/*
 * How many more wakes of an object deserve an event. A wait adds a few, and a wake takes one. So a
 * lock that is released a million times while one thread sleeps on it leaves few events, and a wait
 * that is cancelled leaves nothing to undo. A lost update only miscounts.
 */
static _Atomic uint16_t *wanted_of(const void *object) {
    return &sb_profile->wakes_wanted[sb_hash_address(object, SB_PROFILE_WANTED_BITS)];
}

static void begin(sb_profile_event event, const void *object) {
    event.type = SB_EVENT_WAIT_BEGINS;
    event.object = (uintptr_t)object;
    if (event.kind != SB_ON_JOIN)
        event.origin = sb_origin_of(object, event.place);
    if (atomic_fetch_add(wanted_of(object), WAKES_FOR_A_WAIT) > MOST_WANTED)
        atomic_store_explicit(wanted_of(object), MOST_WANTED, memory_order_relaxed);
    sb_emit(event);
}

void sb_wait_begins(sb_wait_kind kind, const void *object, uint16_t place) {
    begin((sb_profile_event){.kind = kind, .place = place}, object);
}

void sb_mutex_wait_begins(const void *mutex, uint16_t place, uint16_t holder, uint16_t record) {
    begin(
        (sb_profile_event){.kind = SB_ON_MUTEX, .place = place, .holder = holder, .record = record},
        mutex);
}

void sb_mutex_wait_ends(bool gave_up, uint16_t record) {
    sb_emit((sb_profile_event){.type = SB_EVENT_WAIT_ENDS, .gave_up = gave_up, .record = record});
}

void sb_wait_ends(bool gave_up) {
    sb_mutex_wait_ends(gave_up, 0);
}

void sb_wakes(const void *object, uint16_t place) {
    uint16_t count = atomic_load_explicit(wanted_of(object), memory_order_relaxed);
    if (count == 0)
        return;
    atomic_store_explicit(wanted_of(object), count - 1, memory_order_relaxed);
    sb_emit((sb_profile_event){.type = SB_EVENT_WAKE, .object = (uintptr_t)object, .place = place});
}

void sb_holds(const void *lock, uint16_t place, bool is_timed, uint16_t record) {
    held[sb_hash_address(lock, HELD_BITS)] =
        (struct held_lock){lock, is_timed ? sb_now() : 0, place, record};
}

void sb_releases(const void *lock) {
    struct held_lock *hold = &held[sb_hash_address(lock, HELD_BITS)];
    if (hold->lock == lock && hold->since) {
        sb_emit((sb_profile_event){.type = SB_EVENT_HOLD,
                                   .object = (uintptr_t)lock,
                                   .ns = sb_now() - hold->since,
                                   .record = hold->record});
        hold->since = 0;
    }
    sb_wakes(lock, hold->lock == lock ? hold->place : 0);
}
