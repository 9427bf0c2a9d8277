#include "harness/study/schedule.h"

#include "harness/plan/comparison.h"
#include "workloads/measure/random.h"

/* Starting a process, its set-up and its verification, roughly. */
static const int64_t process_ns = 10000000;

static const double least_block_to_shed_ns = 1e9;

typedef struct sb_block {
    sb_group *group;
    size_t cell;
} block;

static uint64_t mix(uint64_t state, uint64_t number) {
    state = sb_random_next(&state) ^ number;
    return sb_random_next(&state);
}

static uint64_t mix_text(uint64_t state, const char *text) {
    for (; *text; text++)
        state = mix(state, (unsigned char)*text);
    return mix(state, 0);
}

/* A repeated workload also spends about one window on warm-up and calibration. */
static int64_t nominal_ns(const sb_trial *trial, int64_t window_ns) {
    const sb_workload *workload = trial->workload;
    int duration = sb_param_index(workload, "duration");
    int64_t measured = !workload->once ? 2 * window_ns
                       : duration >= 0 ? trial->values[duration].integer
                                       : window_ns;
    return process_ns + measured + (workload->overhead_ns ? workload->overhead_ns(trial) : 0);
}

uint64_t sb_nominal_ms(const sb_comparison *comparison, int64_t window_ns) {
    uint64_t round_ms = 0;
    size_t arms = comparison->arms.count;
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t i = 0; i < sb_comparison_block_size(comparison); i++) {
            sb_trial trial =
                sb_comparison_trial(comparison, cell, i < arms ? i : comparison->baseline);
            round_ms += (uint64_t)nominal_ns(&trial, window_ns) / 1000000;
        }
    return round_ms * comparison->reps;
}

static void set_cost(sb_slot *slot, double cost_ns) {
    const sb_comparison *comparison = slot->group->comparison;
    bool twice = comparison->control && slot->arm == comparison->baseline;
    slot->group->round_ns += (cost_ns - slot->cost_ns) * (twice ? 2 : 1);
    slot->cost_ns = cost_ns;
}

static void make_slots(sb_group *group, int64_t window_ns) {
    const sb_comparison *comparison = group->comparison;
    size_t arms = comparison->arms.count;
    group->slots = sb_arena_alloc(comparison->cell_count * arms, sizeof *group->slots);
    group->timed_out_ns = sb_arena_alloc(arms, sizeof *group->timed_out_ns);
    for (size_t i = 0; i < comparison->cell_count * arms; i++) {
        sb_slot *slot = &group->slots[i];
        *slot = (sb_slot){.group = group, .cell = i / arms, .arm = i % arms};
        sb_trial trial = sb_comparison_trial(comparison, slot->cell, slot->arm);
        slot->nominal_ns = nominal_ns(&trial, window_ns);
        set_cost(slot, (double)slot->nominal_ns);
    }
}

bool sb_schedule_make(sb_schedule *schedule, sb_experiments experiments, int64_t window_ns,
                      uint64_t seed, sb_error *error) {
    SB_LIST(sb_group) groups = {0};
    unsigned rounds = 0;
    for (size_t i = 0; i < experiments.count; i++)
        for (size_t j = 0; j < experiments.items[i]->comparisons.count; j++) {
            sb_group group = {.experiment = experiments.items[i],
                              .experiment_index = i,
                              .comparison_index = j,
                              .comparison = experiments.items[i]->comparisons.items[j]};
            SB_APPEND(groups, group);
            rounds = group.comparison->reps > rounds ? group.comparison->reps : rounds;
        }
    *schedule = (sb_schedule){
        .groups = groups.items, .group_count = groups.count, .rounds = rounds, .seed = seed};
    size_t trials = sb_schedule_trials(schedule, 1, rounds);
    if (trials > SB_MAX_TRIALS)
        return SB_FAIL(error, "the plan has %zu trials; the limit is %d", trials, SB_MAX_TRIALS);
    for (size_t i = 0; i < groups.count; i++) {
        if (!sb_comparison_check(groups.items[i].comparison, error))
            return false;
        make_slots(&groups.items[i], window_ns);
    }
    size_t largest_round = sb_schedule_trials(schedule, 1, 1);
    schedule->turns = sb_arena_alloc(largest_round, sizeof *schedule->turns);
    schedule->blocks = sb_arena_alloc(largest_round, sizeof *schedule->blocks);
    return true;
}

