#include "harness/output/announce.h"

#include "harness/plan/comparison.h"

#include <stdio.h>

/* The CSV files have them all. */
enum { FAILURES_SHOWN = 3 };

static const char *counted(size_t count, const char *noun) {
    return sb_format("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

void sb_announce_twins(const sb_run *run) {
    for (size_t i = 0; i < run->experiments.count; i++) {
        const sb_experiment *experiment = run->experiments.items[i];
        for (size_t j = 0; j < experiment->comparisons.count; j++) {
            const sb_comparison *comparison = experiment->comparisons.items[j];
            const sb_arm *arms = comparison->arms.items;
            for (size_t arm = 0; arm < comparison->arms.count; arm++)
                if (arms[arm].same_as != arm)
                    fprintf(stderr,
                            "note: in %s [%s], the arms %s and %s are the same configuration; any "
                            "difference between them is noise\n",
                            experiment->name, comparison->name, arms[arms[arm].same_as].label,
                            arms[arm].label);
        }
    }
}

void sb_announce_rounds(const sb_run *run, size_t trials, unsigned rounds, double cost_ns) {
    if (run->resumed)
        fprintf(stderr, "Resuming with %zu of %s done\n", run->earlier_trials,
                counted(trials, "trial"));
    else
        fprintf(stderr, "Measuring %s in %s, about %s\n", counted(trials, "trial"),
                counted(rounds, "round"), sb_time_span(cost_ns));
}

void sb_announce_until_precise(const sb_run *run, size_t cells, int64_t budget_ns) {
    fprintf(stderr, "%s %s until the figures are precise", run->resumed ? "Resuming" : "Measuring",
            counted(cells, "setting"));
    if (budget_ns)
        fprintf(stderr, ", within a budget of %s", sb_time_span((double)budget_ns));
    fputc('\n', stderr);
}

void sb_announce_failure(const sb_run *run, sb_progress *progress, const sb_planned_trial *trial,
                         const sb_trial_row *row) {
    const sb_comparison *comparison = trial->comparison;
    if (sb_run_failures(run) + run->excused > FAILURES_SHOWN)
        return;
    sb_progress_erase(progress);
    fprintf(stderr, "%s: %s [%s] arm %s", sb_status_name(row->status), trial->experiment->name,
            comparison->name, comparison->arms.items[trial->arm].label);
    for (size_t i = 0; i < comparison->axes.count; i++) {
        const sb_key *axis = &comparison->axes.items[i];
        fprintf(stderr, " %s=%s", axis->param->name,
                sb_comparison_cell_value(comparison, trial->cell, i));
    }
    fprintf(stderr, ", rep %u: %s\n", trial->rep, row->note);
}

void sb_announce_shortened(const sb_run *run, unsigned planned_rounds, int64_t budget_ns) {
    fprintf(stderr,
            "Stopped after %u of %u rounds: another would pass the budget of %s "
            "(--budget 0 lifts it)\n",
            run->rounds_done, planned_rounds, sb_time_span((double)budget_ns));
}

void sb_announce_end(const sb_run *run, size_t done, int64_t elapsed_ns, const sb_error *error) {
    if (run->state == SB_STUDY_FAILED)
        fprintf(stderr, "stealbench: %s\n", error->message);
    fprintf(stderr, "%s %s in %s",
            run->state <= SB_STUDY_SHORTENED ? "Measured" : "Stopped early, after",
            counted(done, "trial"), sb_time_span((double)elapsed_ns));
    if (run->earlier_trials)
        fprintf(stderr, ", and %zu before", run->earlier_trials);
    const char *tally = sb_status_tally(run->by_status);
    fprintf(stderr, "%s%s\n", *tally ? ": " : "", tally);
}
