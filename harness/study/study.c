#include "harness/study/study.h"

#include "harness/base/note.h"
#include "harness/output/announce.h"
#include "harness/output/progress.h"
#include "harness/output/recorder.h"
#include "harness/output/run_folder.h"
#include "harness/plan/comparison.h"
#include "harness/study/resume.h"
#include "harness/study/smt_arms.h"
#include "harness/trial/simulation.h"
#include "workloads/measure/work.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stealbench/base.h>
#include <string.h>
#include <time.h>

enum {
    TIMEOUT_MARGIN = 3, /* times what a trial is known to need */
    TIMEOUT_SHARE = 50  /* an arm's timeouts may take one part in so many of the budget */
};

/* How far past its budget a study may go to finish a round. */
static const int64_t grace_ns = 10000000000;

/* A batch system or a shutdown signals every process, and may reach the trial before us. */
static const struct timespec stop_signal_lag = {.tv_nsec = 100000000};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught_signal;

typedef struct {
    sb_study *study;
    sb_recorder recorder;
    sb_progress progress;
    size_t done;
    int64_t simulation_left_ns;
    sb_error error;
} runner;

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

size_t sb_study_failures(const sb_study *study) {
    return study->by_status[SB_STATUS_TIMEOUT] + study->by_status[SB_STATUS_CRASHED] +
           study->by_status[SB_STATUS_WRONG];
}

static int execute(const sb_study *study, const sb_turn *turn, sb_trial_row *row) {
    const sb_slot *slot = turn->slot;
    const sb_group *group = slot->group;
    sb_trial trial = sb_comparison_trial(group->comparison, slot->cell, slot->arm);
    char key[96];
    snprintf(key, sizeof key, "%zu.%zu.%zu%s.%u", group->comparison->index, slot->cell, slot->arm,
             turn->control ? "c" : "", turn->rep);
    int64_t usual_timeout = study->profile->timeout_ns + TIMEOUT_MARGIN * slot->nominal_ns;
    sb_trial_spec spec = {.workload = trial.workload,
                          .values = trial.values,
                          .seed = turn->seed,
                          .work_steps_per_ns = study->work_steps_per_ns,
                          .window_ns = study->profile->window_ns,
                          .timeout_ns = study->timeout_ns ? study->timeout_ns : usual_timeout,
                          .topology = study->topology,
                          .events = &study->events,
                          .folder = study->folder,
                          .side_stem = sb_folder_side_stem(group->experiment),
                          .side_key = key};
    return sb_smt_execute(&spec, row);
}

/* Under a budget, a slot gets one timeout, and an arm that keeps timing out gets no new cells. */
static void contain_timeout(const sb_study *study, const sb_turn *turn, int64_t elapsed_ns) {
    sb_slot *slot = turn->slot;
    sb_group *group = slot->group;
    slot->skip_note = sb_format("not started, to save time: it timed out in rep %u", turn->rep);
    group->timed_out_ns[slot->arm] += elapsed_ns;
    if (group->timed_out_ns[slot->arm] < study->budget_ns / TIMEOUT_SHARE)
        return;
    for (size_t cell = 0; cell < group->comparison->cell_count; cell++) {
        sb_slot *other = &group->slots[cell * group->comparison->arms.count + slot->arm];
        if (other->runs == 0 && !other->skip_note)
            other->skip_note = "not started, to save time: this arm timed out in another cell";
    }
}

/* A simulation is repeatable, so the first repetition's is enough. Returns 0 or -errno. */
static int add_simulation(runner *run, const sb_turn *turn, sb_trial_row *row) {
    const sb_slot *slot = turn->slot;
    if (!row->measured || !sb_simulation_wanted(slot->group->comparison))
        return 0;
    sb_trial trial = sb_comparison_trial(slot->group->comparison, slot->cell, slot->arm);
    if (turn->rep > 1 || turn->control || !sb_simulation_suits(&trial)) {
        SB_NOTE(row->note, "simulated only once an arm, with one worker");
        return 0;
    }
    sb_trial_spec spec = {.workload = trial.workload,
                          .values = trial.values,
                          .seed = turn->seed,
                          .work_steps_per_ns = run->study->work_steps_per_ns,
                          .topology = run->study->topology};
    return sb_simulation_run(&spec, &run->simulation_left_ns, row);
}

/* Returns 0 with a row, or -errno. */
static int take_turn(const sb_study *study, const sb_turn *turn, sb_trial_row *row) {
    sb_slot *slot = turn->slot;
    int64_t start = sb_now();
    *row = (sb_trial_row){.status = SB_STATUS_SKIPPED};
    if (slot->skip_note) {
        snprintf(row->note, sizeof row->note, "%s", slot->skip_note);
    } else {
        int failure = execute(study, turn, row);
        if (failure)
            return failure;
        if (row->status == SB_STATUS_CRASHED && !caught_signal)
            nanosleep(&stop_signal_lag, NULL);
        if (row->status == SB_STATUS_CRASHED && caught_signal)
            return -EINTR;
        if (row->status == SB_STATUS_SKIPPED && slot->runs == 0)
            slot->skip_note = sb_format("%s", row->note);
        if (row->status == SB_STATUS_TIMEOUT && study->budget_ns)
            contain_timeout(study, turn, sb_now() - start);
    }
    if (sb_turn_block_is_begun(turn))
        SB_NOTE(row->note, "resumed: part of this block ran before an interruption");
    sb_slot_account(slot, sb_now() - start);
    return 0;
}

