/* What `tune` prints. */
#include "harness/program/tuner.h"

#include "workloads/command/keys.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* About what a context switch costs, with the wake-up and the cache misses that follow it. */
static const double switch_cpu_ns = 5000;
static const double clear_change = 1.1;

static const char *label(const sb_tuner *tuner, const sb_candidate *candidate) {
    return sb_candidate_label(tuner->candidates, candidate);
}

static bool counts_operations(const sb_tuner *tuner) {
    sb_trial trial = sb_spec_trial(&tuner->candidates->usual->spec);
    return sb_command_has(&trial, "ops_pattern") || sb_command_has(&trial, "rate_pattern");
}

static bool is_metric(const sb_tuner *tuner, const char *name) {
    return strcmp(tuner->metric, name) == 0;
}

static const char *metric_name(const sb_tuner *tuner) {
    return is_metric(tuner, "ns_per_op")       ? "time"
           : is_metric(tuner, "cpu_ns_per_op") ? "CPU time"
           : is_metric(tuner, "max_rss_kb")    ? "peak memory"
                                               : tuner->metric;
}

static const char *gain_name(const sb_tuner *tuner) {
    return is_metric(tuner, "ns_per_op") ? "as fast"
                                         : sb_format("as good in %s", metric_name(tuner));
}

static const char *figure_text(const sb_tuner *tuner, sb_figure figure, double value) {
    if (figure >= SB_FIGURE_SLEEPS)
        return sb_format(value < 999 ? "%.3g" : "%.0f", value);
    return figure == SB_FIGURE_METRIC && is_metric(tuner, "max_rss_kb")
               ? sb_format("%.1f MiB", value / 1024)
               : sb_duration_text(value);
}

static void print_search(const sb_tuner *tuner) {
    sb_candidate_list ranked = sb_tuner_ranking(tuner);
    int width = (int)strlen("setting");
    for (size_t i = 0; i < ranked.count; i++)
        width = (int)fmax(width, (double)strlen(label(tuner, ranked.items[i])));
    if (ranked.count)
        printf("A first, rough look at each setting:\n  %-*s  runs  %s\n", width, "setting",
               gain_name(tuner));
    for (size_t i = 0; i < ranked.count; i++) {
        const sb_candidate *each = ranked.items[i];
        sb_interval gain = sb_candidate_gain(each, tuner->candidates->usual, tuner->search);
        printf("  %-*s  %4zu  %s\n", width, label(tuner, each), gain.blocks,
               each->mishap        ? each->mishap
               : isnan(gain.value) ? "-"
                                   : sb_format("%.2fx", gain.value));
    }
}

static double fresh_mean(const sb_tuner *tuner, const sb_candidate *candidate, sb_figure figure) {
    return sb_candidate_mean(candidate, figure, tuner->confirmation).value;
}

static double worst_run(const sb_tuner *tuner, const sb_candidate *candidate) {
    double worst = 0;
    for (size_t i = tuner->confirmation.first; i < candidate->figures[0].count; i++)
        worst = fmax(worst, candidate->figures[SB_FIGURE_METRIC].items[i]);
    return worst;
}

static void print_pair(const sb_tuner *tuner, const char *name, sb_figure figure, double before,
                       double after) {
    printf("  %-24s  %10s  %10s\n", name, figure_text(tuner, figure, before),
           figure_text(tuner, figure, after));
}

static void print_confirmation(const sb_tuner *tuner) {
    const char *const names[SB_FIGURES] = {metric_name(tuner), "time", "CPU time",
                                           "times a thread slept", "times one lost its CPU"};
    const sb_candidate *usual = tuner->candidates->usual, *winner = tuner->winner;
    size_t pairs = winner ? sb_candidate_gain(winner, usual, tuner->confirmation).blocks : 0;
    if (pairs == 0)
        return;
    printf(
        "\nA closer look at %s, on %zu new runs of each. Means for one %s:\n  %-24s  %10s  %10s\n",
        label(tuner, winner), pairs, counts_operations(tuner) ? "operation" : "run", "", "as it is",
        "changed");
    for (sb_figure figure = 0; figure < SB_FIGURES; figure++) {
        if (figure == SB_FIGURE_METRIC || strcmp(names[figure], names[SB_FIGURE_METRIC]) != 0)
            print_pair(tuner, names[figure], figure, fresh_mean(tuner, usual, figure),
                       fresh_mean(tuner, winner, figure));
        if (figure == SB_FIGURE_METRIC)
            print_pair(tuner, "  in the worst run", figure, worst_run(tuner, usual),
                       worst_run(tuner, winner));
    }
}

/* Each note of a run once, with the settings that had it. */
static void add_notes_of_runs(const sb_tuner *tuner, sb_strings *lines) {
    sb_candidate_list all = tuner->candidates->all;
    sb_strings notes = {0};
    for (size_t i = 0; i < all.count; i++)
        for (size_t j = 0; j < all.items[i]->notes.count; j++)
            sb_strings_add(&notes, all.items[i]->notes.items[j]);
    for (size_t j = 0; j < notes.count; j++) {
        sb_strings labels = {0};
        for (size_t i = 0; i < all.count; i++)
            if (sb_strings_find(all.items[i]->notes, notes.items[j]) >= 0)
                SB_APPEND(labels, label(tuner, all.items[i]));
        SB_APPEND(*lines, sb_format("Note: %s (%s).", notes.items[j], sb_join(labels, "; ")));
    }
}

