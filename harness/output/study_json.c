/* study.json, as docs/run-folder.md describes it. */
#include "harness/base/json.h"
#include "harness/output/run_folder.h"
#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"

/* The commit that was built, or "". The build writes its definition. */
extern const char sb_revision[];

static const char *const state_names[] = {"running", "complete", "shortened", "interrupted",
                                          "failed"};

static void write_strings(sb_json *json, const char *key, sb_strings strings) {
    sb_json_begin_array(json, key);
    for (size_t i = 0; i < strings.count; i++)
        sb_json_string(json, NULL, strings.items[i]);
    sb_json_end_array(json);
}

static void write_expectation(sb_json *json, const sb_expectation *expectation) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "text", expectation->text);
    sb_json_string(json, "tests", expectation->tests);
    sb_json_string(json, "kind", expectation->kind);
    sb_json_string(json, "metric", expectation->metric);
    sb_json_string(json, "arm", expectation->arm);
    sb_json_string(json, "other", expectation->other);
    sb_json_real(json, "value", expectation->value);
    if (expectation->key) {
        sb_json_string(json, "key", expectation->key);
        sb_json_string(json, "more", expectation->more);
        sb_json_string(json, "less", expectation->less);
    }
    sb_json_begin_object(json, "where");
    for (size_t i = 0; i < expectation->where_keys.count; i++)
        sb_json_string(json, expectation->where_keys.items[i], expectation->where_values.items[i]);
    sb_json_end_object(json);
    sb_json_end_object(json);
}

static void write_requirement(sb_json *json, const sb_requirement *requirement) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "text", requirement->text);
    sb_json_string(json, "metric", requirement->metric);
    sb_json_string(json, "relation", requirement->at_least ? "at least" : "at most");
    sb_json_real(json, "bound", requirement->bound);
    sb_json_end_object(json);
}

static void write_twins(sb_json *json, const sb_comparison *comparison) {
    const sb_arm *arms = comparison->arms.items;
    sb_json_begin_object(json, "same_as");
    for (size_t i = 0; i < comparison->arms.count; i++)
        if (arms[i].same_as != i)
            sb_json_string(json, arms[i].label, arms[arms[i].same_as].label);
    sb_json_end_object(json);
}

static void write_keys(sb_json *json, const sb_comparison *comparison) {
    sb_json_begin_object(json, "fixed");
    for (size_t i = 0; i < comparison->fixed.count; i++) {
        const sb_key *key = &comparison->fixed.items[i];
        sb_json_string(json, key->param->name, key->spelt.items[0]);
    }
    sb_json_end_object(json);
    sb_json_begin_object(json, "help");
    for (size_t i = 0; i < comparison->axes.count; i++) {
        const sb_param *param = comparison->axes.items[i].param;
        sb_json_string(json, param->name, param->help);
    }
    sb_json_end_object(json);
    sb_json_begin_array(json, "cells");
    for (size_t cell = 0; cell < comparison->cell_count; cell++) {
        sb_json_begin_object(json, NULL);
        for (size_t i = 0; i < comparison->axes.count; i++) {
            const sb_key *axis = &comparison->axes.items[i];
            sb_json_string(json, axis->param->name, sb_comparison_cell_value(comparison, cell, i));
        }
        sb_json_end_object(json);
    }
    sb_json_end_array(json);
}

static void write_comparison(sb_json *json, const sb_comparison *comparison, const sb_run *run) {
    const sb_arm *baseline = &comparison->arms.items[comparison->baseline];
    bool cut = run->state == SB_STUDY_SHORTENED && run->rounds_done < comparison->reps;
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", comparison->name);
    sb_json_string(json, "claim", comparison->claim);
    sb_json_string(json, "decides", comparison->decides);
    sb_json_string(json, "workload", baseline->workload->name);
    sb_json_string(json, "op", baseline->workload->op);
    if (comparison->until_precise && !cut)
        sb_json_null(json, "reps");
    else
        sb_json_unsigned(json, "reps", cut ? run->rounds_done : comparison->reps);
    sb_json_unsigned(json, "planned_reps", comparison->reps);
    write_keys(json, comparison);
    write_strings(json, "arms", sb_comparison_labels(comparison));
    write_twins(json, comparison);
    sb_json_string(json, "baseline", baseline->label);
    write_strings(json, "ours", comparison->ours);
    sb_json_string(json, "metric", comparison->metric);
    sb_json_string(json, "better", comparison->better);
    sb_json_real(json, "margin", comparison->margin);
    write_strings(json, "show", comparison->show);
    write_strings(json, "plot", comparison->plot);
    sb_json_begin_array(json, "expect");
    for (size_t i = 0; i < comparison->expectations.count; i++)
        write_expectation(json, &comparison->expectations.items[i]);
    sb_json_end_array(json);
    sb_json_begin_array(json, "require");
    for (size_t i = 0; i < comparison->requirements.count; i++)
        write_requirement(json, &comparison->requirements.items[i]);
    sb_json_end_array(json);
    sb_json_end_object(json);
}

