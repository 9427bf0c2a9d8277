#include "harness/output/announce.h"

#include "harness/plan/comparison.h"

#include <stdio.h>

enum { FAILURES_SHOWN = 20 };

static const char *counted(size_t count, const char *noun) {
    return sb_format("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

void sb_announce_plan(const sb_study *study, unsigned last) {
    const sb_schedule *schedule = &study->schedule;
    char span[SB_TIME_SPAN_SIZE];
    if (study->resumed) {
        fprintf(stderr, "Resuming with %zu of %s done\n", study->earlier_trials,
                counted(sb_schedule_trials(schedule, 1, last), "trial"));
        return;
    }
    fprintf(stderr, "Measuring %s in %s, about %s\n",
            counted(sb_schedule_trials(schedule, 1, last), "trial"), counted(last, "round"),
            sb_time_span(sb_schedule_cost_ns(schedule, 1, last), span));
}

void sb_announce_failure(const sb_study *study, sb_progress *progress, const sb_turn *turn,
                         const sb_trial_row *row) {
    const sb_group *group = turn->slot->group;
    const sb_comparison *comparison = group->comparison;
    if (sb_study_failures(study) > FAILURES_SHOWN)
        return;
    sb_progress_erase(progress);
    fprintf(stderr, "%s: %s [%s] arm %s", sb_status_name(row->status), group->experiment->name,
            comparison->name, comparison->arms.items[turn->slot->arm].label);
    for (size_t i = 0; i < comparison->axes.count; i++) {
        const sb_key *axis = &comparison->axes.items[i];
        fprintf(stderr, " %s=%s", axis->param->name,
                sb_comparison_cell_value(comparison, turn->slot->cell, i));
    }
    fprintf(stderr, ", rep %u: %s\n", turn->rep, row->note);
}

void sb_announce_end(const sb_study *study, size_t done, int64_t elapsed_ns,
                     const sb_error *error) {
    char span[SB_TIME_SPAN_SIZE];
    if (study->state == SB_STUDY_FAILED)
        fprintf(stderr, "stealbench: %s\n", error->message);
    if (study->state == SB_STUDY_SHORTENED)
        fprintf(stderr,
                "Stopped after %u of %u rounds: another would pass the budget of %s "
                "(--budget 0 lifts it)\n",
                study->rounds_done, study->schedule.rounds,
                sb_time_span((double)study->budget_ns, span));
    fprintf(stderr, "%s %s in %s",
            study->state <= SB_STUDY_SHORTENED ? "Measured" : "Stopped early, after",
            counted(done, "trial"), sb_time_span((double)elapsed_ns, span));
    if (study->earlier_trials)
        fprintf(stderr, ", and %zu before", study->earlier_trials);
    const char *separator = ": ";
    for (size_t status = 0; status < SB_COUNT(study->by_status); status++)
        if (study->by_status[status]) {
            fprintf(stderr, "%s%zu %s", separator, study->by_status[status],
                    sb_status_name((sb_status)status));
            separator = ", ";
        }
    fputc('\n', stderr);
}
