/*
 * The machine as `doctor` and machine.json tell it: its facts, and what will distort results.
 * Nothing here names a host, a user or a path of theirs.
 */
#ifndef SB_HARNESS_MACHINE_H
#define SB_HARNESS_MACHINE_H

#include "harness/machine/conditions.h"
#include "harness/machine/counters.h"
#include "harness/machine/placement_survey.h"

#include <stdio.h>

typedef struct {
    const char *column;
    const char *problem; /* NULL if it counts */
    const char *meaning; /* on this CPU; NULL where the column's name says it all */
} sb_event_verdict;

typedef struct {
    const sb_topology *topology;
    const char *architecture, *kernel;
    sb_conditions conditions;
    sb_counts usual; /* the check of the usual events */
    SB_LIST(sb_event_verdict) events;
    sb_pair_survey cores, siblings; /* a pair of each, as hwloc names them */
    double clock_ghz;
    double clock_check; /* counted cycles for each estimated one, or NAN */
} sb_machine;

typedef struct {
    const char *what, *fix;
} sb_warning;

typedef SB_LIST(sb_warning) sb_warnings;

/* Without its local suffix, which can name its builder or host. */
const char *sb_kernel_version(void);

/* `events` starts with the usual ones. `root` is as for sb_conditions_read. */
sb_machine sb_machine_survey(const char *root, const sb_topology *topology,
                             const sb_events *events);

/* Replaces the few probes of a survey with so many of each pair. */
void sb_machine_probe(sb_machine *machine, unsigned probes);

sb_warnings sb_machine_warnings(const sb_machine *machine);

/* One line that tells how to get the counters that this user is refused, or NULL. */
const char *sb_counters_advice(const sb_machine *machine);

/* machine.json. The caller checks `out` for a failed write when it closes it. */
void sb_machine_write(FILE *out, int format, const sb_machine *machine, double work_steps_per_ns);

#endif
