#include "harness/study/follow_up.h"

#include "harness/output/announce.h"
#include "harness/study/questions.h"

#include <math.h>
#include <stdlib.h>

/* The report has more tests than we ask here, and so its level may be lower than ours. Stopping at
 * a share of ours makes sure that it finds settled what we do. */
static const double share_of_level = 0.5;

/* A wave leaves the rest of the time to later ones, which know more. */
static const double share_of_time = 0.4;

typedef struct {
    sb_question question;
    double cost_to_settle; /* in ns for each unit of importance */
} doubt;

typedef SB_LIST(doubt) doubts;

/* 0 after the last one. */
static unsigned next_look(const sb_cell *cell) {
    for (size_t i = 0; i < SB_LOOK_COUNT; i++)
        if (sb_looks[i] > cell->blocks)
            return sb_looks[i];
    return 0;
}

static double p_value(const sb_question *question, sb_estimate estimate) {
    return SB_LOOK_COUNT * sb_estimate_p_value(estimate, question->threshold, question->margin);
}

/* If the estimate and the spread stayed as they are. Twice the most, if even that is too few. */
static double more_blocks_needed(const sb_question *question, double level) {
    sb_estimate now = question->estimate;
    for (size_t i = 0; i < SB_LOOK_COUNT; i++) {
        double then = sb_looks[i], more = then - (double)now.blocks;
        sb_estimate later = {now.mean, now.error * sqrt((double)now.blocks / then),
                             then - 2 * floor(then / 5) - 1, sb_looks[i]};
        if (more > 0 && p_value(question, later) <= level)
            return more;
    }
    return 2 * SB_MOST_BLOCKS;
}

static bool can_run(const sb_cell *cell, const sb_question *question) {
    return !cell->treatments[question->arm].skip_note &&
           !cell->treatments[question->other_arm].skip_note;
}

static int cheapest_first(const void *a, const void *b) {
    double left = ((const doubt *)a)->cost_to_settle, right = ((const doubt *)b)->cost_to_settle;
    return (left > right) - (left < right);
}

static doubts open_questions(sb_questions all) {
    double *p_values = sb_arena_alloc(all.count, sizeof *p_values);
    for (size_t i = 0; i < all.count; i++)
        p_values[i] = p_value(&all.items[i], all.items[i].estimate);
    double level = share_of_level * sb_shared_level(p_values, all.count, sb_false_discovery_rate);
    doubts open = {0};
    for (const sb_question *each = all.items; each < all.items + all.count; each++) {
        if (p_value(each, each->estimate) <= level || !can_run(each->cell, each) ||
            !can_run(each->other_cell, each))
            continue;
        double block_ns = each->cell->treatments[each->arm].cost_ns +
                          each->other_cell->treatments[each->other_arm].cost_ns;
        double cost = block_ns * more_blocks_needed(each, level) / each->importance;
        SB_APPEND(open, ((doubt){*each, cost}));
    }
    if (open.count > 1)
        qsort(open.items, open.count, sizeof *open.items, cheapest_first);
    return open;
}

/* What it would add to the wave to take the question's arms in one cell to the next look. */
static double added_cost_ns(const sb_cell *cell, const sb_question *question) {
    const sb_treatment *arm = &cell->treatments[question->arm];
    const sb_treatment *other = &cell->treatments[question->other_arm];
    double block_ns =
        (arm->in_doubt ? 0 : arm->cost_ns) + (other == arm || other->in_doubt ? 0 : other->cost_ns);
    return next_look(cell) ? block_ns * (next_look(cell) - cell->blocks) : 0;
}

static bool is_in_wave(const sb_cell *cell) {
    for (size_t arm = 0; arm < cell->lane->comparison->arms.count; arm++)
        if (cell->treatments[arm].in_doubt)
            return true;
    return false;
}