/* Both shuffles are Fisher-Yates, inside out: each new item displaces a random one to the end. */
static void deal_block(sb_schedule *schedule, block dealt, unsigned round) {
    const sb_comparison *comparison = dealt.group->comparison;
    uint64_t state = mix_text(schedule->seed, dealt.group->experiment->name);
    state = mix(mix(mix_text(state, comparison->name), dealt.cell), round);
    /* 31 bits survive a spreadsheet, and fit every peer's integer. */
    uint64_t seed = sb_random_next(&state) >> 33;
    sb_turn *turns = schedule->turns + schedule->turn_count;
    size_t arms = comparison->arms.count;
    for (size_t i = 0; i < sb_comparison_block_size(comparison); i++) {
        size_t arm = i < arms ? i : comparison->baseline, place = sb_random_next(&state) % (i + 1);
        turns[i] = turns[place];
        turns[place] = (sb_turn){.slot = &dealt.group->slots[dealt.cell * arms + arm],
                                 .rep = round,
                                 .control = i == arms,
                                 .seed = seed};
        schedule->turn_count++;
    }
}

void sb_schedule_deal(sb_schedule *schedule, unsigned round) {
    uint64_t state = mix(schedule->seed, round);
    size_t count = 0;
    for (size_t i = 0; i < schedule->group_count; i++) {
        sb_group *group = &schedule->groups[i];
        size_t cells = round <= group->comparison->reps ? group->comparison->cell_count : 0;
        for (size_t cell = 0; cell < cells; cell++, count++) {
            size_t place = sb_random_next(&state) % (count + 1);
            schedule->blocks[count] = schedule->blocks[place];
            schedule->blocks[place] = (block){group, cell};
        }
    }
    schedule->turn_count = 0;
    for (size_t i = 0; i < count; i++)
        deal_block(schedule, schedule->blocks[i], round);
}

void sb_slot_account(sb_slot *slot, int64_t elapsed_ns) {
    slot->runs++;
    double mean = slot->cost_ns + ((double)elapsed_ns - slot->cost_ns) / slot->runs;
    set_cost(slot, slot->skip_note ? 0 : mean);
}

static unsigned rounds_of(const sb_group *group, unsigned first, unsigned last) {
    unsigned end = group->comparison->reps < last ? group->comparison->reps : last;
    return end >= first ? end - first + 1 : 0;
}

size_t sb_schedule_trials(const sb_schedule *schedule, unsigned first, unsigned last) {
    size_t trials = 0;
    for (size_t i = 0; i < schedule->group_count; i++) {
        const sb_group *group = &schedule->groups[i];
        trials += rounds_of(group, first, last) * group->comparison->cell_count *
                  sb_comparison_block_size(group->comparison);
    }
    return trials;
}

double sb_schedule_cost_ns(const sb_schedule *schedule, unsigned first, unsigned last) {
    double cost = 0;
    for (size_t i = 0; i < schedule->group_count; i++)
        cost += rounds_of(&schedule->groups[i], first, last) * schedule->groups[i].round_ns;
    return cost;
}

static double block_cost_ns(block each) {
    const sb_comparison *comparison = each.group->comparison;
    const sb_slot *slots = &each.group->slots[each.cell * comparison->arms.count];
    double cost = comparison->control ? slots[comparison->baseline].cost_ns : 0;
    for (size_t arm = 0; arm < comparison->arms.count; arm++)
        cost += slots[arm].cost_ns;
    return cost;
}

/* Its group is NULL if no block is worth dropping. */
static block costliest_block(const sb_schedule *schedule, unsigned round) {
    block costliest = {0};
    double most = least_block_to_shed_ns;
    for (size_t i = 0; i < schedule->group_count; i++) {
        block each = {&schedule->groups[i], 0};
        const sb_comparison *comparison = each.group->comparison;
        for (; round <= comparison->reps && each.cell < comparison->cell_count; each.cell++)
            if (block_cost_ns(each) >= most) {
                most = block_cost_ns(each);
                costliest = each;
            }
    }
    return costliest;
}

size_t sb_schedule_shed(sb_schedule *schedule, unsigned done, unsigned last, double available_ns) {
    size_t dropped = 0;
    for (; done < last && sb_schedule_cost_ns(schedule, done + 1, last) > available_ns; dropped++) {
        block costliest = costliest_block(schedule, done + 1);
        if (!costliest.group)
            break;
        size_t arms = costliest.group->comparison->arms.count;
        for (size_t arm = 0; arm < arms; arm++) {
            sb_slot *slot = &costliest.group->slots[costliest.cell * arms + arm];
            if (!slot->skip_note)
                slot->skip_note = "not started, to save time: this cell is too slow for the budget";
            set_cost(slot, 0);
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
