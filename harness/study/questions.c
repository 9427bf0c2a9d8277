#include "harness/study/questions.h"

#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"
#include "harness/study/samples.h"

#include <math.h>
#include <string.h>

/* Importances. A question of a headline experiment counts double. */
enum { OF_CLAIM = 1, OF_MATCH = 4, OF_ADVICE = 4, OF_DECISION = 4, HEADLINE_FACTOR = 2 };

/* A margin is a share of its bound, which would leave a bound of 0 without one. */
static const double least_margin = 1e-4;

typedef struct {
    sb_questions *found;
    sb_cell *cell;
    const sb_comparison *comparison;
} asker;

static void add(const asker *in, sb_question question, double importance) {
    question.importance = importance * (in->cell->lane->experiment->headline ? HEADLINE_FACTOR : 1);
    if (question.estimate.blocks > 0)
        SB_APPEND(*in->found, question);
}

static sb_estimate log_ratio(const sb_cell *cell, size_t arm, size_t other, const char *metric) {
    double values[SB_MOST_BLOCKS], others[SB_MOST_BLOCKS];
    size_t blocks = sb_samples_series(cell, arm, metric, values);
    sb_samples_series(cell, other, metric, others);
    return sb_estimate_log_ratio(values, others, blocks);
}

/* Arms of one configuration tie, whatever was measured. */
static void ask_ratio(const asker *in, size_t arm, size_t other, const char *metric,
                      double threshold, double importance) {
    const sb_arm *arms = in->comparison->arms.items;
    if (arms[arm].same_as != arms[other].same_as)
        add(in,
            (sb_question){in->cell, in->cell, arm, other, log_ratio(in->cell, arm, other, metric),
                          threshold, log1p(in->comparison->margin), 0},
            importance);
}

static sb_question bound_question(const asker *in, size_t arm, const char *metric, double bound) {
    double values[SB_MOST_BLOCKS], margin = in->comparison->margin;
    size_t blocks = sb_samples_series(in->cell, arm, metric, values);
    bool logarithmic;
    sb_estimate estimate = sb_estimate_value(values, blocks, &logarithmic);
    if (bound <= 0) { /* for what is never negative, one positive trial proves a positive mean */
        estimate.mean = logarithmic ? exp(estimate.mean) : estimate.mean;
        estimate.error = 0;
        logarithmic = false;
    }
    return (sb_question){.cell = in->cell,
                         .other_cell = in->cell,
                         .arm = arm,
                         .other_arm = arm,
                         .estimate = estimate,
                         .threshold = logarithmic ? log(bound) : bound,
                         .margin = logarithmic ? log1p(margin)
                                               : fmax(least_margin, fabs(bound) * margin)};
}

static const char *value_in_cell(const sb_comparison *comparison, size_t cell, const char *key) {
    const sb_key *axis = sb_keys_find(comparison->axes, key);
    return sb_comparison_cell_value(comparison, cell, (size_t)(axis - comparison->axes.items));
}

/* The cell that has the line's lesser value of its key, and is otherwise the same. */
static bool is_lesser_twin(const asker *in, const sb_expectation *line, size_t cell) {
    const sb_comparison *comparison = in->comparison;
    for (size_t i = 0; i < comparison->axes.count; i++) {
        bool varied = strcmp(comparison->axes.items[i].param->name, line->key) == 0;
        const char *own = sb_comparison_cell_value(comparison, in->cell->index, i);
        if (strcmp(sb_comparison_cell_value(comparison, cell, i), varied ? line->less : own) != 0)
            return false;
    }
    return true;
}

static void ask_gain(const asker *in, const sb_expectation *line, size_t arm, double importance) {
    const sb_comparison *comparison = in->comparison;
    if (strcmp(value_in_cell(comparison, in->cell->index, line->key), line->more) != 0)
        return;
    for (size_t i = 0; i < comparison->cell_count; i++) {
        if (!is_lesser_twin(in, line, i))
            continue;
        sb_cell *less = &in->cell->lane->cells[i];
        size_t baseline = comparison->baseline;
        sb_estimate gain = sb_estimate_difference(log_ratio(in->cell, arm, baseline, line->metric),
                                                  log_ratio(less, arm, baseline, line->metric));
        add(in, (sb_question){in->cell, less, arm, baseline, gain, 0, log1p(comparison->margin), 0},
            importance);
    }
}

static bool is_peer(const sb_comparison *comparison, size_t arm) {
    return comparison->ours.count > 0 &&
           sb_strings_find(comparison->ours, comparison->arms.items[arm].label) < 0;
}

/* `name` is a label, or else "all", "others" or "peers". */
static bool names_arm(const sb_comparison *comparison, const char *name, size_t arm) {
    int named = sb_comparison_find_arm(comparison, name);
    return named >= 0 ? (size_t)named == arm
                      : strcmp(name, "peers") != 0 || is_peer(comparison, arm);
}

static bool covers_cell(const asker *in, const sb_expectation *line) {
    for (size_t i = 0; i < line->where_keys.count; i++)
        if (strcmp(value_in_cell(in->comparison, in->cell->index, line->where_keys.items[i]),
                   line->where_values.items[i]) != 0)
            return false;
    return true;
}

