#include "harness/study/study.h"

#include "harness/output/announce.h"
#include "harness/output/run_folder.h"
#include "harness/plan/comparison.h"
#include "harness/study/identity.h"
#include "harness/study/precision.h"
#include "harness/study/repeats.h"
#include "harness/trial/awake_clock.h"
#include "workloads/measure/work.h"
#include "workloads/peers/registry.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught_signal;

static void note_signal(int number) {
    caught_signal = number;
}

/* A signal that is ignored, as under nohup, stays so. */
static void handle_stop_signals(void (*handler)(int)) {
    for (size_t i = 0; i < SB_COUNT(stop_signals); i++) {
        struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART}, old;
        if (sigaction(stop_signals[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(stop_signals[i], &action, NULL);
    }
}

void sb_study_find_hidden_siblings(sb_study *study) {
    if (!sb_topology_describe(study->run.topology)->may_hide_siblings)
        return;
    for (size_t i = 0; i < study->schedule.cells.count; i++) {
        sb_cell *cell = study->schedule.cells.items[i];
        const sb_comparison *comparison = cell->lane->comparison;
        for (size_t arm = 0; comparison->until_precise && arm < comparison->arms.count; arm++) {
            sb_trial trial = sb_comparison_trial(comparison, cell->index, arm);
            cell->treatments[arm].awaits_siblings =
                sb_param_index(trial.workload, "placement") >= 0 &&
                sb_trial_is(&trial, "placement", "one-core");
            cell->awaits_siblings |= cell->treatments[arm].awaits_siblings;
        }
    }
}

void sb_study_count(sb_study *study, sb_cell *cell, size_t arm, sb_status status) {
    study->run.by_status[status]++;
    if (!study->peers_are_extras || status == SB_STATUS_OK || status == SB_STATUS_SKIPPED)
        return;
    sb_trial trial = sb_comparison_trial(cell->lane->comparison, cell->index, arm);
    if (sb_param_index(trial.workload, "impl") < 0 || !sb_peer_of(&trial))
        return;
    study->run.excused++;
    cell->treatments[arm].skip_note = "not started: this peer failed before";
}

/* The last round that the budget allows, once `done` rounds and `pending_ns` more have passed. */
static unsigned last_round(const sb_runner *runner, unsigned done, double pending_ns) {
    const sb_study *study = runner->study;
    return sb_schedule_last_round(&study->schedule, done, study->run.profile->min_rounds,
                                  (double)sb_runner_budget_left_ns(runner) - pending_ns);
}

/* Enough rounds of most cells are worth more than too few rounds of all. */
static void shed_slow_cells(sb_runner *runner, unsigned done) {
    sb_study *study = runner->study;
    size_t dropped = sb_schedule_shed(&study->schedule, done, study->run.profile->min_rounds,
                                      (double)sb_runner_budget_left_ns(runner));
    if (dropped == 0)
        return;
    sb_progress_erase(&runner->progress);
    fprintf(stderr, "Dropped the slowest cells (%zu) to keep the budget; --budget 0 lifts it\n",
            dropped);
}

/* `share_left` is of this round. Repeating until precise will most likely use all of a budget. */
static double time_left_ns(const sb_runner *runner, unsigned round, double share_left) {
    const sb_schedule *schedule = &runner->study->schedule;
    double pending = sb_schedule_cost_ns(schedule, round, round) * share_left;
    double rounds =
        pending + sb_schedule_cost_ns(schedule, round + 1, last_round(runner, round, pending));
    double most = SB_MOST_BLOCKS * sb_schedule_cost_ns(schedule, 1, 1);
    return schedule->until_precise
               ? fmax(rounds, fmin(most, (double)sb_runner_budget_left_ns(runner)))
               : rounds;
}

static sb_study_state run_round(sb_runner *runner, unsigned round) {
    sb_study *study = runner->study;
    sb_cells cells = sb_schedule_round(&study->schedule, study->run.seed, round);
    for (size_t i = 0; i < cells.count; i++) {
        double share_left = (double)(cells.count - i) / (double)cells.count;
        sb_runner_show_progress(runner, time_left_ns(runner, round, share_left), cells.items[i]);
        sb_study_state state = sb_runner_run_block(runner, cells.items[i], round, SB_WHOLE_BLOCK);
        if (state == SB_STUDY_RUNNING)
            state = sb_use_siblings(runner);
        if (state != SB_STUDY_RUNNING)
            return state;
    }
    study->run.rounds_done = round;
    if (round >= study->schedule.rounds)
        return SB_STUDY_COMPLETE;
    if (round < study->earlier_rounds)
        return SB_STUDY_RUNNING;
    shed_slow_cells(runner, round);
    return last_round(runner, round, 0) == round ? SB_STUDY_SHORTENED : SB_STUDY_RUNNING;
}

static bool open_outputs(sb_runner *runner) {
    sb_study *study = runner->study;
    sb_run *run = &study->run;
    sb_error *error = &runner->error;
    if (run->folder) {
        run->machine = sb_machine_survey("", run->topology, &study->events);
        const char *advice = sb_counters_advice(&run->machine);
        if (advice && !study->events.switched_off)
            fprintf(stderr, "%s\n", advice);
        if (!(run->resumed || sb_folder_write_identity(run, sb_identity_text(study), error)) ||
            !sb_folder_write_sources(run, error) || !sb_folder_write_machine(run, error) ||
            !sb_folder_write_study(run, error))
            return false;
    }
    return sb_recorder_open(&runner->recorder, run, &runner->progress, error);
}

/* Of several failures, the one that stopped the study keeps its message. */
static void close_outputs(sb_runner *runner) {
    sb_run *run = &runner->study->run;
    sb_error error = {0};
    if (!sb_recorder_close(&runner->recorder, &error))
        run->state = SB_STUDY_FAILED;
    if (run->folder) {
        sb_conditions_close(&run->machine.conditions);
        if (!sb_folder_write_study(run, &error) || !sb_folder_write_machine(run, &error))
            run->state = SB_STUDY_FAILED;
    }
    if (!runner->error.message)
        runner->error = error;
}

static void announce_plan(const sb_runner *runner) {
    const sb_study *study = runner->study;
    const sb_schedule *schedule = &study->schedule;
    unsigned last = last_round(runner, study->earlier_rounds, 0);
    if (schedule->until_precise)
        sb_announce_until_precise(&study->run, schedule->cells.count, study->budget_ns);
    else
        sb_announce_rounds(&study->run, sb_schedule_trials(schedule, 1, last), last,
                           sb_schedule_cost_ns(schedule, 1, last));
}

static sb_study_state measure(sb_runner *runner) {
    const sb_schedule *schedule = &runner->study->schedule;
    /* A fixed number of rounds cannot wait for a chance, so it searches from the start. */
    runner->search.promising = !schedule->until_precise;
    for (size_t i = 0; i < schedule->cells.count; i++) {
        sb_cell *cell = schedule->cells.items[i];
        cell->imprecise = sb_cell_is_imprecise(cell);
    }
    sb_study_state rounds = SB_STUDY_RUNNING;
    for (unsigned round = 1; rounds == SB_STUDY_RUNNING; round++)
        rounds = run_round(runner, round);
    if (rounds > SB_STUDY_SHORTENED)
        return rounds;
    sb_study_state rest = sb_repeat_until_precise(runner);
    return rest == SB_STUDY_RUNNING ? rounds : rest;
}

void sb_study_run(sb_study *study) {
    sb_run *run = &study->run;
    sb_runner runner = {.study = study,
                        .caught_signal = &caught_signal,
                        .simulation_left_ns = run->profile->simulation_ns,
                        .search = {.probe = study->probe, .stop = &caught_signal}};
    handle_stop_signals(note_signal);
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a write error like any other */
    sb_progress_start(&runner.progress);
    sb_awake_clock_start();
    announce_plan(&runner);
    if (!run->resumed) {
        time_t now = time(NULL);
        strftime(run->started, sizeof run->started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
        run->work_steps_per_ns = sb_work_calibrate();
    }

    run->state = open_outputs(&runner) ? measure(&runner) : SB_STUDY_FAILED;
    sb_pair_release();

    sb_progress_erase(&runner.progress);
    close_outputs(&runner);
    if (run->state == SB_STUDY_SHORTENED)
        sb_announce_shortened(run, study->schedule.rounds, study->budget_ns);
    sb_announce_end(run, runner.done, sb_awake_now() - runner.progress.started, &runner.error);
    handle_stop_signals(SIG_DFL);
    study->signal = caught_signal;
}
