#include "harness/study.h"

#include "harness/columns.h"
#include "harness/comparison.h"
#include "harness/note.h"
#include "harness/progress.h"
#include "harness/resume.h"
#include "harness/run_folder.h"
#include "harness/simulation.h"
#include "harness/smt_arms.h"
#include "workloads/support/work.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stealbench/base.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    TIMEOUT_MARGIN = 3, /* times what a trial is known to need */
    TIMEOUT_SHARE = 50, /* an arm's timeouts may take one part in so many of the budget */
    FAILURES_SHOWN = 20
};

/* How far past its budget a study may go to finish a round. */
static const int64_t grace_ns = 10000000000;

/* A batch system or a shutdown signals every process, and may reach the trial before us. */
static const struct timespec stop_signal_lag = {.tv_nsec = 100000000};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t caught_signal;

typedef struct {
    sb_study *study;
    sb_columns *columns; /* by experiment */
    int *files;          /* by experiment */
    sb_csv record;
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

static bool write_record(runner *run, size_t experiment) {
    const sb_study *study = run->study;
    int failure = study->folder ? sb_csv_write(&run->record, run->files[experiment]) : 0;
    if (failure)
        return SB_FAIL(&run->error, "cannot write %s/%s.csv: %s", study->folder,
                       study->experiments.items[experiment]->name, strerror(-failure));
    if (study->csv_to_stdout && isatty(STDOUT_FILENO))
        sb_progress_erase(&run->progress);
    failure = study->csv_to_stdout ? sb_csv_write(&run->record, STDOUT_FILENO) : 0;
    return !failure || SB_FAIL(&run->error, "cannot write the output: %s", strerror(-failure));
}

static bool open_outputs(runner *run) {
    sb_study *study = run->study;
    if (study->folder)
        study->machine = sb_machine_survey("", study->topology, &study->events);
    if (study->folder &&
        !((study->resumed || sb_folder_write_identity(study, &run->error)) &&
          sb_folder_write_machine(study, &run->error) && sb_folder_write_study(study, &run->error)))
        return false;
    for (size_t i = 0; i < study->experiments.count; i++) {
        const sb_experiment *experiment = study->experiments.items[i];
        if (study->folder &&
            !sb_folder_open_csv(study->folder, experiment->name, &run->files[i], &run->error))
            return false;
        run->columns[i] = sb_columns_of(experiment, study->counters);
        sb_columns_header(&run->columns[i], &run->record);
        bool has_header = study->folder && lseek(run->files[i], 0, SEEK_END) > 0;
        if (!has_header && !write_record(run, i))
            return false;
    }
    return true;
}

/* Rows are not synced one by one: the disk's work would run beside the next trial. */
static bool close_outputs(runner *run) {
    const sb_study *study = run->study;
    bool closed = true;
    for (size_t i = 0; i < study->experiments.count; i++) {
        if (run->files[i] < 0)
            continue;
        if (fdatasync(run->files[i]) != 0)
            closed = SB_FAIL(&run->error, "cannot write %s/%s.csv: %s", study->folder,
                             study->experiments.items[i]->name, strerror(errno));
        close(run->files[i]);
    }
    return closed;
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

static void announce_failure(runner *run, const sb_turn *turn, const sb_trial_row *row) {
    const sb_group *group = turn->slot->group;
    const sb_comparison *comparison = group->comparison;
    if (sb_study_failures(run->study) > FAILURES_SHOWN)
        return;
    sb_progress_erase(&run->progress);
    fprintf(stderr, "%s: %s [%s] arm %s", sb_status_name(row->status), group->experiment->name,
            comparison->name, comparison->arms.items[turn->slot->arm].label);
    for (size_t i = 0; i < comparison->axes.count; i++) {
        const sb_key *axis = &comparison->axes.items[i];
        fprintf(stderr, " %s=%s", axis->param->name,
                axis->spelt.items[sb_comparison_coordinate(comparison, turn->slot->cell, i)]);
    }
    fprintf(stderr, ", rep %u: %s\n", turn->rep, row->note);
}

static bool record(runner *run, const sb_turn *turn, const sb_trial_row *row) {
    sb_study *study = run->study;
    size_t experiment = turn->slot->group->experiment_index;
    if (row->write_error)
        return SB_FAIL(&run->error, "cannot write a side file in %s: %s", study->folder,
                       strerror(row->write_error));
    sb_columns_record(&run->columns[experiment], turn, row, &run->record);
    if (!write_record(run, experiment))
        return false;
    run->done++;
    study->by_status[row->status]++;
    if (row->status != SB_STATUS_OK && row->status != SB_STATUS_SKIPPED)
        announce_failure(run, turn, row);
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

static const char *counted(size_t count, const char *noun) {
    return sb_format("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static void announce_plan(const runner *run) {
    const sb_schedule *schedule = &run->study->schedule;
    char span[SB_TIME_SPAN_SIZE];
    unsigned begun = run->study->earlier_rounds, last = last_round(run, begun, 0);
    if (run->study->resumed) {
        fprintf(stderr, "Resuming with %zu of %s done\n", run->study->earlier_trials,
                counted(sb_schedule_trials(schedule, 1, last), "trial"));
        return;
    }
    fprintf(stderr, "Measuring %s in %s, about %s\n",
            counted(sb_schedule_trials(schedule, 1, last), "trial"), counted(last, "round"),
            sb_time_span(sb_schedule_cost_ns(schedule, 1, last), span));
}

static void announce_end(const runner *run) {
    const sb_study *study = run->study;
    char span[SB_TIME_SPAN_SIZE];
    if (study->state == SB_STUDY_FAILED)
        fprintf(stderr, "stealbench: %s\n", run->error.message);
    if (study->state == SB_STUDY_SHORTENED)
        fprintf(stderr,
                "Stopped after %u of %u rounds: another would pass the budget of %s "
                "(--budget 0 lifts it)\n",
                study->rounds_done, study->schedule.rounds,
                sb_time_span((double)study->budget_ns, span));
    fprintf(stderr, "%s %s in %s",
            study->state <= SB_STUDY_SHORTENED ? "Measured" : "Stopped early, after",
            counted(run->done, "trial"),
            sb_time_span((double)(sb_now() - run->progress.started), span));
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

void sb_study_run(sb_study *study) {
    size_t count = study->experiments.count;
    runner run = {.study = study,
                  .simulation_left_ns = study->profile->simulation_ns,
                  .columns = sb_arena_alloc(count, sizeof *run.columns),
                  .files = sb_arena_alloc(count, sizeof *run.files)};
    memset(run.files, -1, count * sizeof *run.files);
    handle_stop_signals(note_signal);
    signal(SIGXFSZ, SIG_IGN); /* so that a file size limit is a write error like any other */
    sb_progress_start(&run.progress);
    announce_plan(&run);
    if (!study->resumed) {
        time_t now = time(NULL);
        strftime(study->started, sizeof study->started, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
        study->work_steps_per_ns = sb_work_calibrate();
    }

    study->state = open_outputs(&run) ? SB_STUDY_RUNNING : SB_STUDY_FAILED;
    for (unsigned round = 1; study->state == SB_STUDY_RUNNING; round++)
        study->state = run_round(&run, round);
    sb_progress_erase(&run.progress);

    const char *first_failure = run.error.message;
    if (!close_outputs(&run))
        study->state = SB_STUDY_FAILED;
    if (study->folder)
        sb_conditions_close(&study->machine.conditions);
    if (study->folder &&
        !(sb_folder_write_study(study, &run.error) && sb_folder_write_machine(study, &run.error)))
        study->state = SB_STUDY_FAILED;
    run.error.message = first_failure ? first_failure : run.error.message;
    announce_end(&run);
    handle_stop_signals(SIG_DFL);
    study->signal = caught_signal;
}
