/*
 * The file through which the profiler (profiler/) tells `stealbench contention` what a program's
 * threads wait for. Its size is fixed, and only the pages that are written take memory.
 *
 *   event      One thing that a thread did. Events pass through a ring, which stealbench empties
 *              while the program runs. A full ring loses events, and never holds the program up.
 *   place      A stack of calls or a variable, known by its number. Number 0 is "unknown".
 *   origin     The place that names an object: its variable, or else where it was made or first
 *              used. Objects with one origin, such as the locks of a hash table, count as one.
 *   record     The count of one mutex's acquires in one process. Only its holder writes it.
 *   module     The program's file, or one of its libraries.
 */
#ifndef SB_LOCKS_PRELOAD_PROFILE_H
#define SB_LOCKS_PRELOAD_PROFILE_H

#include "locks/preload/protocol.h"

#include <stealbench/base.h>

enum {
    SB_PROFILE_EVENTS = 1 << 17,
    SB_PROFILE_PLACES = 1 << 14,
    SB_PROFILE_RECORDS = 1 << 14,
    SB_PROFILE_WANTED_BITS = 16,
    SB_PROFILE_FRAMES = 8,
    SB_PROFILE_MODULES = 256,
    SB_PROFILE_PATH_SIZE = 1024,
    SB_PROFILE_NAME_SIZE = 16,
    SB_PROFILE_SPIN_SAMPLING = 61 /* one hold of a spin lock in so many is timed */
};

/* What a thread can wait on. The locks come first. */
typedef enum {
    SB_ON_MUTEX,
    SB_ON_RWLOCK,
    SB_ON_SPIN_LOCK,
    SB_ON_BARRIER,
    SB_ON_CONDITION,
    SB_ON_SEMAPHORE,
    SB_ON_FUTEX,
    SB_ON_JOIN,
    SB_ON_OPENMP_BARRIER,
    SB_ON_OPENMP_WORK /* a thread of the team, between two parallel regions */
} sb_wait_kind;

typedef enum {
    SB_EVENT_WAIT_BEGINS,   /* kind, object, place, origin; for a mutex also holder and record */
    SB_EVENT_WAIT_ENDS,     /* gave_up; for a mutex also record */
    SB_EVENT_WAKE,          /* object, place: of the call, or of the acquire that is released */
    SB_EVENT_HOLD,          /* object, ns, record: a sample of how long a lock is held */
    SB_EVENT_THREAD_STARTS, /* object: the creator's thread id; place: the start function */
    SB_EVENT_THREAD_ENDS,   /* object: its pthread_t; name; ns: its CPU time */
    SB_EVENT_PROCESS_ENDS   /* from the thread that exits; ns: the CPU time of the process */
} sb_profile_event_type;

typedef struct {
    uint32_t lap; /* of the ring, from 1. It is written last. */
    uint8_t type, kind;
    bool gave_up; /* the wait timed out or was interrupted */
    int32_t pid, tid;
    int64_t time, ns;
    uint64_t object;
    uint16_t place, origin, holder;
    uint16_t record; /* its index plus 1, or 0 */
    char name[SB_PROFILE_NAME_SIZE];
} sb_profile_event;

typedef struct {
    uint32_t module; /* its index plus 1, or 0 after the last frame */
    uint64_t offset; /* the address as the module's file gives it */
} sb_profile_address;

typedef enum { SB_PLACE_USES, SB_PLACE_MAKES, SB_PLACE_IS_SYMBOL } sb_place_role;

typedef struct {
    _Atomic uint64_t hash; /* 0 while the entry is free */
    sb_place_role role;
    /* Return addresses, innermost first, or the one address of a variable or a function. */
    sb_profile_address frames[SB_PROFILE_FRAMES];
} sb_place;

typedef struct {
    _Alignas(SB_CACHE_LINE) const void *mutex;
    int32_t pid;
    uint16_t origin, first_use;
    uint64_t acquires, next_sample;
} sb_mutex_record;

typedef struct {
    sb_tally tally;
    _Atomic uint64_t record_count, module_count; /* they may pass their limits */
    atomic_bool omits_quiet_mutexes;
    _Alignas(2 * SB_CACHE_LINE) _Atomic uint64_t events_read;
    atomic_bool is_full; /* nearly so: set by a writer, and cleared by the reader */
    _Alignas(2 * SB_CACHE_LINE) _Atomic uint64_t events_begun;
    _Atomic uint64_t events_lost;
    _Alignas(SB_CACHE_LINE) sb_profile_event events[SB_PROFILE_EVENTS];
    _Atomic uint16_t wakes_wanted[1 << SB_PROFILE_WANTED_BITS]; /* by the hash of an address */
    sb_place places[SB_PROFILE_PLACES];
    sb_mutex_record records[SB_PROFILE_RECORDS];
    struct {
        atomic_bool is_ready;
        char path[SB_PROFILE_PATH_SIZE];
    } modules[SB_PROFILE_MODULES];
} sb_profile_file;

#endif
