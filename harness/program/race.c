#include "harness/program/race.h"

#include "harness/output/columns.h"
#include "harness/plan/metrics.h"
#include "harness/study/estimate.h"
#include "harness/trial/block.h"
#include "workloads/measure/random.h"

#include <math.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>

enum {
    MOST_ROUNDS_A_HALVING = 6,
    PATIENCE = 4, /* a candidate is stopped after so many times the program's usual run */
    FEWEST_PAIRS = SB_FEWEST_BLOCKS,
    FIRST_LOOK = 8, /* pairs; the number doubles for each later look */
    LOOKS = 4,
    MOST_PAIRS = FIRST_LOOK << (LOOKS - 1)
};

const double sb_race_margin = 0.03;
static const double search_share = 0.6;     /* of the budget */
static const double hopeless = 2;           /* times behind the leader */
static const double widest_interval = 1.25; /* high over low, while there is time to narrow it */
static const int64_t least_patience_ns = 1000000000;

/* The looks share 5%, so that stopping at any of them keeps the interval true. */
static const double level = 0.05 / LOOKS;

typedef struct {
    sb_race *race;
    sb_candidate *usual; /* the program as it is */
    int64_t usual_result;
    size_t rounds;
    uint64_t random;
    sb_error *error;
} runner;

static double left_ns(const runner *self, double share) {
    const sb_race *race = self->race;
    return race->budget_ns
               ? share * (double)race->budget_ns - (double)(sb_now() - race->progress.started)
               : INFINITY;
}

static sb_candidate_list challengers(const runner *self) {
    sb_candidate_list all = self->race->candidates->all, in = {0};
    for (size_t i = 1; i < all.count; i++)
        if (!all.items[i]->is_out)
            SB_APPEND(in, all.items[i]);
    return in;
}

static double metric_of(const sb_candidate *candidate, const sb_trial_row *row,
                        const char *metric) {
    return sb_row_metric(row, candidate->spec.workload, (sb_strings){0}, metric);
}

/* Without a pthread mutex in the program, one lock tells about them all. */
static void give_up_locks(runner *self, const char *note) {
    sb_candidates *candidates = self->race->candidates;
    sb_strings_add(&candidates->notes, sb_format("No other lock was tried: %s.", note));
    for (size_t i = 0; i < candidates->all.count; i++)
        candidates->all.items[i]->is_out |= candidates->all.items[i]->changes[SB_ASPECT_LOCK].count;
}

static void drop(runner *self, sb_candidate *candidate, const sb_trial_row *row) {
    candidate->is_out = true;
    if (row->status == SB_STATUS_SKIPPED && candidate->changes[SB_ASPECT_LOCK].count)
        give_up_locks(self, row->note);
    else if (row->status == SB_STATUS_TIMEOUT)
        candidate->mishap =
            sb_format("stopped after %s", sb_duration_text((double)candidate->spec.timeout_ns));
    else
        candidate->mishap = sb_format("%s: %s", sb_status_name(row->status), row->note);
}

/* False ends the race. A candidate that fails only drops out, and its row is not `measured`. */
static bool run_once(runner *self, sb_candidate *candidate, sb_trial_row *row) {
    sb_race *race = self->race;
    sb_trial_spec *spec = &candidate->spec;
    bool is_usual = candidate == self->usual;
    spec->timeout_ns = race->timeout_ns ? race->timeout_ns
                       : is_usual       ? spec->workload->least_timeout_ns
                                  : (int64_t)(PATIENCE * self->usual->cost_ns) + least_patience_ns;
    if (race->budget_ns)
        sb_progress_show(&race->progress, race->runs, left_ns(self, 1), "");
    int failure = sb_trial_execute(spec, row);
    if (failure)
        return SB_FAIL(self->error, "cannot start a trial: %s", strerror(-failure));
    if (race->runs++ == 0)
        self->usual_result = row->result;
    if (row->measured && sb_spec_must_agree(spec))
        sb_row_expect_result(row, self->usual_result);
    candidate->cost_ns = (double)row->cost_ns;
    if (!row->measured && is_usual)
        return SB_FAIL(self->error, "as it is, the trial is %s: %s", sb_status_name(row->status),
                       row->note);
    if (!row->measured)
        drop(self, candidate, row);
    else if (isnan(metric_of(candidate, row, race->metric)))
        return SB_FAIL(self->error, "--metric: %s is not measured; a latency needs its pattern",
                       race->metric);
    return true;
}

