#include "harness/program/tuner.h"

#include "harness/output/columns.h"
#include "harness/trial/block.h"
#include "workloads/command/keys.h"
#include "workloads/measure/random.h"

#include <errno.h>
#include <math.h>

#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>

enum {
    MOST_ROUNDS_A_HALVING = 6,
    MOST_PRUNING_ROUNDS = 16,
    FEWEST_PAIRS = 3,
    PAIRS_TO_GIVE_UP = 8,
    MOST_PAIRS = 50,
    PATIENCE = 4 /* a candidate is stopped after so many times the program's usual run */
};

const double sb_least_gain = 1.03;
static const double search_until = 0.5, prune_until = 0.7; /* shares of the budget */
static const double hopeless = 2;                          /* times behind the leader */
static const int64_t least_patience_ns = 1000000000;

typedef struct {
    sb_tuner *tuner;
    sb_candidates *candidates;
    sb_candidate *usual;
    int64_t usual_result;
    size_t rounds; /* that have begun */
    uint64_t random;
    sb_error *error;
} runner;

static size_t rounds_within(const sb_candidate *candidate, sb_rounds rounds) {
    size_t count = candidate->figures[0].count, end = rounds.end < count ? rounds.end : count;
    return end > rounds.first ? end - rounds.first : 0;
}

sb_interval sb_candidate_mean(const sb_candidate *candidate, sb_figure figure, sb_rounds rounds) {
    size_t count = rounds_within(candidate, rounds);
    return sb_mean(count ? candidate->figures[figure].items + rounds.first : NULL, count);
}

sb_interval sb_candidate_gain(const sb_candidate *candidate, const sb_candidate *other,
                              sb_rounds rounds) {
    rounds.end = rounds.first + rounds_within(other, rounds);
    size_t count = rounds_within(candidate, rounds);
    sb_interval gain = {0};
    if (count)
        gain = sb_ratio_of_means(other->figures[SB_FIGURE_METRIC].items + rounds.first,
                                 candidate->figures[SB_FIGURE_METRIC].items + rounds.first, count);
    return isnormal(gain.value) ? gain : (sb_interval){NAN, NAN, NAN, NAN, gain.blocks};
}

static bool pays(sb_interval gain) {
    return gain.low > 1 && gain.value >= sb_least_gain;
}

/* Its gain in the search, or 0. */
static double lead(const sb_tuner *tuner, const sb_candidate *candidate) {
    sb_interval gain = sb_candidate_gain(candidate, tuner->candidates->usual, tuner->search);
    return candidate->mishap || isnan(gain.value) ? 0 : gain.value;
}

static int by_lead(const void *a, const void *b, void *tuner) {
    double left = lead(tuner, *(sb_candidate *const *)a);
    double right = lead(tuner, *(sb_candidate *const *)b);
    return (left < right) - (left > right);
}

sb_candidate_list sb_tuner_ranking(const sb_tuner *tuner) {
    sb_candidate_list all = tuner->candidates->all, tried = {0};
    for (size_t i = 0; i < all.count; i++)
        if (all.items[i]->mishap ||
            sb_candidate_mean(all.items[i], SB_FIGURE_METRIC, tuner->search).blocks)
            SB_APPEND(tried, all.items[i]);
    if (tried.count)
        qsort_r((void *)tried.items, tried.count, sizeof(sb_candidate *), by_lead, (void *)tuner);
    return tried;
}

static double left_ns(const runner *self, double share) {
    const sb_tuner *tuner = self->tuner;
    return tuner->budget_ns
               ? share * (double)tuner->budget_ns - (double)(sb_now() - tuner->progress.started)
               : INFINITY;
}

static bool round_fits(const runner *self, sb_candidate_list round, double share) {
    double cost_ns = 0;
    for (size_t i = 0; i < round.count; i++)
        cost_ns += (round.items[i]->cost_ns > 0 ? round.items[i] : self->usual)->cost_ns;
    return cost_ns <= left_ns(self, share);
}

static sb_candidate_list still_in(sb_candidate_list candidates) {
    sb_candidate_list in = {0};
    for (size_t i = 0; i < candidates.count; i++)
        if (!candidates.items[i]->is_out)
            SB_APPEND(in, candidates.items[i]);
    return in;
}

