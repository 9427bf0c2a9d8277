#include "harness/study/repeats.h"

#include "harness/plan/comparison.h"
#include "harness/study/probed.h"
#include "harness/trial/awake_clock.h"

#include <math.h>

/* How many blocks of a cell may lack their arms on two cores. */
enum { MOST_HALF_BLOCKS = 10 };

/* For siblings that a probe has just seen, while other trials could use the time. */
static const int64_t brief_wait_ns = 250000000;

/* Progress stands still while a block waits. */
static const int64_t longest_block_wait_ns = 60000000000;

static double group_time_ns(const sb_schedule *schedule, bool headline) {
    return schedule->group_spent_ns[headline] / (headline ? SB_HEADLINE_WEIGHT : 1);
}

/* Blocks in inverse proportion to the root of their cost give the least sum of variances. */
static double effort(const sb_cell *cell) {
    return cell->blocks * sqrt(sb_block_cost_ns(cell));
}

static bool comes_before(const sb_schedule *schedule, const sb_cell *cell, const sb_cell *other) {
    bool headline = cell->lane->experiment->headline;
    if (headline != other->lane->experiment->headline && !cell->awaits_siblings)
        return group_time_ns(schedule, headline) < group_time_ns(schedule, !headline);
    if (cell->lane->experiment != other->lane->experiment)
        return *cell->lane->experiment_spent_ns < *other->lane->experiment_spent_ns;
    return effort(cell) < effort(other);
}

static bool may_run(const sb_cell *cell, double left_ns, double budget_ns) {
    return cell->imprecise && sb_block_cost_ns(cell) <= left_ns &&
           *cell->lane->experiment_spent_ns < cell->lane->share * budget_ns &&
           (!cell->awaits_siblings || cell->blocks < cell->whole_blocks + MOST_HALF_BLOCKS);
}

sb_cell *sb_next_cell(const sb_schedule *schedule, bool awaits_siblings, double left_ns,
                      double budget_ns) {
    sb_cell *next = NULL;
    for (size_t i = 0; i < schedule->cells.count; i++) {
        sb_cell *cell = schedule->cells.items[i];
        if (cell->awaits_siblings == awaits_siblings && may_run(cell, left_ns, budget_ns) &&
            (!next || comes_before(schedule, cell, next)))
            next = cell;
    }
    return next;
}

static sb_cell *next_cell(const sb_runner *runner, bool awaits_siblings, double budget_ns) {
    return sb_next_cell(&runner->study->schedule, awaits_siblings,
                        (double)sb_runner_budget_left_ns(runner), budget_ns);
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

static sb_study_state run_next_block(sb_runner *runner, sb_cell *cell) {
    show_progress(runner, cell);
    return sb_runner_run_block(runner, cell, cell->blocks + 1,
                               cell->awaits_siblings ? SB_ON_SIBLINGS : SB_WHOLE_BLOCK);
}

/* The wait counts as the time of the cell's experiment. */
static bool catch_siblings(sb_runner *runner, const sb_cell *cell) {
    int64_t start = sb_awake_now();
    bool caught = sb_await_siblings(&runner->search, runner->study->run.topology, brief_wait_ns);
    sb_schedule_charge(cell->lane, sb_awake_now() - start);
    return caught;
}

static sb_cell *cell_with_half_block(const sb_schedule *schedule) {
    for (size_t i = 0; i < schedule->cells.count; i++) {
        sb_cell *cell = schedule->cells.items[i];
        if (cell->awaits_siblings && cell->whole_blocks < cell->blocks)
            return cell;
    }
    return NULL;
}

static sb_study_state finish_block(sb_runner *runner, sb_cell *cell) {
    return sb_runner_run_block(runner, cell, ++cell->whole_blocks, SB_OFF_SIBLINGS);
}

static sb_study_state finish_blocks_if_apart(sb_runner *runner) {
    const sb_study *study = runner->study;
    sb_study_state state = SB_STUDY_RUNNING;
    sb_cell *cell;
    while (state == SB_STUDY_RUNNING && (cell = cell_with_half_block(&study->schedule)) &&
           sb_are_two_cores(&runner->search, study->run.topology))
        state = finish_block(runner, cell);
    return state;
}

sb_study_state sb_use_siblings(sb_runner *runner) {
    double budget_ns = runner->study->budget_ns ? (double)runner->study->budget_ns : INFINITY;
    sb_study_state state = SB_STUDY_RUNNING;
    sb_cell *cell;
    runner->sibling_wait_ns = brief_wait_ns;
    while (state == SB_STUDY_RUNNING && runner->search.promising &&
           (cell = next_cell(runner, true, budget_ns)) && catch_siblings(runner, cell))
        state = run_next_block(runner, cell);
    return state == SB_STUDY_RUNNING ? finish_blocks_if_apart(runner) : state;
}

/* With nothing else to do. Returns the cell to run, or NULL. Siblings may last no longer than it
 * takes to start a block, so on a host that gives them the block starts first, and then waits. */
static sb_cell *wait_for_siblings(sb_runner *runner) {
    const sb_study *study = runner->study;
    int64_t start = sb_awake_now();
    int64_t patience_ns =
        study->waits_out_budget ? study->budget_ns : study->run.profile->sibling_wait_ns;
    runner->sibling_wait_ns =
        patience_ns < longest_block_wait_ns ? patience_ns : longest_block_wait_ns;
    sb_cell *cell;
    while ((cell = next_cell(runner, true, INFINITY)) && !runner->search.promising &&
           !catch_siblings(runner, cell)) {
        if (*runner->caught_signal || cell_with_half_block(&study->schedule) ||
            sb_awake_now() - start > patience_ns)
            return NULL;
        show_progress(runner, cell);
    }
    return cell;
}

/* A cell that had too few chances gets rows that say so. */
static sb_study_state give_up_on_siblings(sb_runner *runner) {
    sb_cells cells = runner->study->schedule.cells;
    sb_study_state state = *runner->caught_signal ? SB_STUDY_INTERRUPTED : SB_STUDY_RUNNING;
    for (size_t i = 0; i < cells.count; i++) {
        sb_cell *cell = cells.items[i];
        const sb_comparison *comparison = cell->lane->comparison;
        if (!cell->awaits_siblings)
            continue;
        for (size_t arm = 0; arm < comparison->arms.count; arm++)
            cell->treatments[arm].skip_note = sb_why_no_hidden_siblings;
        while (state == SB_STUDY_RUNNING && cell->blocks < comparison->reps)
            state = sb_runner_run_block(runner, cell, cell->blocks + 1, SB_WHOLE_BLOCK);
    }
    return state;
}

sb_study_state sb_repeat_until_precise(sb_runner *runner) {
    sb_study_state state = SB_STUDY_RUNNING;
    while (state == SB_STUDY_RUNNING) {
        sb_cell *cell = next_cell(runner, false, INFINITY);
        bool is_idle = !cell;
        if (cell || (cell = wait_for_siblings(runner)))
            state = run_next_block(runner, cell);
        else if ((cell = cell_with_half_block(&runner->study->schedule)))
            state = finish_block(runner, cell);
        else
            return give_up_on_siblings(runner);
        if (state == SB_STUDY_RUNNING)
            state = is_idle ? finish_blocks_if_apart(runner) : sb_use_siblings(runner);
    }
    return state;
}
