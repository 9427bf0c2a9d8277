#include "harness/machine/placement_survey.h"

#include "harness/machine/pair_search.h"
#include "workloads/measure/quantile.h"

#include <math.h>
#include <string.h>

enum { FEWEST_THAT_TELL = 5 };

static const double contended_speed = 0.8; /* of the best */

/* Of the probes with that distance, or with any known one for SB_DISTANCE_UNKNOWN. */
static double quantile_of(const sb_probe *probes, unsigned count, sb_distance distance,
                          size_t member, double share) {
    double *values = sb_arena_alloc(count + 1, sizeof *values);
    size_t used = 0;
    for (const sb_probe *each = probes; each < probes + count; each++)
        if (each->distance != SB_DISTANCE_UNKNOWN &&
            (distance == SB_DISTANCE_UNKNOWN || each->distance == distance))
            memcpy(&values[used++], (const char *)each + member, sizeof *values);
    return sb_quantile(values, used, share);
}

sb_pair_survey sb_survey_of(const sb_probe *probes, unsigned count) {
    const sb_distance any = SB_DISTANCE_UNKNOWN;
    sb_pair_survey survey = {
        .probes = count,
        .line_ns = {NAN},
        .memory_ns = quantile_of(probes, count, any, offsetof(sb_probe, memory_ns), 0.5),
        .clock_ghz = quantile_of(probes, count, any, offsetof(sb_probe, clock_ghz), 0.5)};
    for (int each = SB_DISTANCE_SIBLINGS; each < SB_DISTANCE_COUNT; each++)
        survey.line_ns[each] =
            quantile_of(probes, count, (sb_distance)each, offsetof(sb_probe, line_ns), 0.5);
    double best = quantile_of(probes, count, any, offsetof(sb_probe, add_ipc), 0.95), slow = 0;
    for (const sb_probe *each = probes; each < probes + count; each++) {
        survey.counts[each->distance]++;
        slow += each->distance != any && each->add_ipc < contended_speed * best;
    }
    unsigned told = count - survey.counts[any];
    survey.contended_share = told >= FEWEST_THAT_TELL ? slow / told : NAN;
    return survey;
}

sb_pair_survey sb_survey_pair(const sb_topology *topology, sb_placement placement,
                              unsigned probes) {
    int cpus[2];
    if (probes == 0 || sb_topology_place(topology, placement, 2, cpus) < 2)
        return sb_survey_of(&sb_no_probe, 0);
    sb_probe *results = sb_arena_alloc(probes, sizeof *results);
    for (unsigned i = 0; i < probes; i++) {
        sb_pair_let_move();
        results[i] = sb_probe_pair(cpus);
    }
    sb_pair_survey survey = sb_survey_of(results, probes);
    memcpy(survey.cpus, cpus, sizeof cpus);
    return survey;
}

double sb_survey_sibling_share(const sb_pair_survey *survey) {
    unsigned told = survey->probes - survey->counts[SB_DISTANCE_UNKNOWN];
    return told >= FEWEST_THAT_TELL ? (double)survey->counts[SB_DISTANCE_SIBLINGS] / told : NAN;
}