static void admit(sb_cell *cell, const sb_question *question, sb_cells *wave) {
    if (!next_look(cell))
        return;
    if (!is_in_wave(cell))
        SB_APPEND(*wave, cell);
    cell->treatments[question->arm].in_doubt = true;
    cell->treatments[question->other_arm].in_doubt = true;
}

/* Marks the treatments that take part. Its first question may take all the time that is left. */
static sb_cells plan_wave(doubts open, double left_ns) {
    sb_cells wave = {0};
    double cost_ns = 0;
    for (size_t i = 0; i < open.count; i++) {
        const sb_question *question = &open.items[i].question;
        double added = added_cost_ns(question->cell, question);
        if (question->other_cell != question->cell)
            added += added_cost_ns(question->other_cell, question);
        if (added > 0 && cost_ns + added > left_ns * (wave.count ? share_of_time : 1))
            continue;
        cost_ns += added;
        admit(question->cell, question, &wave);
        admit(question->other_cell, question, &wave);
    }
    return wave;
}

typedef struct {
    sb_cell *cell;
    unsigned first, look; /* it has `first` blocks as the wave begins, and `look` at its end */
} stage;

static void show_progress(sb_runner *runner, const stage *stages, size_t count, size_t open) {
    double left_ns = 0;
    for (const stage *each = stages; each < stages + count; each++)
        left_ns += sb_follow_up_cost_ns(each->cell) * (each->look - each->cell->blocks);
    int64_t budget_left_ns = sb_runner_budget_left_ns(runner);
    sb_progress_show_open(&runner->progress, runner->study->run.earlier_trials + runner->done, open,
                          runner->study->budget_ns ? (double)budget_left_ns : left_ns);
}

/* Each cell's blocks are spread evenly over the passes, however few it has. */
static sb_study_state run_wave(sb_runner *runner, sb_cells wave, size_t open) {
    stage *stages = sb_arena_alloc(wave.count, sizeof *stages);
    unsigned passes = 0;
    sb_cells_shuffle(wave, runner->study->run.seed, (unsigned)runner->done);
    for (size_t i = 0; i < wave.count; i++) {
        stages[i] = (stage){wave.items[i], wave.items[i]->blocks, next_look(wave.items[i])};
        if (stages[i].look - stages[i].first > passes)
            passes = stages[i].look - stages[i].first;
    }
    for (unsigned pass = 1; pass <= passes; pass++)
        for (const stage *each = stages; each < stages + wave.count; each++) {
            unsigned due = each->first + (pass * (each->look - each->first) + passes / 2) / passes;
            if (each->cell->blocks >= due || sb_runner_budget_left_ns(runner) < 0)
                continue;
            show_progress(runner, stages, wave.count, open);
            sb_study_state state = sb_runner_run_block(runner, each->cell, each->cell->blocks + 1);
            if (state != SB_STUDY_RUNNING)
                return state;
        }
    for (size_t i = 0; i < wave.count; i++)
        for (size_t arm = 0; arm < wave.items[i]->lane->comparison->arms.count; arm++)
            wave.items[i]->treatments[arm].in_doubt = false;
    return SB_STUDY_RUNNING;
}

static bool any_has_looks_left(doubts open) {
    for (size_t i = 0; i < open.count; i++)
        if (next_look(open.items[i].question.cell))
            return true;
    return false;
}

sb_study_state sb_follow_up(sb_runner *runner) {
    for (;;) {
        sb_questions all = sb_questions_of(&runner->study->schedule);
        doubts open = open_questions(all);
        sb_cells wave = plan_wave(open, (double)sb_runner_budget_left_ns(runner));
        if (wave.count == 0 || sb_runner_budget_left_ns(runner) < 0) {
            sb_progress_erase(&runner->progress);
            sb_announce_follow_up(open.count, all.count, any_has_looks_left(open));
            return SB_STUDY_COMPLETE;
        }
        sb_study_state state = run_wave(runner, wave, open.count);
        if (state != SB_STUDY_RUNNING)
            return state;
    }
}
