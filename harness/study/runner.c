#include "harness/study/runner.h"

#include "harness/base/note.h"
#include "harness/output/announce.h"
#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"
#include "harness/study/precision.h"
#include "harness/study/probed.h"
#include "harness/study/resume.h"
#include "harness/study/smt_arms.h"
#include "harness/trial/awake_clock.h"
#include "harness/trial/block.h"
#include "harness/trial/simulation.h"
#include "workloads/measure/memory.h"

#include <errno.h>
#include <string.h>
#include <time.h>

enum {
    TIMEOUT_MARGIN = 3, /* times what a trial is known to need */
    TIMEOUT_SHARE = 50, /* an arm's timeouts may take one part in so many of the budget */
    MEMORY_SHARE = 4,   /* trials that are alive together may hold one part in so many */
    START_UP_SHARE = 4, /* windows grow to one part in so many of a block's start-up time */
    LONGEST_WINDOW = 10 /* times the profile's */
};

/* How far past its budget a study may go to finish a round. */
static const int64_t grace_ns = 10000000000;

/* A batch system or a shutdown signals every process, and may reach the trial before us. */
static const struct timespec stop_signal_lag = {.tv_nsec = 100000000};

/* Trials of one block that run together, or a single one. */
typedef struct {
    sb_runner *runner;
    sb_cell *cell;
    bool sliced;
    int64_t window_ns;
    sb_events events;
    size_t count;
    sb_planned_trial planned[SB_MAX_TOGETHER];
    sb_trial_spec specs[SB_MAX_TOGETHER];
    sb_trial_row rows[SB_MAX_TOGETHER];
} batch;

int64_t sb_runner_budget_left_ns(const sb_runner *runner) {
    int64_t budget = runner->study->budget_ns;
    return budget ? budget - (sb_awake_now() - runner->progress.started) : INT64_MAX;
}

void sb_runner_show_progress(sb_runner *runner, double left_ns, const sb_cell *next) {
    sb_progress_show(&runner->progress, runner->study->run.earlier_trials + runner->done, left_ns,
                     next->lane->experiment->name);
}

static sb_trial_spec bare_spec(const sb_study *study, const sb_cell *cell, size_t arm) {
    sb_trial trial = sb_comparison_trial(cell->lane->comparison, cell->index, arm);
    sb_trial_spec spec = {.workload = trial.workload,
                          .work_steps_per_ns = study->run.work_steps_per_ns,
                          .topology = study->run.topology,
                          .events = &study->events,
                          .folder = study->run.folder};
    memcpy(spec.values, trial.values, sizeof spec.values);
    return spec;
}

static int64_t start_up_ns(const sb_trial_spec *spec) {
    sb_trial trial = sb_spec_trial(spec);
    return spec->workload->overhead_ns ? spec->workload->overhead_ns(&trial) : 0;
}

/* All arms of a cell are measured in the same way, whichever of them take part in this block. Where
 * starting them is costly, a longer window buys precision for little. */
static void choose_method(batch *self) {
    const sb_study *study = self->runner->study;
    const sb_comparison *comparison = self->cell->lane->comparison;
    int64_t start_up = 0, usual = study->run.profile->window_ns;
    self->sliced = comparison->sliced && comparison->arms.count > 1;
    for (size_t arm = 0; arm < comparison->arms.count; arm++) {
        sb_trial_spec spec = bare_spec(study, self->cell, arm);
        self->sliced &= sb_trial_bears_slices(&spec) && !sb_spec_switches_smt(&spec);
        start_up += self->cell->treatments[arm].skip_note ? 0 : start_up_ns(&spec);
    }
    int64_t wanted = start_up / START_UP_SHARE / (int64_t)sb_comparison_block_size(comparison);
    wanted = wanted < LONGEST_WINDOW * usual ? wanted : LONGEST_WINDOW * usual;
    self->window_ns = wanted > usual ? wanted : usual;
}

static void choose_events(batch *self) {
    const sb_comparison *comparison = self->cell->lane->comparison;
    self->events = self->runner->study->events;
    for (size_t i = 0; i < self->cell->lane->key_metrics.count; i++)
        sb_events_demand(&self->events, self->cell->lane->key_metrics.items[i]);
    for (size_t i = 0; i < comparison->show.count; i++)
        sb_events_demand(&self->events, comparison->show.items[i]);
}

