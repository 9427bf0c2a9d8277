/* What many probes say about the first two cores, and about a pair that hwloc calls siblings. */
#ifndef SB_HARNESS_PLACEMENT_SURVEY_H
#define SB_HARNESS_PLACEMENT_SURVEY_H

#include "harness/machine/pair_probe.h"
#include "harness/machine/topology.h"

typedef struct {
    int cpus[2];
    unsigned probes; /* 0 if there is no such pair */
    unsigned counts[SB_DISTANCE_COUNT];
    double line_ns[SB_DISTANCE_COUNT]; /* medians, as are the next two; NAN without a probe */
    double memory_ns, clock_ghz;
    /* Of the probes that could tell: those in which the first CPU added much more slowly than in
     * the best ones, because something else used its core. A core that is always shared shows 0. */
    double contended_share;
} sb_pair_survey;

/* Sleeps before each probe, so that a host may move the CPUs. That is over 1 ms a probe. */
sb_pair_survey sb_survey_pair(const sb_topology *topology, sb_placement placement, unsigned probes);

sb_pair_survey sb_survey_of(const sb_probe *probes, unsigned count);

/* The share of the probes that could tell which found siblings; NAN if too few could tell. */
double sb_survey_sibling_share(const sb_pair_survey *survey);

#endif
