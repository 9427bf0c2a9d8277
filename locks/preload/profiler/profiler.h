/*
 * The profiler: the interposer as `stealbench contention` preloads it. Every call goes on to glibc,
 * and those that wait or wake leave events. profile.h defines the terms.
 */
#ifndef SB_LOCKS_PRELOAD_PROFILER_H
#define SB_LOCKS_PRELOAD_PROFILER_H

#include "locks/preload/preload.h"
#include "locks/preload/profile.h"

#pragma GCC visibility push(hidden)

extern sb_profile_file *sb_profile;
extern const sb_preload_calls sb_profiled;

typedef struct {
    const char *name;
    void *function;
} sb_next_function;

/* The function of that name that the program would have called. The linker lists them all, and they
 * are found at the start: later, dlsym could wait for a constructor that waits for this thread. */
#define SB_NEXT(name)                                                                              \
    ({                                                                                             \
        static sb_next_function next __attribute__((section("sb_next"), used)) = {#name, NULL};    \
        (__typeof__(&(name)))sb_found(&next);                                                      \
    })
void *sb_found(const sb_next_function *next);

/* Fills in the time and the thread. */
void sb_emit(sb_profile_event event);

/* The pair of hooks around every wait, and the call before whatever may end one. */
void sb_wait_begins(sb_wait_kind kind, const void *object, uint16_t place);
void sb_wait_ends(bool gave_up);
void sb_wakes(const void *object, uint16_t place);

/* The same pair for a mutex, of which more is known. */
void sb_mutex_wait_begins(const void *mutex, uint16_t place, uint16_t holder, uint16_t record);
void sb_mutex_wait_ends(bool gave_up, uint16_t record);

/* After an acquire, and in place of sb_wakes before the release, which then blames the acquire. */
void sb_holds(const void *lock, uint16_t place, bool is_timed, uint16_t record);
void sb_releases(const void *lock);

#define CALLER __builtin_return_address(0)

/* The place from which the program called the function that uses this. */
#define SB_HERE() sb_place_of_call(CALLER, SB_PLACE_USES)
uint16_t sb_place_of_call(const void *caller, sb_place_role role);

/* The place of a variable or a function, or 0 if the address is in no module. */
uint16_t sb_place_of_symbol(const void *address);

/* `place` becomes the origin of an object that has none. */
uint16_t sb_origin_of(const void *object, uint16_t place);

/* For the function that initialises `object`. */
#define SB_MAKES(object) sb_set_origin(object, CALLER)
void sb_set_origin(const void *object, const void *caller);

void sb_places_start(void);

#pragma GCC visibility pop

#endif