static void add_to_batch(batch *self, const sb_planned_trial *planned) {
    const sb_study *study = self->runner->study;
    sb_trial_spec spec = bare_spec(study, self->cell, planned->arm);
    int64_t needed_ns = self->cell->treatments[planned->arm].nominal_ns + self->window_ns -
                        study->run.profile->window_ns;
    spec.events = &self->events;
    spec.seed = planned->seed;
    spec.window_ns = self->window_ns;
    spec.timeout_ns = study->timeout_ns
                          ? study->timeout_ns
                          : study->run.profile->timeout_ns + TIMEOUT_MARGIN * needed_ns;
    if (!study->timeout_ns && spec.timeout_ns < spec.workload->least_timeout_ns)
        spec.timeout_ns = spec.workload->least_timeout_ns;
    spec.side_stem = sb_side_stem(planned->experiment);
    spec.side_key = sb_format("%zu.%zu.%zu%s.%u", planned->comparison->index, planned->cell,
                              planned->arm, planned->control ? "c" : "", planned->rep);
    self->planned[self->count] = *planned;
    self->specs[self->count++] = spec;
}

/* Under a budget, a treatment gets one timeout, and an arm that keeps timing out gets no new cells.
 */
static void contain_timeout(const sb_study *study, sb_cell *cell, const sb_planned_trial *planned,
                            int64_t elapsed_ns) {
    sb_lane *lane = cell->lane;
    size_t arm = planned->arm;
    cell->treatments[arm].skip_note =
        sb_format("not started, to save time: it timed out in rep %u", planned->rep);
    lane->timed_out_ns[arm] += elapsed_ns;
    if (lane->timed_out_ns[arm] < study->budget_ns / TIMEOUT_SHARE)
        return;
    for (size_t i = 0; i < lane->comparison->cell_count; i++) {
        sb_treatment *other = &lane->cells[i].treatments[arm];
        if (other->runs == 0 && !other->skip_note)
            other->skip_note = "not started, to save time: this arm timed out in another cell";
    }
}

/* A simulation is repeatable, so the first repetition's is enough. Returns 0 or -errno. */
static int add_simulation(sb_runner *runner, const sb_planned_trial *planned,
                          const sb_trial_spec *spec, sb_trial_row *row) {
    if (!row->measured || !sb_simulation_wanted(planned->comparison))
        return 0;
    sb_trial trial = sb_spec_trial(spec);
    if (planned->rep == 1 && !planned->control && sb_simulation_suits(&trial))
        return sb_simulation_run(spec, &runner->simulation_left_ns, row);
    SB_NOTE(row->note, "simulated only once an arm, with one worker");
    return 0;
}

static bool record(sb_runner *runner, sb_cell *cell, const sb_planned_trial *planned,
                   sb_trial_row *row) {
    sb_study *study = runner->study;
    sb_run *run = &study->run;
    if (sb_block_was_begun(cell, planned->rep))
        SB_NOTE(row->note, "resumed: part of this block ran before an interruption");
    if (!sb_recorder_add(&runner->recorder, planned, row, &runner->error))
        return false;
    sb_treatment_account(cell, planned->arm, row->cost_ns);
    const sb_workload *workload = planned->comparison->arms.items[planned->arm].workload;
    double *values = planned->control ? NULL : sb_samples_of(cell, planned->rep, planned->arm);
    for (size_t i = 0; values && i < cell->lane->key_metrics.count; i++)
        values[i] = sb_row_metric(row, workload, run->counters, cell->lane->key_metrics.items[i]);
    runner->done++;
    sb_study_count(study, cell, planned->arm, row->status);
    if (row->status != SB_STATUS_OK && row->status != SB_STATUS_SKIPPED)
        sb_announce_failure(run, &runner->progress, planned, row);
    if (study->observe)
        study->observe(study->observer, planned, row);
    return true;
}

static int execute_some(void *context, const sb_trial_spec *specs, size_t count,
                        sb_trial_row *rows) {
    if (!((const batch *)context)->sliced)
        return sb_smt_execute(specs, rows);
    int64_t available = sb_memory_available();
    return sb_block_execute(specs, count, available < 0 ? 0 : available / MEMORY_SHARE, rows);
}

/* Returns 0 with the rows, or -errno. */
static int execute(batch *self) {
    const volatile sig_atomic_t *caught = self->runner->caught_signal;
    if (*caught)
        return -EINTR;
    int failure = sb_execute_probed(&self->runner->search, execute_some, self, self->specs,
                                    self->count, self->rows);
    bool crashed = false;
    for (size_t i = 0; !failure && i < self->count; i++)
        crashed |= self->rows[i].status == SB_STATUS_CRASHED;
    if (crashed && !*caught)
        nanosleep(&stop_signal_lag, NULL);
    return crashed && *caught ? -EINTR : failure;
}

static void check_agreement(batch *self, size_t index) {
    sb_cell *cell = sb_result_holder(self->cell);
    sb_trial_row *row = &self->rows[index];
    if (!row->measured || !sb_spec_must_agree(&self->specs[index]))
        return;
    if (!cell->has_result && self->planned[index].arm == cell->lane->comparison->baseline) {
        cell->has_result = true;
        cell->result = row->result;
    }
    if (cell->has_result)
        sb_row_expect_result(row, cell->result);
}

