/*
 * Tells by timing alone how far apart two CPUs are. The host of a virtual machine moves its CPUs
 * without telling the guest, so the answer holds only for the moment.
 *
 * Each test compares two timings of the same probe, so none needs a figure for a model of CPU:
 *
 *     siblings      Multiplications are slower while the other CPU multiplies than while it pauses.
 *     near or far   A cache line comes from the other CPU much sooner than from memory, or not.
 */
#ifndef SB_HARNESS_PAIR_PROBE_H
#define SB_HARNESS_PAIR_PROBE_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    SB_DISTANCE_UNKNOWN,  /* the probe was disturbed, or its timings contradict each other */
    SB_DISTANCE_SIBLINGS, /* two hardware threads of one core */
    SB_DISTANCE_NEAR,     /* two cores that share a cache */
    SB_DISTANCE_APART,    /* two cores, neither clearly near nor clearly far */
    SB_DISTANCE_FAR,      /* two cores on different chiplets or sockets */
    SB_DISTANCE_MIXED,    /* of several probes: they found different distances */
} sb_distance;

enum { SB_DISTANCE_COUNT = SB_DISTANCE_MIXED + 1, SB_PROBE_ROUNDS = 7 };

/* What one probe times, in nanoseconds. Each round of `line` uses a fresh cache line. */
typedef struct {
    double beside_pause[SB_PROBE_ROUNDS], beside_work[SB_PROBE_ROUNDS];
    double line[SB_PROBE_ROUNDS], memory[SB_PROBE_ROUNDS];
} sb_probe_timings;

/* The numbers are NAN if the probe did not finish. */
typedef struct {
    sb_distance distance;
    double line_ns;   /* for a cache line to move one way */
    double memory_ns; /* for a load that misses every cache */
    double add_ipc;   /* additions a cycle on the first CPU; fewer while its core is shared */
    double clock_ghz;
} sb_probe;

extern const sb_probe sb_no_probe;

/* Starts a thread on each CPU, and joins both. It takes a fraction of a millisecond, and gives up
 * after a few milliseconds if other work holds the CPUs. */
sb_probe sb_probe_pair(const int cpus[2]);

sb_distance sb_distance_of(const sb_probe_timings *timings);
bool sb_distance_is_two_cores(sb_distance distance);

/* As in the column `cpu_distance`. */
const char *sb_distance_name(sb_distance distance);

/* Several probes as one: the means of their numbers, and the distance that they agree on. */
sb_probe sb_probes_merge(const sb_probe *probes, size_t count);

#endif