/* +1 if more of the metric is better, and -1 if less. */
static double direction_of(const sb_comparison *comparison, const char *metric) {
    bool higher = strcmp(metric, comparison->metric) == 0
                      ? strcmp(comparison->better, "higher") == 0
                      : sb_metric_define(metric).better == SB_HIGHER_IS_BETTER;
    return higher ? 1 : -1;
}

static void ask_line(const asker *in, const sb_expectation *line, size_t arm, double importance) {
    const sb_comparison *comparison = in->comparison;
    if (line->key) {
        ask_gain(in, line, arm, importance);
    } else if (!line->other) {
        add(in, bound_question(in, arm, line->metric, line->value), importance);
    } else {
        double threshold = isnan(line->value) ? 0 : log(line->value);
        threshold *=
            direction_of(comparison, line->metric) * (strcmp(line->kind, "beats") ? -1 : 1);
        for (size_t other = 0; other < comparison->arms.count; other++)
            if (other != arm && names_arm(comparison, line->other, other))
                ask_ratio(in, arm, other, line->metric, threshold, importance);
    }
}

/* A peer meets the arm of ours that a line first sets against it, and else our first. */
static void ask_matches(const asker *in, size_t peer) {
    const sb_comparison *comparison = in->comparison;
    sb_strings met = {0};
    for (size_t i = 0; i < comparison->expectations.count; i++) {
        const sb_expectation *line = &comparison->expectations.items[i];
        size_t before = met.count;
        if (line->other && names_arm(comparison, line->other, peer) &&
            sb_strings_find(comparison->ours, line->arm) >= 0 &&
            sb_strings_add(&met, line->metric) == before)
            ask_ratio(in, (size_t)sb_comparison_find_arm(comparison, line->arm), peer, line->metric,
                      0, OF_MATCH);
    }
    if (sb_strings_find(met, comparison->metric) < 0)
        ask_ratio(in, (size_t)sb_comparison_find_arm(comparison, comparison->ours.items[0]), peer,
                  comparison->metric, 0, OF_MATCH);
}

/* Asks whether the arm meets each requirement, and tells whether it seems to, and has data. */
static bool ask_eligibility(const asker *in, size_t arm) {
    bool eligible = bound_question(in, arm, in->comparison->metric, 1).estimate.blocks > 0;
    for (size_t i = 0; i < in->comparison->requirements.count; i++) {
        const sb_requirement *line = &in->comparison->requirements.items[i];
        sb_question question = bound_question(in, arm, line->metric, line->bound);
        add(in, question, OF_DECISION);
        eligible &= line->at_least ? question.estimate.mean >= question.threshold
                                   : question.estimate.mean <= question.threshold;
    }
    return eligible;
}

/* The choice is settled once the leader has beaten or tied each other eligible arm. */
static void ask_decision(const asker *in) {
    const sb_comparison *comparison = in->comparison;
    double direction = direction_of(comparison, comparison->metric);
    SB_LIST(size_t) eligible = {0};
    size_t leader = 0;
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        if (!ask_eligibility(in, arm))
            continue;
        if (eligible.count == 0 ||
            direction * log_ratio(in->cell, arm, leader, comparison->metric).mean > 0)
            leader = arm;
        SB_APPEND(eligible, arm);
    }
    for (size_t i = 0; i < eligible.count; i++)
        ask_ratio(in, leader, eligible.items[i], comparison->metric, 0, OF_DECISION);
}

static bool names_its_advice(const sb_experiment *experiment) {
    for (size_t i = 0; i < experiment->comparisons.count; i++) {
        const sb_comparison *comparison = experiment->comparisons.items[i];
        for (size_t j = 0; j < comparison->expectations.count; j++)
            if (*comparison->expectations.items[j].tests)
                return true;
    }
    return false;
}

/* In a file that names no advice, each comparison is a piece of advice and a decision. */
static void ask_cell(const asker *in, bool any_decides) {
    const sb_comparison *comparison = in->comparison;
    bool annotated = names_its_advice(in->cell->lane->experiment);
    for (size_t i = 0; i < comparison->expectations.count; i++) {
        const sb_expectation *line = &comparison->expectations.items[i];
        for (size_t arm = 0; covers_cell(in, line) && arm < comparison->arms.count; arm++)
            if (names_arm(comparison, line->arm, arm))
                ask_line(in, line, arm, *line->tests || !annotated ? OF_ADVICE : OF_CLAIM);
    }
    for (size_t arm = 0; arm < comparison->arms.count; arm++)
        if (is_peer(comparison, arm))
            ask_matches(in, arm);
    if (*comparison->decides || comparison->requirements.count || !annotated || !any_decides)
        ask_decision(in);
}

sb_questions sb_questions_of(const sb_schedule *schedule) {
    sb_questions found = {0};
    bool any_decides = false;
    for (size_t i = 0; i < schedule->lane_count; i++)
        any_decides |= *schedule->lanes[i].comparison->decides != '\0';
    for (size_t i = 0; i < schedule->cells.count; i++) {
        sb_cell *cell = schedule->cells.items[i];
        if (cell->lane->comparison->sequential)
            ask_cell(&(asker){&found, cell, cell->lane->comparison}, any_decides);
    }
    return found;
}
