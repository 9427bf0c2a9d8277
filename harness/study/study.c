#include "harness/study/study.h"

#include "harness/output/announce.h"
#include "harness/output/run_folder.h"
#include "harness/study/follow_up.h"
#include "harness/study/identity.h"
#include "harness/trial/awake_clock.h"
#include "workloads/measure/work.h"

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

/* The last round that the budget allows, once `done` rounds and `pending_ns` more have passed. */
static unsigned last_round(const sb_runner *runner, unsigned done, double pending_ns) {
    const sb_study *study = runner->study;
    return sb_schedule_last_round(&study->schedule, done, study->run.profile->min_rounds,
                                  (double)sb_runner_budget_left_ns(runner) - pending_ns);
}

/* A verdict on most cells is worth more than too few rounds of all. */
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

static void show_progress(sb_runner *runner, unsigned round, double share_left, const char *label) {
    const sb_schedule *schedule = &runner->study->schedule;
    double pending = sb_schedule_cost_ns(schedule, round, round) * share_left;
    unsigned last = last_round(runner, round, pending);
    sb_progress_show(&runner->progress, runner->study->run.earlier_trials + runner->done,
                     sb_schedule_trials(schedule, 1, last),
                     pending + sb_schedule_cost_ns(schedule, round + 1, last), label);
}

static sb_study_state run_round(sb_runner *runner, unsigned round) {
    sb_study *study = runner->study;
    sb_cells cells = sb_schedule_round(&study->schedule, study->run.seed, round);
    for (size_t i = 0; i < cells.count; i++) {
        show_progress(runner, round, (double)(cells.count - i) / (double)cells.count,
                      cells.items[i]->lane->experiment->name);
        sb_study_state state = sb_runner_run_block(runner, cells.items[i], round);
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
    sb_announce_plan(&study->run, sb_schedule_trials(schedule, 1, last), last,
                     sb_schedule_cost_ns(schedule, 1, last),
                     schedule->sequential ? study->budget_ns : -1);
}

void sb_study_run(sb_study *study) {
    sb_run *run = &study->run;
    sb_runner runner = {.study = study,
                        .caught_signal = &caught_signal,
                        .simulation_left_ns = run->profile->simulation_ns,
                        .search = {.probe = sb_probe_pair,
                                   .stop = &caught_signal,
                                   .left_ns = run->profile->sibling_wait_ns,
                                   .most_ns = run->profile->sibling_wait_ns}};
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

    run->state = open_outputs(&runner) ? SB_STUDY_RUNNING : SB_STUDY_FAILED;
    for (unsigned round = 1; run->state == SB_STUDY_RUNNING; round++)
        run->state = run_round(&runner, round);
    if (run->state == SB_STUDY_COMPLETE && study->schedule.sequential)
        run->state = sb_follow_up(&runner);

    sb_progress_erase(&runner.progress);
    close_outputs(&runner);
    if (run->state == SB_STUDY_SHORTENED)
        sb_announce_shortened(run, study->schedule.rounds, study->budget_ns);
    sb_announce_end(run, runner.done, sb_awake_now() - runner.progress.started, &runner.error);
    handle_stop_signals(SIG_DFL);
    study->signal = caught_signal;
}
