#include "workloads/measure/histogram.h"

#include "workloads/measure/side_file.h"

#include <inttypes.h>
#include <string.h>

enum { MILLE = 1000, MIN_SAMPLES_BEYOND = 10, LETTERS = 26 };

static const struct {
    const char *metric;
    unsigned per_mille;
} percentiles[] = {{"p50_ns", 500}, {"p99_ns", 990}, {"p999_ns", 999}};

void sb_histogram_clear(sb_histogram *histogram) {
    memset(histogram, 0, sizeof *histogram);
}

void sb_histogram_merge(sb_histogram *into, const sb_histogram *from) {
    for (unsigned bucket = 0; bucket < SB_HISTOGRAM_BUCKETS; bucket++)
        into->counts[bucket] += from->counts[bucket];
    into->samples += from->samples;
    if (from->max_ns > into->max_ns)
        into->max_ns = from->max_ns;
}

static uint64_t upper_ns(const sb_histogram *histogram, uint64_t bucket) {
    uint64_t shift = bucket < SB_HISTOGRAM_STEPS ? 0 : bucket / SB_HISTOGRAM_STEPS - 1;
    uint64_t upper = ((bucket - shift * SB_HISTOGRAM_STEPS + 1) << shift) - 1;
    bool open_ended = bucket == SB_HISTOGRAM_BUCKETS - 1;
    return open_ended || upper > histogram->max_ns ? histogram->max_ns : upper;
}

static uint64_t rank_of(const sb_histogram *histogram, unsigned per_mille) {
    return (histogram->samples * per_mille + MILLE - 1) / MILLE;
}

uint64_t sb_histogram_percentile(const sb_histogram *histogram, unsigned per_mille) {
    uint64_t rank = rank_of(histogram, per_mille), seen = 0;
    for (unsigned bucket = 0; bucket < SB_HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->counts[bucket];
        if (seen > 0 && seen >= rank)
            return upper_ns(histogram, bucket);
    }
    return histogram->max_ns;
}

/* Whether the percentile would leave its bucket if the doubtful samples were longer. */
static bool is_lower_bound(const sb_histogram *all, const sb_histogram *cut_off,
                           sb_cut_off_kind kind, unsigned per_mille) {
    uint64_t rank = rank_of(all, per_mille), seen = 0, doubtful = 0;
    for (unsigned bucket = 0; bucket < SB_HISTOGRAM_BUCKETS && seen < rank; bucket++) {
        seen += all->counts[bucket];
        doubtful = cut_off->counts[bucket] + (kind == SB_CUT_OFF_STARVED ? doubtful : 0);
    }
    return seen < rank + doubtful;
}

/* A bucket is its distance from the one before, as a letter if one fits, then its count unless that
 * is 1. Thousands of histograms must fit in a repository. */
static void write_buckets(FILE *file, const void *data) {
    const sb_histogram *histogram = data;
    fprintf(file, "%" PRIu64 ",", histogram->max_ns);
    int previous = -1;
    for (int bucket = 0; bucket < SB_HISTOGRAM_BUCKETS; bucket++) {
        uint64_t count = histogram->counts[bucket];
        if (count == 0)
            continue;
        if (bucket - previous <= LETTERS)
            fputc('a' + bucket - previous - 1, file);
        else
            fprintf(file, "(%d)", bucket - previous);
        if (count > 1)
            fprintf(file, "%" PRIu64, count);
        previous = bucket;
    }
}

static void report_ns(sb_trial *trial, const char *metric, uint64_t value, bool is_bound) {
    (is_bound ? sb_trial_report_at_least : sb_trial_report)(trial, metric, (double)value);
}

sb_outcome sb_histogram_report_cut_off(const sb_histogram *all, const sb_histogram *cut_off,
                                       sb_cut_off_kind kind, sb_trial *trial) {
    sb_trial_report(trial, "samples", (double)all->samples);
    if (all->samples == 0)
        return sb_trial_note(trial, SB_OK, "no latency samples");
    bool any_cut_off = cut_off && cut_off->samples > 0;
    report_ns(trial, "max_ns", all->max_ns,
              any_cut_off && (kind == SB_CUT_OFF_STARVED || cut_off->max_ns >= all->max_ns));
    for (size_t i = 0; i < sizeof percentiles / sizeof *percentiles; i++) {
        unsigned per_mille = percentiles[i].per_mille;
        unsigned needed = MIN_SAMPLES_BEYOND * MILLE / (MILLE - per_mille);
        if (all->samples >= needed)
            report_ns(trial, percentiles[i].metric, sb_histogram_percentile(all, per_mille),
                      any_cut_off && is_lower_bound(all, cut_off, kind, per_mille));
        else
            sb_trial_note(trial, SB_OK, "%s needs %u samples", percentiles[i].metric, needed);
    }
    return sb_side_file_write(trial, "histograms", write_buckets, all);
}

sb_outcome sb_histogram_report(const sb_histogram *histogram, sb_trial *trial) {
    return sb_histogram_report_cut_off(histogram, NULL, SB_CUT_OFF_STARVED, trial);
}