void sb_tuner_print_figures(const sb_tuner *tuner) {
    sb_strings lines = tuner->candidates->notes;
    sb_candidate_list ranked = sb_tuner_ranking(tuner);
    for (size_t i = 0; i < ranked.count; i++)
        if (sb_candidate_mean(ranked.items[i], SB_FIGURE_METRIC, tuner->search).value == 0)
            sb_strings_add(&lines, "A value of zero gives no ratio, so it cannot be judged.");
    if (ranked.count && !tuner->candidates->takes_threads && !tuner->uses_openmp)
        SB_APPEND(lines, "To try other numbers of threads, write {threads} where the program takes "
                         "that number.");
    add_notes_of_runs(tuner, &lines);
    print_search(tuner);
    if (lines.count)
        printf("\n%s\n", sb_join(lines, "\n"));
    print_confirmation(tuner);
}

/* How many times fewer threads the winner has, or CPUs to run them on. */
static double fewer_threads(const sb_tuner *tuner, bool counts_cpus) {
    const sb_parts *winner = &tuner->winner->parts;
    const char *count =
        *winner->of[SB_PART_OMP_THREADS] ? strchr(winner->of[SB_PART_OMP_THREADS], '=') + 1
        : counts_cpus || tuner->candidates->takes_threads ? winner->of[SB_PART_THREADS]
                                                          : NULL;
    return count ? strtod(tuner->candidates->threads.items[0], NULL) / strtod(count, NULL) : 1;
}

static const char *reason(const sb_tuner *tuner) {
    double before[SB_FIGURES], after[SB_FIGURES];
    for (sb_figure figure = 0; figure < SB_FIGURES; figure++) {
        before[figure] = fresh_mean(tuner, tuner->candidates->usual, figure);
        after[figure] = fresh_mean(tuner, tuner->winner, figure);
    }
    double sleeps = before[SB_FIGURE_SLEEPS] - after[SB_FIGURE_SLEEPS];
    double preemptions = before[SB_FIGURE_PREEMPTIONS] - after[SB_FIGURE_PREEMPTIONS];
    double saved_ns = fmax(before[SB_FIGURE_CPU] - after[SB_FIGURE_CPU], 0);
    double gained_ns = fmax(before[SB_FIGURE_WALL] - after[SB_FIGURE_WALL], saved_ns);
    bool saves_cpu = before[SB_FIGURE_CPU] > clear_change * after[SB_FIGURE_CPU];
    if (gained_ns > 0 && (sleeps + preemptions) * switch_cpu_ns > gained_ns / 2)
        return sleeps > preemptions
                   ? "threads sleep and wake each other less often, which is costly."
                   : "threads take the CPUs from each other less often.";
    if (saves_cpu && fewer_threads(tuner, true) > 1)
        return "it needs less CPU time with fewer threads at once. If the work is the same, the\n"
               "threads disturb each other: they spin, or write to the same cache lines, as in\n"
               "false sharing.";
    if (saves_cpu && saved_ns > gained_ns / 2)
        return "it needs less CPU time.";
    double busy_before = before[SB_FIGURE_CPU] / before[SB_FIGURE_WALL];
    double busy_after = after[SB_FIGURE_CPU] / after[SB_FIGURE_WALL];
    return busy_after > busy_before && before[SB_FIGURE_WALL] > after[SB_FIGURE_WALL]
               ? sb_format("it waits less, and keeps %.2f CPUs busy instead of %.2f.", busy_after,
                           busy_before)
               : "its CPU time and its context switches do not tell.";
}

/* A count of operations takes less work into account. The same output may be no output at all. */
static void warn_of_less_work(const sb_tuner *tuner, sb_interval gain) {
    double fewer = fewer_threads(tuner, false);
    bool is_per_operation = counts_operations(tuner) && strstr(tuner->metric, "_per_op");
    if (fewer > 1 && !is_per_operation)
        printf("Check that fewer threads still do the same work. If each has a fixed amount, %s\n"
               "this gain is only less work. With ops_pattern=, tune compares equal work.\n",
               gain.low <= fewer * clear_change ? "perhaps all of" : "part of");
}

void sb_tuner_print_advice(const sb_tuner *tuner) {
    const sb_candidate *winner = tuner->winner;
    fputs(tuner->is_confirmed ? "\n" : "\nLeave it as it is: ", stdout);
    if (!winner) {
        puts(sb_tuner_ranking(tuner).count > 1 ? "no other setting was found to be better."
                                               : "there is no other setting to try.");
        return;
    }
    sb_interval gain = sb_candidate_gain(winner, tuner->candidates->usual, tuner->confirmation);
    if (winner->mishap || isnan(gain.value)) {
        printf("in a later run, %s %s.\n", label(tuner, winner),
               winner->mishap ? winner->mishap : "gave no ratio");
        return;
    }
    if (!tuner->is_confirmed)
        puts(gain.value < sb_least_gain
                 ? "on the new runs, the best setting gains little or nothing."
                 : "the runs vary too much to be sure of a gain.");
    printf("With %s it is %.2fx %s (95%% interval: %.2f to %.2f).\n", label(tuner, winner),
           gain.value, gain_name(tuner), gain.low, gain.high);
    if (!tuner->is_confirmed)
        return;
    if (!is_metric(tuner, "max_rss_kb"))
        printf("Why: %s\n", reason(tuner));
    warn_of_less_work(tuner, gain);
}
