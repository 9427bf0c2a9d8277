/*
 * Hardware counters over every thread of a process, through perf_event_open.
 *
 * An event is a libpfm4 name and the CSV column that it fills. Counters run from the moment that
 * they are opened, and cover threads and children started after it; a slice is the difference of
 * two readings.
 */
#ifndef SB_HARNESS_COUNTERS_H
#define SB_HARNESS_COUNTERS_H

#include "harness/machine/cache_events.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SB_ALWAYS_OPEN_EVENTS = 6, /* more would exceed the counters of most CPUs */
    SB_USUAL_EVENTS = 8,
    SB_MAX_EVENTS = 34,
    SB_EVENT_NAME_SIZE = 128,
    SB_COUNTER_NOTE_SIZE = 768
};

typedef struct {
    char name[SB_EVENT_NAME_SIZE];
    char column[SB_EVENT_NAME_SIZE];
    uint32_t type; /* the encoding, as in perf_event_attr */
    uint64_t config, config1, config2;
    bool exclude_user, exclude_kernel; /* asked for by a modifier in the name */
    bool on_demand; /* it stays closed, and its cell empty, until sb_events_demand names it */
} sb_event;

typedef struct {
    bool switched_off; /* none is opened, as with --no-counters */
    unsigned count;
    sb_event list[SB_MAX_EVENTS];
} sb_events;

typedef struct {
    bool counted[SB_MAX_EVENTS]; /* false: an empty cell */
    uint64_t values[SB_MAX_EVENTS];
    const char *remarks[SB_MAX_EVENTS]; /* static texts; NULL for an exact count */
    char scope[8];                      /* "all", "user", or "" if nothing was counted */
    char note[SB_COUNTER_NOTE_SIZE];    /* what is missing or scaled, and why */
} sb_counts;

sb_cache_events sb_local_cache_events(void);

/* Sets `events` to cycles, instructions, cache_references, cache_misses, l1d_misses,
 * branch_misses, and on demand l2_misses and llc_misses. One that this kernel lacks is an empty
 * cell, not an error. */
void sb_events_default(sb_events *events);

/* Appends an event. Returns 0, -ENOENT for a name that libpfm4 does not know, -ENAMETOOLONG, or
 * -E2BIG past SB_MAX_EVENTS. */
int sb_events_add(sb_events *events, const char *name, const char *column);

/* Opens from now on the events that `metric` is made of. */
void sb_events_demand(sb_events *events, const char *metric);

typedef struct sb_counters sb_counters;

/* An event that cannot be opened only leaves its reason in the counts. NULL without memory.
 * With `from_exec`, only the programs that the caller's descendants execute are counted. */
sb_counters *sb_counters_open(const sb_events *events, bool from_exec);
void sb_counters_start(sb_counters *counters);
void sb_counters_stop(sb_counters *counters);
/* What was counted between each start and its stop, added up. With `from_exec`, `cpu_ns` is
 * what those programs used meanwhile, which shows whether the counters followed them. */
void sb_counters_read(const sb_counters *counters, int64_t cpu_ns, sb_counts *counts);
void sb_counters_close(sb_counters *counters);

/* The PMUs of a hybrid CPU, one for each kind of core. */
enum { SB_MAX_PMUS = 8 };
typedef struct {
    unsigned count;
    uint32_t types[SB_MAX_PMUS];
    uint32_t local; /* the type of the one that serves `cpu` */
} sb_core_pmus;

/* `devices` is /sys/bus/event_source/devices. */
sb_core_pmus sb_core_pmus_find(const char *devices, int cpu);

/* Writes the encodings whose counts add up to `event`'s, and returns how many there are. */
unsigned sb_event_parts(const sb_event *event, const sb_core_pmus *pmus,
                        sb_event parts[SB_MAX_PMUS]);

/* As the kernel returns it. An event runs for less time than it is enabled when it has to share. */
typedef struct {
    uint64_t value, enabled_ns, running_ns;
} sb_counter_reading;

typedef enum {
    SB_COUNT_EXACT,
    SB_COUNT_SCALED,
    SB_COUNT_NOT_SCHEDULED,
    SB_COUNT_STAYS_ZERO /* ever since it was opened, as on a PMU that only pretends to have it */
} sb_count_quality;

/* Sets `value` if the count is exact or scaled. */
sb_count_quality sb_counter_difference(sb_counter_reading start, sb_counter_reading stop,
                                       uint64_t *value);

/* What is wrong with `name`, the nearest name that this machine has, and the valid forms. */
const char *sb_event_complaint(const char *name);

#endif