static void drop(const runner *self, sb_candidate *candidate, const sb_trial_row *row) {
    sb_candidates *candidates = self->candidates;
    candidate->is_out = true;
    if (row->status == SB_STATUS_TIMEOUT) {
        candidate->mishap =
            sb_format("stopped after %s", sb_duration_text((double)candidate->spec.timeout_ns));
    } else if (row->status != SB_STATUS_SKIPPED || candidate->figures[0].count ||
               !sb_candidate_changes(candidates, candidate, SB_PART_LOCK)) {
        candidate->mishap = sb_format("failed: %s", row->note);
    } else {
        /* Without a pthread mutex in the program, one lock tells about them all. */
        sb_strings_add(&candidates->notes, sb_format("No other lock was tried: %s.", row->note));
        for (size_t i = 0; i < candidates->all.count; i++)
            candidates->all.items[i]->is_out |=
                sb_candidate_changes(candidates, candidates->all.items[i], SB_PART_LOCK);
    }
}

/* False ends the tuning. Any candidate but the usual one may fail: its row is then not measured. */
static bool execute(runner *self, sb_candidate *candidate, sb_trial_spec *spec, sb_trial_row *row) {
    sb_tuner *tuner = self->tuner;
    bool is_usual = candidate == self->usual;
    int64_t allowed_ns = !is_usual          ? (int64_t)(PATIENCE * self->usual->cost_ns)
                         : tuner->budget_ns ? tuner->budget_ns
                                            : spec->workload->least_timeout_ns;
    spec->timeout_ns = tuner->timeout_ns ? tuner->timeout_ns : allowed_ns + least_patience_ns;
    if (tuner->budget_ns)
        sb_progress_show(&tuner->progress, tuner->runs, left_ns(self, 1), "tune");
    int failure = sb_trial_execute(spec, row);
    if (failure == -EINTR)
        return SB_FAIL(self->error, "interrupted");
    if (failure)
        return SB_FAIL(self->error, "cannot start a trial: %s", strerror(-failure));
    tuner->runs++;
    candidate->cost_ns = (double)row->cost_ns;
    if (is_usual && row->status == SB_STATUS_TIMEOUT && !tuner->timeout_ns)
        return SB_FAIL(self->error,
                       "the program did not end in %s. A slow one needs a larger --budget, and a "
                       "server needs load=",
                       sb_duration_text((double)allowed_ns));
    return row->measured || !is_usual ||
           SB_FAIL(self->error, "the program failed as it is: %s", row->note);
}

static bool run_once(runner *self, sb_candidate *candidate) {
    const char *const metrics[SB_FIGURES] = {self->tuner->metric, "ns_per_op", "cpu_ns_per_op",
                                             "ctx_voluntary_per_op", "ctx_involuntary_per_op"};
    sb_trial_row row;
    if (!execute(self, candidate, &candidate->spec, &row))
        return false;
    if (self->usual->figures[0].count == 0)
        self->usual_result = row.result;
    if (row.measured && sb_spec_must_agree(&candidate->spec))
        sb_row_expect_result(&row, self->usual_result);
    if (!row.measured && candidate == self->usual)
        return SB_FAIL(self->error, "the output differs between runs of the program as it is");
    if (!row.measured) {
        drop(self, candidate, &row);
        return true;
    }
    sb_strings notes = sb_split(row.note, ";");
    for (size_t i = 0; i < notes.count; i++)
        if (strcmp(notes.items[i], SB_OPENMP_NOTE) != 0)
            sb_strings_add(&candidate->notes, notes.items[i]);
    for (sb_figure figure = 0; figure < SB_FIGURES; figure++) {
        while (candidate->figures[figure].count + 1 < self->rounds)
            SB_APPEND(candidate->figures[figure], NAN);
        SB_APPEND(candidate->figures[figure],
                  sb_row_metric(&row, candidate->spec.workload, (sb_strings){0}, metrics[figure]));
    }
    return true;
}

