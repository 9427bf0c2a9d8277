#include "harness/study/schedule.h"

#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"
#include "workloads/measure/random.h"

/* Starting a process, its set-up and its verification, roughly. */
static const int64_t process_ns = 10000000;

static const double least_block_to_shed_ns = 1e9;

static uint64_t mix(uint64_t state, uint64_t number) {
    state = sb_random_next(&state) ^ number;
    return sb_random_next(&state);
}

static uint64_t mix_text(uint64_t state, const char *text) {
    for (; *text; text++)
        state = mix(state, (unsigned char)*text);
    return mix(state, 0);
}

/* A repeated workload also spends about half a window on calibration and lead-ins. */
static int64_t nominal_ns(const sb_trial *trial, int64_t window_ns) {
    const sb_workload *workload = trial->workload;
    int duration = sb_param_index(workload, "duration");
    int64_t measured = !workload->once ? 3 * window_ns / 2
                       : duration >= 0 ? trial->values[duration].integer
                                       : window_ns;
    return process_ns + measured + (workload->overhead_ns ? workload->overhead_ns(trial) : 0);
}

uint64_t sb_nominal_ms(const sb_comparison *comparison, int64_t window_ns) {
    uint64_t round_ms = 0;
    size_t arms = comparison->arms.count;
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t i = 0; i < arms + (cell < sb_comparison_controls(comparison)); i++) {
            sb_trial trial =
                sb_comparison_trial(comparison, cell, i < arms ? i : comparison->baseline);
            round_ms += (uint64_t)nominal_ns(&trial, window_ns) / 1000000;
        }
    return round_ms * comparison->reps;
}

static void set_cost(sb_cell *cell, size_t arm, double cost_ns) {
    const sb_comparison *comparison = cell->lane->comparison;
    bool twice = cell->index < sb_comparison_controls(comparison) && arm == comparison->baseline;
    cell->lane->round_ns += (cost_ns - cell->treatments[arm].cost_ns) * (twice ? 2 : 1);
    cell->treatments[arm].cost_ns = cost_ns;
}

static void make_cells(sb_schedule *schedule, sb_lane *lane, int64_t window_ns) {
    const sb_comparison *comparison = lane->comparison;
    size_t arms = comparison->arms.count;
    lane->cells = sb_arena_alloc(comparison->cell_count, sizeof *lane->cells);
    lane->timed_out_ns = sb_arena_alloc(arms, sizeof *lane->timed_out_ns);
    for (size_t index = 0; index < comparison->cell_count; index++) {
        sb_cell *cell = &lane->cells[index];
        *cell = (sb_cell){
            .lane = lane, .index = index, .treatments = sb_arena_alloc(arms, sizeof(sb_treatment))};
        for (size_t arm = 0; arm < arms; arm++) {
            sb_trial trial = sb_comparison_trial(comparison, index, arm);
            cell->treatments[arm].nominal_ns = nominal_ns(&trial, window_ns);
            set_cost(cell, arm, (double)cell->treatments[arm].nominal_ns);
        }
        SB_APPEND(schedule->cells, cell);
    }
}

static double share_of(const sb_experiment *experiment, sb_experiments all) {
    double alike = 0;
    for (size_t i = 0; i < all.count; i++)
        alike += all.items[i]->headline == experiment->headline;
    return (experiment->headline ? SB_HEADLINE_WEIGHT : 1) / (SB_HEADLINE_WEIGHT + 1.0) / alike;
}

bool sb_schedule_make(sb_schedule *schedule, sb_experiments experiments, int64_t window_ns,
                      sb_error *error) {
    SB_LIST(sb_lane) lanes = {0};
    *schedule = (sb_schedule){.group_spent_ns = sb_arena_alloc(2, sizeof(double))};
    double *spent_ns = sb_arena_alloc(experiments.count, sizeof *spent_ns);
    for (size_t i = 0; i < experiments.count; i++)
        for (size_t j = 0; j < experiments.items[i]->comparisons.count; j++) {
            const sb_comparison *comparison = experiments.items[i]->comparisons.items[j];
            sb_lane lane = {.experiment = experiments.items[i],
                            .comparison = comparison,
                            .key_metrics = sb_key_metrics(comparison),
                            .share = share_of(experiments.items[i], experiments),
                            .experiment_spent_ns = &spent_ns[i],
                            .group_spent_ns =
                                &schedule->group_spent_ns[experiments.items[i]->headline]};
            SB_APPEND(lanes, lane);
            if (comparison->reps > schedule->rounds)
                schedule->rounds = comparison->reps;
            schedule->until_precise |= comparison->until_precise;
        }
    schedule->lanes = lanes.items;
    schedule->lane_count = lanes.count;
    size_t trials = sb_schedule_trials(schedule, 1, schedule->rounds);
    if (trials > SB_MAX_TRIALS)
        return SB_FAIL(error, "the plan has %zu trials; the limit is %d", trials, SB_MAX_TRIALS);
    for (size_t i = 0; i < lanes.count; i++) {
        if (!sb_comparison_check(lanes.items[i].comparison, error))
            return false;
        make_cells(schedule, &lanes.items[i], window_ns);
    }
    return true;
}