static bool run_round(runner *self) {
    sb_candidate_list order = challengers(self);
    SB_APPEND(order, self->usual);
    for (size_t left = order.count; left > 0; left--) {
        size_t chosen = sb_random_next(&self->random) % left;
        sb_candidate *candidate = order.items[chosen];
        order.items[chosen] = order.items[left - 1];
        sb_trial_row row;
        if (candidate->is_out)
            continue;
        if (!run_once(self, candidate, &row))
            return false;
        while (candidate->values.count < self->rounds)
            SB_APPEND(candidate->values, NAN);
        SB_APPEND(candidate->values, metric_of(candidate, &row, self->race->metric));
        candidate->runs += row.measured;
    }
    self->rounds++;
    return true;
}

/* The logarithm of how many times better `values` are than `usual`. */
static sb_estimate log_gain(const sb_race *race, const double *values, const double *usual,
                            size_t count) {
    return sb_metric_define(race->metric).better == SB_HIGHER_IS_BETTER
               ? sb_estimate_log_ratio(values, usual, count)
               : sb_estimate_log_ratio(usual, values, count);
}

double sb_race_lead(const sb_race *race, const sb_candidate *candidate) {
    const sb_candidate *usual = race->candidates->all.items[0];
    return exp(
        log_gain(race, candidate->values.items, usual->values.items, candidate->values.count).mean);
}

static int by_lead(const void *a, const void *b, void *race) {
    double left = sb_race_lead(race, *(sb_candidate *const *)a);
    double right = sb_race_lead(race, *(sb_candidate *const *)b);
    return (left < right) - (left > right);
}

static sb_candidate_list ranking(const runner *self) {
    sb_candidate_list in = challengers(self);
    if (in.count)
        qsort_r((void *)in.items, in.count, sizeof(sb_candidate *), by_lead, self->race);
    return in;
}

static void keep_best(const runner *self, size_t count) {
    sb_candidate_list ranked = ranking(self);
    double best = ranked.count ? fmax(sb_race_lead(self->race, ranked.items[0]), 1) : 1;
    for (size_t i = 0; i < ranked.count; i++)
        ranked.items[i]->is_out =
            i >= count || sb_race_lead(self->race, ranked.items[i]) * hopeless < best;
}

/* Those that dropped out count too: a lock may help, though far less than fewer threads do. */
static bool combine_best_aspects(runner *self) {
    sb_candidates *candidates = self->race->candidates;
    sb_candidate *parents[SB_ASPECT_COUNT] = {0};
    for (size_t aspect = 0; aspect < SB_ASPECT_COUNT; aspect++) {
        double best = 1 + sb_race_margin;
        for (size_t i = 1; i < candidates->all.count; i++) {
            sb_candidate *each = candidates->all.items[i];
            if (each->changes[aspect].count && !each->mishap &&
                sb_race_lead(self->race, each) > best) {
                best = sb_race_lead(self->race, each);
                parents[aspect] = each;
            }
        }
    }
    return candidates->all.count == SB_MOST_CANDIDATES ||
           sb_candidates_combine(candidates, parents, self->error);
}

static bool round_fits(const runner *self) {
    sb_candidate_list in = challengers(self);
    double cost_ns = self->usual->cost_ns;
    for (size_t i = 0; i < in.count; i++)
        cost_ns += in.items[i]->runs ? in.items[i]->cost_ns : self->usual->cost_ns;
    return in.count > 0 && cost_ns <= left_ns(self, search_share);
}