/* The very first run is the usual one, whose output the others may have to match. */
static bool run_round(runner *self, sb_candidate_list round, sb_rounds *phase) {
    phase->end = ++self->rounds;
    sb_candidate_list order = still_in(round);
    for (size_t left = order.count; left > 0; left--) {
        size_t chosen = self->usual->figures[0].count ? sb_random_next(&self->random) % left : 0;
        sb_candidate *candidate = order.items[chosen];
        order.items[chosen] = order.items[left - 1];
        if (!candidate->is_out && !run_once(self, candidate))
            return false;
    }
    return true;
}

/* Leaves out the candidates for which there is no time. */
static bool fit_budget(const runner *self) {
    sb_candidates *candidates = self->candidates;
    double run_ns = self->usual->cost_ns;
    double fitting = floor(left_ns(self, 1) / run_ns) - 1 - 2 * FEWEST_PAIRS;
    double needed_ns = run_ns * (double)(candidates->all.count + 1) / search_until;
    const char *advice = sb_format("--budget %.0fs would try every setting",
                                   ceil((needed_ns + 2 * FEWEST_PAIRS * run_ns) / 1e9));
    if (fitting < 1 && candidates->all.count > 1)
        return SB_FAIL(self->error, "one run takes %s, too long for the budget; %s",
                       sb_duration_text(run_ns), advice);
    if (candidates->all.count > 1 && fitting < (double)candidates->all.count - 1) {
        SB_APPEND(candidates->notes, sb_format("There was time for %.0f of %zu settings; %s.",
                                               fitting, candidates->all.count - 1, advice));
        candidates->all.count = (size_t)fitting + 1;
    }
    return true;
}

/* The first run fills the file cache, so its figures are not kept. */
static bool warm_up(runner *self) {
    sb_trial_spec spec;
    sb_trial_row row;
    if (!sb_candidates_ask_for_openmp(self->candidates, &spec, self->error) ||
        !execute(self, self->usual, &spec, &row))
        return false;
    self->tuner->uses_openmp = strstr(row.note, SB_OPENMP_NOTE) != NULL;
    return (!self->tuner->uses_openmp || sb_candidates_add_openmp(self->candidates, self->error)) &&
           fit_budget(self);
}

/* Keeps so many beside the usual one, and makes the best of them the winner if it is ahead. */
static void keep_best(const runner *self, size_t count) {
    sb_tuner *tuner = self->tuner;
    sb_candidate_list ranked = still_in(sb_tuner_ranking(tuner));
    double best = ranked.count ? fmax(lead(tuner, ranked.items[0]), 1) : 1;
    tuner->winner = ranked.count && best > 1 ? ranked.items[0] : NULL;
    for (size_t i = 0, kept = 0; i < ranked.count; i++)
        if (ranked.items[i] != self->usual)
            ranked.items[i]->is_out =
                kept++ >= count || lead(tuner, ranked.items[i]) * hopeless < best;
}

/* Those that dropped out count too: a lock may help, though far less than fewer threads do. */
static bool combine_best_aspects(const runner *self) {
    sb_candidate_list ranked = sb_tuner_ranking(self->tuner);
    sb_parts parts = self->usual->parts;
    for (size_t i = ranked.count; i-- > 0;) {
        const sb_candidate *each = ranked.items[i];
        bool helps[SB_PARTS] = {0};
        for (sb_part part = 0; part < SB_PARTS && lead(self->tuner, each) >= sb_least_gain; part++)
            helps[sb_part_aspect(part)] |= sb_candidate_changes(self->candidates, each, part);
        for (sb_part part = 0; part < SB_PARTS; part++)
            if (helps[sb_part_aspect(part)])
                parts.of[part] = each->parts.of[part];
    }
    return sb_candidates_find(self->candidates, parts, self->error) != NULL;
}

static bool search(runner *self) {
    /* Halving all the way takes about two rounds of everyone for each round of a halving. */
    double round_ns = self->usual->cost_ns * (double)(self->candidates->all.count + 2);
    size_t step =
        (size_t)fmin(fmax(left_ns(self, search_until) / (2 * round_ns), 1), MOST_ROUNDS_A_HALVING);
    for (sb_candidate_list in = self->candidates->all; in.count > 1;) {
        if (!run_round(self, in, &self->tuner->search))
            return false;
        keep_best(self, self->rounds % step ? in.count : in.count / 2);
        if (self->rounds == step && !combine_best_aspects(self))
            return false;
        in = still_in(self->candidates->all);
        if (!round_fits(self, in, search_until) || (in.count == 2 && self->rounds >= step))
            break;
    }
    return true;
}