static bool record(runner *run, const sb_turn *turn, const sb_trial_row *row) {
    sb_study *study = run->study;
    if (!sb_recorder_add(&run->recorder, turn, row, &run->error))
        return false;
    run->done++;
    study->by_status[row->status]++;
    if (row->status != SB_STATUS_OK && row->status != SB_STATUS_SKIPPED)
        sb_announce_failure(study, &run->progress, turn, row);
    if (study->observe)
        study->observe(study->observer, turn, row);
    return true;
}

/* The last round that the budget allows, once `done` rounds and `pending_ns` more have passed. */
static unsigned last_round(const runner *run, unsigned done, double pending_ns) {
    const sb_study *study = run->study;
    if (!study->budget_ns)
        return study->schedule.rounds;
    double spent = (double)(sb_now() - run->progress.started) + pending_ns;
    return sb_schedule_last_round(&study->schedule, done, study->profile->min_rounds,
                                  (double)study->budget_ns - spent);
}

static int64_t budget_left_ns(const runner *run) {
    return run->study->budget_ns - (sb_now() - run->progress.started);
}

/* A verdict on most cells is worth more than too few rounds of all. */
static void shed_slow_cells(runner *run, unsigned done) {
    sb_study *study = run->study;
    size_t dropped = sb_schedule_shed(&study->schedule, done, study->profile->min_rounds,
                                      (double)budget_left_ns(run));
    if (dropped == 0)
        return;
    sb_progress_erase(&run->progress);
    fprintf(stderr, "Dropped the slowest cells (%zu) to keep the budget; --budget 0 lifts it\n",
            dropped);
}

static sb_study_state run_round(runner *run, unsigned round) {
    sb_schedule *schedule = &run->study->schedule;
    sb_schedule_deal(schedule, round);
    for (size_t i = 0; i < schedule->turn_count; i++) {
        const sb_turn *turn = &schedule->turns[i];
        if (sb_turn_is_done(turn))
            continue;
        double pending = sb_schedule_cost_ns(schedule, round, round) *
                         (double)(schedule->turn_count - i) / (double)schedule->turn_count;
        unsigned last = last_round(run, round, pending);
        sb_progress_show(&run->progress, run->study->earlier_trials + run->done,
                         sb_schedule_trials(schedule, 1, last),
                         pending + sb_schedule_cost_ns(schedule, round + 1, last),
                         turn->slot->group->experiment->name);
        if (run->study->budget_ns && budget_left_ns(run) < -grace_ns && !turn->slot->skip_note)
            turn->slot->skip_note = "not started, to save time: the budget is spent";
        sb_trial_row row;
        int failure = caught_signal ? -EINTR : take_turn(run->study, turn, &row);
        if (!failure)
            failure = add_simulation(run, turn, &row);
        if (failure == -EINTR)
            return SB_STUDY_INTERRUPTED;
        if (failure)
            run->error.message = sb_format("cannot start a trial: %s", strerror(-failure));
        if (failure || !record(run, turn, &row))
            return SB_STUDY_FAILED;
    }
    run->study->rounds_done = round;
    if (round >= schedule->rounds)
        return SB_STUDY_COMPLETE;
    if (round < run->study->earlier_rounds)
        return SB_STUDY_RUNNING;
    if (run->study->budget_ns)
        shed_slow_cells(run, round);
    return last_round(run, round, 0) == round ? SB_STUDY_SHORTENED : SB_STUDY_RUNNING;
}

static bool open_outputs(runner *run) {
    sb_study *study = run->study;
    if (study->folder) {
        study->machine = sb_machine_survey("", study->topology, &study->events);
        if (!(study->resumed || sb_folder_write_identity(study, &run->error)) ||
            !sb_folder_write_machine(study, &run->error) ||
            !sb_folder_write_study(study, &run->error))
            return false;
    }
    return sb_recorder_open(&run->recorder, study, &run->progress, &run->error);
}

/* Of several failures, the one that stopped the study keeps its message. */
static void close_outputs(runner *run) {
    sb_study *study = run->study;
    sb_error error = {0};
    if (!sb_recorder_close(&run->recorder, &error))
        study->state = SB_STUDY_FAILED;
    if (study->folder) {
        sb_conditions_close(&study->machine.conditions);
        if (!sb_folder_write_study(study, &error) || !sb_folder_write_machine(study, &error))
            study->state = SB_STUDY_FAILED;
    }
    if (!run->error.message)
        run->error = error;
}

void sb_study_run(sb_study *study) {
    runner run = {.study = study, .simulation_left_ns = study->profile->simulation_ns};
    handle_stop_signals(note_signal);
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a write error like any other */
    sb_progress_start(&run.progress);
    sb_announce_plan(study, last_round(&run, study->earlier_rounds, 0));
    if (!study->resumed) {
        time_t now = time(NULL);
        strftime(study->started, sizeof study->started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
        study->work_steps_per_ns = sb_work_calibrate();
    }

    study->state = open_outputs(&run) ? SB_STUDY_RUNNING : SB_STUDY_FAILED;
    for (unsigned round = 1; study->state == SB_STUDY_RUNNING; round++)
        study->state = run_round(&run, round);

    sb_progress_erase(&run.progress);
    close_outputs(&run);
    sb_announce_end(study, run.done, sb_now() - run.progress.started, &run.error);
    handle_stop_signals(SIG_DFL);
    study->signal = caught_signal;
}