/* Leaves out the candidates for which there is no time. */
static bool fit_budget(runner *self) {
    sb_candidates *candidates = self->race->candidates;
    double run_ns = self->usual->cost_ns;
    double fitting = floor(left_ns(self, 1) / run_ns) - 1 - 2 * FEWEST_PAIRS;
    double needed_ns = run_ns * (double)(candidates->all.count + 1) / search_share;
    const char *advice = sb_format("--budget %.0fs would try every setting",
                                   ceil((needed_ns + 2 * FEWEST_PAIRS * run_ns) / 1e9));
    if (fitting < 1 && candidates->all.count > 1)
        return SB_FAIL(self->error, "one run takes %s, too long for the budget; %s",
                       sb_duration_text(run_ns), advice);
    if (fitting < (double)candidates->all.count - 1) {
        SB_APPEND(candidates->notes, sb_format("There was time for %.0f of %zu settings; %s.",
                                               fitting, candidates->all.count - 1, advice));
        candidates->all.count = (size_t)fitting + 1;
    }
    return true;
}

static bool search(runner *self) {
    /* Halving all the way takes about two rounds of everyone for each round of a halving. */
    double round_ns = self->usual->cost_ns * (double)(self->race->candidates->all.count + 2);
    size_t step =
        (size_t)fmin(fmax(left_ns(self, search_share) / (2 * round_ns), 1), MOST_ROUNDS_A_HALVING);
    do {
        if (!run_round(self))
            return false;
        size_t count = challengers(self).count;
        keep_best(self, self->rounds % step ? count : (count + 1) / 2);
        if (self->rounds == step && !combine_best_aspects(self))
            return false;
    } while (round_fits(self) && (challengers(self).count > 1 || self->rounds < step));
    sb_candidate_list in = challengers(self);
    for (size_t i = 0; i < in.count; i++)
        in.items[i]->is_out = in.items[i]->runs == 0;
    in = ranking(self);
    if (in.count && sb_race_lead(self->race, in.items[0]) > 1)
        self->race->winner = in.items[0];
    return true;
}

static sb_gain interval_of(sb_estimate estimate) {
    double inside = 0, outside = 64;
    for (int halvings = 0; halvings < 40; halvings++) {
        double middle = (inside + outside) / 2;
        *(sb_estimate_p_value(estimate, estimate.mean + middle, 0) > level ? &inside : &outside) =
            middle;
    }
    return (sb_gain){exp(estimate.mean), exp(estimate.mean - outside),
                     exp(estimate.mean + outside)};
}

static bool confirm(runner *self) {
    sb_race *race = self->race;
    sb_candidate *pair[] = {race->winner, self->usual};
    double values[2][MOST_PAIRS], cpu_ns[2][MOST_PAIRS];
    for (size_t look = FIRST_LOOK; race->pairs < MOST_PAIRS;) {
        size_t first = sb_random_next(&self->random) % 2;
        for (size_t turn = 0; turn < 2; turn++) {
            size_t side = first ^ turn;
            sb_trial_row row;
            if (!run_once(self, pair[side], &row))
                return false;
            if (!row.measured) {
                race->winner = NULL;
                return true;
            }
            values[side][race->pairs] = metric_of(pair[side], &row, race->metric);
            cpu_ns[side][race->pairs] = (double)row.cpu_ns / (double)row.ops;
        }
        bool is_last =
            ++race->pairs >= FEWEST_PAIRS && left_ns(self, 1) < pair[0]->cost_ns + pair[1]->cost_ns;
        if (race->pairs < look && !is_last)
            continue;
        look *= 2;
        race->gain = interval_of(log_gain(race, values[0], values[1], race->pairs));
        race->cpu_ratio = exp(sb_estimate_log_ratio(cpu_ns[0], cpu_ns[1], race->pairs).mean);
        race->is_confirmed = race->gain.low > 1 && race->gain.ratio >= 1 + sb_race_margin;
        race->is_open = !race->is_confirmed && race->gain.high >= 1 + sb_race_margin;
        bool is_vague = race->is_confirmed && race->gain.high > widest_interval * race->gain.low;
        if (is_last || !(race->is_open || is_vague))
            break;
    }
    return true;
}

bool sb_race_run(sb_race *race, sb_error *error) {
    runner self = {.race = race,
                   .usual = race->candidates->all.items[0],
                   .random = race->seed,
                   .error = error};
    sb_progress_start(&race->progress);
    /* The first run fills the file cache, so it tells only how long a run takes. */
    sb_trial_row warm_up;
    bool finished = run_once(&self, self.usual, &warm_up) && fit_budget(&self) && search(&self) &&
                    (!race->winner || confirm(&self));
    sb_progress_erase(&race->progress);
    return finished;
}
