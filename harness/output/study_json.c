/* study.json, as docs/run-folder.md describes it. */
#include "harness/base/json.h"
#include "harness/output/run_folder.h"
#include "harness/plan/comparison.h"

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

static void write_comparison(sb_json *json, const sb_comparison *comparison,
                             const sb_study *study) {
    const sb_arm *baseline = &comparison->arms.items[comparison->baseline];
    bool cut = study->state == SB_STUDY_SHORTENED && study->rounds_done < comparison->reps;
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", comparison->name);
    sb_json_string(json, "claim", comparison->claim);
    sb_json_string(json, "decides", comparison->decides);
    sb_json_string(json, "workload", baseline->workload->name);
    sb_json_string(json, "op", baseline->workload->op);
    sb_json_unsigned(json, "reps", cut ? study->rounds_done : comparison->reps);
    sb_json_unsigned(json, "planned_reps", comparison->reps);
    write_keys(json, comparison);
    write_strings(json, "arms", sb_comparison_labels(comparison));
    sb_json_string(json, "baseline", baseline->label);
    write_strings(json, "ours", comparison->ours);
    sb_json_string(json, "metric", comparison->metric);
    sb_json_string(json, "better", comparison->better);
    write_strings(json, "show", comparison->show);
    write_strings(json, "plot", comparison->plot);
    sb_json_begin_array(json, "expect");
    for (size_t i = 0; i < comparison->expectations.count; i++)
        write_expectation(json, &comparison->expectations.items[i]);
    sb_json_end_array(json);
    sb_json_end_object(json);
}

static void write_experiment(sb_json *json, const sb_experiment *experiment,
                             const sb_study *study) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", experiment->name);
    sb_json_string(json, "title", experiment->title);
    sb_json_string(json, "advice", experiment->advice);
    sb_json_string(json, "command", experiment->command);
    sb_json_begin_array(json, "comparisons");
    for (size_t i = 0; i < experiment->comparisons.count; i++)
        write_comparison(json, experiment->comparisons.items[i], study);
    sb_json_end_array(json);
    sb_json_end_object(json);
}

void sb_study_write(FILE *out, const sb_study *study) {
    sb_json json = {.out = out};
    sb_json_begin_object(&json, NULL);
    sb_json_integer(&json, "format", SB_FORMAT);
    sb_json_string(&json, "version", SB_VERSION);
    sb_json_string(&json, "profile", study->profile->name);
    sb_json_unsigned(&json, "seed", study->schedule.seed);
    if (study->shard.count) {
        sb_json_begin_object(&json, "shard");
        sb_json_unsigned(&json, "index", study->shard.index);
        sb_json_unsigned(&json, "count", study->shard.count);
        sb_json_end_object(&json);
    }
    sb_json_string(&json, "started", study->started);
    sb_json_string(&json, "state", state_names[study->state]);
    write_strings(&json, "events",
                  (sb_strings){study->counters.items + SB_USUAL_EVENTS,
                               study->counters.count - SB_USUAL_EVENTS});
    sb_json_begin_array(&json, "experiments");
    for (size_t i = 0; i < study->experiments.count; i++)
        write_experiment(&json, study->experiments.items[i], study);
    sb_json_end_array(&json);
    sb_json_end_object(&json);
}
