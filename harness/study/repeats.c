#include "harness/study/repeats.h"

#include "harness/plan/comparison.h"
#include "harness/study/probed.h"
#include "harness/trial/awake_clock.h"

#include <math.h>

static const double headline_weight = 2;

/* To catch siblings that a probe has just seen, while other cells could use the time. */
static const int64_t brief_wait_ns = 250000000;

static double group_time_ns(const sb_schedule *schedule, bool headline) {
    return schedule->group_spent_ns[headline] / (headline ? headline_weight : 1);
}

/* Blocks in inverse proportion to the root of their cost give the least sum of variances. */
static double effort(const sb_cell *cell) {
    return cell->blocks * sqrt(sb_block_cost_ns(cell));
}

static bool comes_before(const sb_schedule *schedule, const sb_cell *cell, const sb_cell *other) {
    bool headline = cell->lane->experiment->headline;
    if (headline != other->lane->experiment->headline)
        return group_time_ns(schedule, headline) < group_time_ns(schedule, !headline);
    if (cell->lane->experiment != other->lane->experiment)
        return *cell->lane->experiment_spent_ns < *other->lane->experiment_spent_ns;
    return effort(cell) < effort(other);
}

sb_cell *sb_next_cell(const sb_schedule *schedule, sb_cell_choice choice, double left_ns) {
    sb_cell *next = NULL;
    for (size_t i = 0; i < schedule->cells.count; i++) {
        sb_cell *cell = schedule->cells.items[i];
        bool suits =
            choice == SB_ANY_CELL || cell->awaits_siblings == (choice == SB_AWAITING_SIBLINGS);
        if (suits && cell->imprecise && sb_block_cost_ns(cell) <= left_ns &&
            (!next || comes_before(schedule, cell, next)))
            next = cell;
    }
    return next;
}

static sb_cell *next_cell(const sb_runner *runner, sb_cell_choice choice) {
    return sb_next_cell(&runner->study->schedule, choice, (double)sb_runner_budget_left_ns(runner));
}

/* The wait counts as the time of the cell's experiment. */
static bool catch_siblings(sb_runner *runner, const sb_cell *cell, int64_t wait_ns) {
    int64_t start = sb_awake_now(), left_ns = sb_runner_budget_left_ns(runner);
    bool caught = sb_await_siblings(&runner->search, runner->study->run.topology,
                                    wait_ns < left_ns ? wait_ns : left_ns);
    sb_schedule_charge(cell->lane, sb_awake_now() - start);
    return caught;
}

static sb_study_state run_next_block(sb_runner *runner, sb_cell *cell) {
    return sb_runner_run_block(runner, cell, cell->blocks + 1);
}

/* Siblings may not come again, so they go first until their experiment has had an even share. */
sb_study_state sb_use_siblings(sb_runner *runner) {
    const sb_study *study = runner->study;
    double share_ns = (double)study->budget_ns / (double)study->run.experiments.count;
    sb_study_state state = SB_STUDY_RUNNING;
    for (sb_cell *cell; state == SB_STUDY_RUNNING && runner->search.promising &&
                        (cell = next_cell(runner, SB_AWAITING_SIBLINGS)) &&
                        (!study->budget_ns || *cell->lane->experiment_spent_ns < share_ns) &&
                        catch_siblings(runner, cell, brief_wait_ns);)
        state = run_next_block(runner, cell);
    return state;
}

static void show_progress(sb_runner *runner, const sb_cell *next) {
    const sb_schedule *schedule = &runner->study->schedule;
    double left_ns = (double)sb_runner_budget_left_ns(runner), needed_ns = 0;
    for (size_t i = 0; i < schedule->cells.count; i++) {
        const sb_cell *cell = schedule->cells.items[i];
        needed_ns += cell->imprecise ? (SB_MOST_BLOCKS - cell->blocks) * sb_block_cost_ns(cell) : 0;
    }
    bool may_wait = next->awaits_siblings && runner->study->waits_out_budget;
    sb_runner_show_progress(runner, may_wait ? left_ns : fmin(left_ns, needed_ns), next);
}

/* With nothing else to do. The wait comes in pieces, so that progress shows. */
static bool wait_for_siblings(sb_runner *runner, const sb_cell *cell) {
    const sb_study *study = runner->study;
    int64_t end = sb_awake_now() + study->run.profile->sibling_wait_ns;
    while (!*runner->caught_signal && sb_runner_budget_left_ns(runner) > 0 &&
           (study->waits_out_budget || sb_awake_now() < end)) {
        if (catch_siblings(runner, cell, brief_wait_ns))
            return true;
        show_progress(runner, cell);
    }
    return false;
}

sb_study_state sb_repeat_until_precise(sb_runner *runner) {
    sb_study_state state;
    while ((state = sb_use_siblings(runner)) == SB_STUDY_RUNNING) {
        sb_cell *cell =
            next_cell(runner, runner->search.promising ? SB_ANY_CELL : SB_NOT_AWAITING_SIBLINGS);
        if (cell && cell->awaits_siblings && !catch_siblings(runner, cell, brief_wait_ns))
            continue; /* the search is no longer promising */
        if (!cell &&
            !((cell = next_cell(runner, SB_AWAITING_SIBLINGS)) && wait_for_siblings(runner, cell)))
            return *runner->caught_signal ? SB_STUDY_INTERRUPTED : SB_STUDY_RUNNING;
        show_progress(runner, cell);
        if ((state = run_next_block(runner, cell)) != SB_STUDY_RUNNING)
            break;
    }
    return state;
}

sb_study_state sb_give_up_on_siblings(sb_runner *runner) {
    sb_cells cells = runner->study->schedule.cells;
    sb_study_state state = SB_STUDY_RUNNING;
    for (size_t i = 0; i < cells.count; i++) {
        sb_cell *cell = cells.items[i];
        const sb_comparison *comparison = cell->lane->comparison;
        if (!cell->awaits_siblings || cell->blocks >= comparison->reps)
            continue;
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            cell->treatments[arm].skip_note = sb_why_no_hidden_siblings;
        while (state == SB_STUDY_RUNNING && cell->blocks < comparison->reps)
            state = run_next_block(runner, cell);
    }
    return state;
}