/* The winner, and then the winner without each of its parts. Whether it beats the program as it is
 * is left to the confirmation. Without {threads}, that number is only the size of the placement. */
static bool list_simpler(const runner *self, sb_candidate_list *round) {
    sb_candidate *winner = self->tuner->winner;
    SB_APPEND(*round, winner);
    for (sb_part part = 0; part < SB_PARTS; part++) {
        sb_parts parts = winner->parts;
        parts.of[part] = self->usual->parts.of[part];
        sb_candidate *simpler = part == SB_PART_THREADS && !self->candidates->takes_threads
                                    ? winner
                                    : sb_candidates_find(self->candidates, parts, self->error);
        if (!simpler)
            return false;
        if (simpler != winner && simpler != self->usual && !simpler->mishap) {
            simpler->is_out = false;
            SB_APPEND(*round, simpler);
        }
    }
    return true;
}

/* The best of the simpler settings that the winner has not clearly beaten, or NULL. */
static sb_candidate *unbeaten(const runner *self, sb_candidate_list round, sb_rounds rounds) {
    sb_candidate *best = NULL;
    double least = INFINITY;
    for (size_t i = 1; i < round.count; i++) {
        sb_candidate *simpler = round.items[i];
        sb_interval gain = sb_candidate_gain(round.items[0], simpler, rounds);
        double behind = isnan(gain.value) ? 1 / lead(self->tuner, simpler) : gain.value;
        if (!simpler->is_out && (round.items[0]->mishap || !pays(gain)) && behind <= least) {
            best = simpler;
            least = behind;
        }
    }
    return best;
}

static bool prune(runner *self) {
    sb_candidate_list round = {0};
    sb_rounds rounds = {self->rounds, self->rounds};
    if (!list_simpler(self, &round))
        return false;
    while (still_in(round).count > 1 && rounds.end - rounds.first < MOST_PRUNING_ROUNDS &&
           round_fits(self, round, prune_until))
        if (!run_round(self, round, &rounds))
            return false;
    sb_candidate *simpler = unbeaten(self, round, rounds);
    if (simpler)
        self->tuner->winner = simpler;
    return !simpler || prune(self);
}

static bool confirm(runner *self) {
    sb_tuner *tuner = self->tuner;
    sb_candidate *winner = tuner->winner, *both[] = {winner, self->usual};
    sb_candidate_list round = {both, 2};
    sb_interval gain = {0};
    tuner->confirmation.first = self->rounds;
    while (!winner->is_out && gain.blocks < MOST_PAIRS &&
           (gain.blocks < FEWEST_PAIRS || round_fits(self, round, 1)) &&
           (gain.blocks < PAIRS_TO_GIVE_UP || gain.high >= sb_least_gain)) {
        if (!run_round(self, round, &tuner->confirmation))
            return false;
        gain = sb_candidate_gain(winner, self->usual, tuner->confirmation);
    }
    /* A slow run that came before the confirmation is evidence too. */
    sb_rounds all = {0, self->rounds};
    tuner->is_confirmed = !winner->mishap && pays(gain) &&
                          sb_candidate_mean(winner, SB_FIGURE_METRIC, all).value <
                              sb_candidate_mean(self->usual, SB_FIGURE_METRIC, all).value;
    return true;
}

bool sb_tuner_run(sb_tuner *tuner, sb_error *error) {
    runner self = {.tuner = tuner,
                   .candidates = tuner->candidates,
                   .usual = tuner->candidates->usual,
                   .random = tuner->seed,
                   .error = error};
    sb_progress_start(&tuner->progress);
    bool finished =
        warm_up(&self) && search(&self) && (!tuner->winner || (prune(&self) && confirm(&self)));
    sb_progress_erase(&tuner->progress);

    return finished;
}