/* The others are checked against the baseline's result, so that must be known first. */
static void put_baseline_first(const batch *self, sb_planned_trial *trials, size_t count) {
    size_t baseline = self->cell->lane->comparison->baseline;
    sb_trial_spec spec = bare_spec(self->runner->study, self->cell, baseline);
    for (size_t i = 0; i < count && !self->cell->has_result && sb_spec_must_agree(&spec); i++)
        if (trials[i].arm == baseline && !trials[i].control) {
            sb_planned_trial first = trials[0];
            trials[0] = trials[i];
            trials[i] = first;
        }
}

static void learn_from(batch *self, size_t index) {
    sb_study *study = self->runner->study;
    const sb_trial_row *row = &self->rows[index];
    sb_treatment *treatment = &self->cell->treatments[self->planned[index].arm];
    if (row->status == SB_STATUS_SKIPPED && !row->skipped_for_now && treatment->runs == 0)
        treatment->skip_note = sb_format("%s", row->note);
    if (row->status == SB_STATUS_TIMEOUT && study->budget_ns)
        contain_timeout(study, self->cell, &self->planned[index], row->cost_ns);
}

static sb_study_state run_batch(batch *self) {
    if (self->count == 0)
        return SB_STUDY_RUNNING;
    int64_t unowned_ns = -sb_awake_now();
    int failure = execute(self);
    /* Alternating costs time that belongs to no trial, and the budget must foresee that too. */
    unowned_ns += sb_awake_now();
    for (size_t i = 0; !failure && i < self->count; i++)
        unowned_ns -= self->rows[i].cost_ns;
    for (size_t i = 0; !failure && i < self->count; i++) {
        self->rows[i].cost_ns += unowned_ns / (int64_t)self->count;
        check_agreement(self, i);
        learn_from(self, i);
        failure = add_simulation(self->runner, &self->planned[i], &self->specs[i], &self->rows[i]);
        if (!failure && !record(self->runner, self->cell, &self->planned[i], &self->rows[i]))
            return SB_STUDY_FAILED;
    }
    self->count = 0;
    if (failure && failure != -EINTR)
        self->runner->error.message = sb_format("cannot start a trial: %s", strerror(-failure));
    return !failure ? SB_STUDY_RUNNING : failure == -EINTR ? SB_STUDY_INTERRUPTED : SB_STUDY_FAILED;
}

static sb_study_state take_trial(batch *self, const sb_planned_trial *planned) {
    sb_treatment *treatment = &self->cell->treatments[planned->arm];
    if (!treatment->skip_note && sb_runner_budget_left_ns(self->runner) < -grace_ns)
        treatment->skip_note = "not started, to save time: the budget is spent";
    if (treatment->skip_note) {
        sb_trial_row row = {.status = SB_STATUS_SKIPPED};
        SB_NOTE(row.note, "%s", treatment->skip_note);
        return record(self->runner, self->cell, planned, &row) ? SB_STUDY_RUNNING : SB_STUDY_FAILED;
    }
    add_to_batch(self, planned);
    return self->sliced && self->count < SB_MAX_TOGETHER ? SB_STUDY_RUNNING : run_batch(self);
}

static bool is_in_part(const sb_cell *cell, size_t arm, sb_block_part part) {
    return part == SB_WHOLE_BLOCK ||
           cell->treatments[arm].awaits_siblings == (part == SB_ON_SIBLINGS);
}

sb_study_state sb_runner_run_block(sb_runner *runner, sb_cell *cell, unsigned rep,
                                   sb_block_part part) {
    static sb_planned_trial trials[2 * SB_MAX_ARMS + 1];
    static batch self;
    self.runner = runner;
    self.cell = cell;
    self.count = 0;
    choose_method(&self);
    choose_events(&self);
    int64_t wait_ns = part == SB_ON_SIBLINGS ? runner->sibling_wait_ns
                                             : runner->study->run.profile->sibling_wait_ns;
    int64_t left_ns = sb_runner_budget_left_ns(runner);
    runner->search.left_ns = !runner->search.promising ? 0 : wait_ns < left_ns ? wait_ns : left_ns;
    size_t count = sb_block_deal(cell, rep, runner->study->run.seed, trials);
    put_baseline_first(&self, trials, count);
    sb_study_state state = *runner->caught_signal ? SB_STUDY_INTERRUPTED : SB_STUDY_RUNNING;
    for (size_t i = 0; i < count && state == SB_STUDY_RUNNING; i++)
        if (is_in_part(cell, trials[i].arm, part) && !sb_trial_was_done(cell, &trials[i]))
            state = take_trial(&self, &trials[i]);
    if (rep > cell->blocks)
        cell->blocks = rep;
    if (state == SB_STUDY_RUNNING)
        state = run_batch(&self);
    cell->imprecise = sb_cell_is_imprecise(cell);
    return state;
}