/* Both shuffles are Fisher-Yates, inside out: each new item displaces a random one to the end. */
static void shuffle(sb_cells cells, uint64_t seed, unsigned round) {
    uint64_t state = mix(seed, round);
    for (size_t i = 0; i < cells.count; i++) {
        sb_cell *next = cells.items[i];
        size_t place = sb_random_next(&state) % (i + 1);
        cells.items[i] = cells.items[place];
        cells.items[place] = next;
    }
}

sb_cells sb_schedule_round(const sb_schedule *schedule, uint64_t seed, unsigned round) {
    sb_cells cells = {0};
    for (size_t i = 0; i < schedule->cells.count; i++)
        if (round <= schedule->cells.items[i]->lane->comparison->reps &&
            !schedule->cells.items[i]->awaits_siblings)
            SB_APPEND(cells, schedule->cells.items[i]);
    shuffle(cells, seed, round);
    return cells;
}

size_t sb_block_deal(const sb_cell *cell, unsigned rep, uint64_t seed, sb_planned_trial *trials) {
    const sb_comparison *comparison = cell->lane->comparison;
    uint64_t state = mix_text(seed, cell->lane->experiment->name);
    state = mix(mix(mix_text(state, comparison->name), cell->index), rep);
    /* 31 bits survive a spreadsheet, and fit every peer's integer. */
    uint64_t block_seed = sb_random_next(&state) >> 33;
    size_t arms = comparison->arms.count, count = 0;
    for (size_t i = 0; i < arms + (cell->index < sb_comparison_controls(comparison)); i++) {
        if (rep > comparison->reps && (i == arms || cell->treatments[i].skip_note))
            continue;
        size_t place = sb_random_next(&state) % (count + 1);
        trials[count++] = trials[place];
        trials[place] = (sb_planned_trial){.experiment = cell->lane->experiment,
                                           .comparison = comparison,
                                           .cell = cell->index,
                                           .arm = i < arms ? i : comparison->baseline,
                                           .rep = rep,
                                           .control = i == arms,
                                           .seed = block_seed};
    }
    return count;
}

double sb_block_cost_ns(const sb_cell *cell) {
    double cost = 0;
    for (size_t arm = 0; arm < cell->lane->comparison->arms.count; arm++)
        cost += cell->treatments[arm].cost_ns;
    return cost;
}

void sb_schedule_charge(const sb_lane *lane, int64_t elapsed_ns) {
    *lane->experiment_spent_ns += (double)elapsed_ns;
    *lane->group_spent_ns += (double)elapsed_ns;
}

void sb_treatment_account(sb_cell *cell, size_t arm, int64_t elapsed_ns) {
    sb_treatment *treatment = &cell->treatments[arm];
    sb_schedule_charge(cell->lane, elapsed_ns);
    treatment->runs++;
    double mean = treatment->cost_ns + ((double)elapsed_ns - treatment->cost_ns) / treatment->runs;
    set_cost(cell, arm, treatment->skip_note ? 0 : mean);
}

static unsigned rounds_of(const sb_lane *lane, unsigned first, unsigned last) {
    unsigned end = lane->comparison->reps < last ? lane->comparison->reps : last;
    return end >= first ? end - first + 1 : 0;
}

size_t sb_schedule_trials(const sb_schedule *schedule, unsigned first, unsigned last) {
    size_t trials = 0;
    for (size_t i = 0; i < schedule->lane_count; i++) {
        const sb_lane *lane = &schedule->lanes[i];
        trials += rounds_of(lane, first, last) * sb_comparison_round_size(lane->comparison);
    }
    return trials;
}

double sb_schedule_cost_ns(const sb_schedule *schedule, unsigned first, unsigned last) {
    double cost = 0;
    for (size_t i = 0; i < schedule->lane_count; i++)
        cost += rounds_of(&schedule->lanes[i], first, last) * schedule->lanes[i].round_ns;
    return cost;
}

/* NULL if no cell is worth dropping. */
static sb_cell *costliest_cell(const sb_schedule *schedule, unsigned round) {
    sb_cell *costliest = NULL;
    double most = least_block_to_shed_ns;
    for (size_t i = 0; i < schedule->cells.count; i++) {
        sb_cell *cell = schedule->cells.items[i];
        if (round <= cell->lane->comparison->reps && sb_block_cost_ns(cell) >= most) {
            most = sb_block_cost_ns(cell);
            costliest = cell;
        }
    }
    return costliest;
}

size_t sb_schedule_shed(sb_schedule *schedule, unsigned done, unsigned last, double available_ns) {
    size_t dropped = 0;
    for (; done < last && sb_schedule_cost_ns(schedule, done + 1, last) > available_ns; dropped++) {
        sb_cell *cell = costliest_cell(schedule, done + 1);
        if (!cell)
            break;
        for (size_t arm = 0; arm < cell->lane->comparison->arms.count; arm++) {
            const char **note = &cell->treatments[arm].skip_note;
            *note =
                *note ? *note : "not started, to save time: this cell is too slow for the budget";
            set_cost(cell, arm, 0);
        }
    }
    return dropped;
}

unsigned sb_schedule_last_round(const sb_schedule *schedule, unsigned done, unsigned at_least,
                                double available_ns) {
    unsigned last = done > at_least ? done : at_least;
    while (last < schedule->rounds &&
           sb_schedule_cost_ns(schedule, done + 1, last + 1) <= available_ns)
        last++;
    return last < schedule->rounds ? last : schedule->rounds;
}