static void write_experiment(sb_json *json, const sb_experiment *experiment, const sb_run *run) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", experiment->name);
    sb_json_string(json, "title", experiment->title);
    sb_json_string(json, "advice", experiment->advice);
    sb_json_string(json, "command", experiment->command);
    sb_json_bool(json, "headline", experiment->headline);
    sb_json_begin_object(json, "terms");
    for (size_t i = 0; i < experiment->terms.count; i++)
        sb_json_string(json, experiment->terms.items[i].word, experiment->terms.items[i].meaning);
    sb_json_end_object(json);
    sb_json_begin_array(json, "comparisons");
    for (size_t i = 0; i < experiment->comparisons.count; i++)
        write_comparison(json, experiment->comparisons.items[i], run);
    sb_json_end_array(json);
    sb_json_end_object(json);
}

static void write_metric(sb_json *json, sb_metric metric) {
    static const char *const directions[] = {[SB_LOWER_IS_BETTER] = "lower",
                                             [SB_HIGHER_IS_BETTER] = "higher",
                                             [SB_NEITHER_IS_BETTER] = NULL};
    sb_json_begin_object(json, metric.name);
    sb_json_string(json, "label", metric.label);
    sb_json_string(json, "unit", metric.unit);
    sb_json_string(json, "better", directions[metric.better]);
    if (metric.numerator) {
        sb_json_begin_object(json, "formula");
        sb_json_string(json, "numerator", metric.numerator);
        sb_json_string(json, "denominator", metric.denominator);
        sb_json_real(json, "scale", metric.scale);
        sb_json_end_object(json);
    } else {
        sb_json_null(json, "formula");
    }
    sb_json_end_object(json);
}

static void write_design(sb_json *json, const sb_run *run) {
    sb_strings metrics = {0};
    for (size_t i = 0; i < run->experiments.count; i++)
        for (size_t j = 0; j < run->experiments.items[i]->comparisons.count; j++) {
            const sb_comparison *comparison = run->experiments.items[i]->comparisons.items[j];
            sb_strings available = sb_available_metrics(comparison, run->counters);
            for (size_t k = 0; k < available.count; k++)
                sb_strings_add(&metrics, available.items[k]);
        }
    sb_json_begin_object(json, "design");
    sb_json_unsigned(json, "least_reps", SB_LEAST_BLOCKS);
    sb_json_unsigned(json, "most_reps", SB_MOST_BLOCKS);
    sb_json_end_object(json);
    sb_json_begin_object(json, "metrics");
    for (size_t i = 0; i < metrics.count; i++)
        write_metric(json, sb_metric_define(metrics.items[i]));
    sb_json_end_object(json);
}

void sb_study_write(FILE *out, const sb_run *run) {
    sb_json json = {.out = out};
    sb_json_begin_object(&json, NULL);
    sb_json_integer(&json, "format", SB_FORMAT);
    sb_json_string(&json, "version", SB_VERSION);
    sb_json_string(&json, "revision", *sb_revision ? sb_revision : NULL);
    write_strings(&json, "command", run->command);
    sb_json_string(&json, "profile", run->profile->name);
    sb_json_unsigned(&json, "seed", run->seed);
    if (run->shard_count) {
        sb_json_begin_object(&json, "shard");
        sb_json_unsigned(&json, "index", run->shard_index);
        sb_json_unsigned(&json, "count", run->shard_count);
        sb_json_end_object(&json);
    }
    sb_json_string(&json, "started", run->started);
    sb_json_string(&json, "state", state_names[run->state]);
    write_strings(
        &json, "events",
        (sb_strings){run->counters.items + SB_USUAL_EVENTS, run->counters.count - SB_USUAL_EVENTS});
    write_design(&json, run);
    sb_json_begin_array(&json, "experiments");
    for (size_t i = 0; i < run->experiments.count; i++)
        write_experiment(&json, run->experiments.items[i], run);
    sb_json_end_array(&json);
    sb_json_end_object(&json);
}
