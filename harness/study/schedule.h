/*
 * The order of a study's trials, and how long they will take.
 *
 * A treatment is one arm in one cell. A block is one repetition of a cell: each of its treatments
 * once, and the baseline's again as the control, all with one seed. Round R is block R of every
 * cell of every experiment. The blocks of a round are shuffled, and so are the trials of a block,
 * so that drift hits all arms and all experiments alike. A block's seed and order follow from the
 * study's seed and the block's name alone, whatever else the study holds.
 *
 * A cell that is repeated until it is precise may get more blocks after its rounds. Those have no
 * control, and leave out the arms that are skipped.
 */
#ifndef SB_HARNESS_SCHEDULE_H
#define SB_HARNESS_SCHEDULE_H

#include "harness/plan/plan.h"

typedef struct {
    int64_t nominal_ns; /* what the plan says that a trial needs */
    double cost_ns;     /* that at first, then the mean of its trials */
    unsigned runs;
    const char *skip_note; /* if set, it is not started again */
    bool awaits_siblings;  /* it runs when the host grants them, and not in the rounds */
} sb_treatment;

/* The headline experiments together are due so many times the time of the rest. */
enum { SB_HEADLINE_WEIGHT = 2 };

/* A comparison as it is being measured. */
typedef struct sb_lane sb_lane;

typedef struct {
    sb_lane *lane;
    size_t index;
    sb_treatment *treatments; /* by arm */
    unsigned blocks;          /* the last block that was run */
    bool imprecise;           /* it has a use for more of them */
    bool awaits_siblings;     /* one of its treatments does */
    unsigned whole_blocks;    /* of such a cell: the later blocks lack the other treatments */
    bool has_result;          /* the baseline has given the `result` that others must agree with */
    int64_t result;
    /* The values of the key metrics, by block. See precision.h. */
    SB_LIST(double *) samples;
    /* By block: which of its trials, with the control last, have a row from before a resume. */
    SB_LIST(bool *) earlier;
} sb_cell;

struct sb_lane {
    const sb_experiment *experiment;
    const sb_comparison *comparison;
    sb_strings key_metrics;
    sb_cell *cells;
    double share;                                 /* of the budget, that its experiment is due */
    double round_ns;                              /* the cost of one block of each cell */
    int64_t *timed_out_ns;                        /* lost to timeouts, by arm */
    double *experiment_spent_ns, *group_spent_ns; /* shared with other lanes */
};

typedef SB_LIST(sb_cell *) sb_cells;

typedef struct {
    sb_lane *lanes;
    size_t lane_count;
    sb_cells cells;
    double *group_spent_ns; /* by the other experiments, and by the headline ones */
    unsigned rounds;
    bool until_precise; /* some comparison is */
} sb_schedule;

/* Refuses more than SB_MAX_TRIALS trials, and values that a workload objects to. */
bool sb_schedule_make(sb_schedule *schedule, sb_experiments experiments, int64_t window_ns,
                      sb_error *error);

/* What the plan says that all rounds of a comparison need. */
uint64_t sb_nominal_ms(const sb_comparison *comparison, int64_t window_ns);

/* The cells that have a block in a round, counted from 1, in their order. */
sb_cells sb_schedule_round(const sb_schedule *schedule, uint64_t seed, unsigned round);

/* Writes the trials of a cell's block in their order, at most one more than it has arms, and
 * returns how many there are. */
size_t sb_block_deal(const sb_cell *cell, unsigned rep, uint64_t seed, sb_planned_trial *trials);

/* The cell that holds the `result` with which this one's trials must agree. */
static inline sb_cell *sb_result_holder(sb_cell *cell) {
    return cell->lane->comparison->cells_agree ? cell->lane->cells : cell;
}

/* Of one trial of each arm. */
double sb_block_cost_ns(const sb_cell *cell);

/* Counts time as spent by the lane's experiment. */
void sb_schedule_charge(const sb_lane *lane, int64_t elapsed_ns);

/* Learns from a trial how long the treatment's later ones will take. Set `skip_note` first. */
void sb_treatment_account(sb_cell *cell, size_t arm, int64_t elapsed_ns);

/* Over the rounds from `first` to `last`. */
size_t sb_schedule_trials(const sb_schedule *schedule, unsigned first, unsigned last);
double sb_schedule_cost_ns(const sb_schedule *schedule, unsigned first, unsigned last);

/* Skips the costliest cells until the rounds after `done`, up to `last`, fit in `available_ns`. A
 * cell whose block takes under a second stays. Returns how many were dropped. */
size_t sb_schedule_shed(sb_schedule *schedule, unsigned done, unsigned last, double available_ns);

/* The last round that ends within `available_ns` if round `done` + 1 starts now, or `at_least`. */
unsigned sb_schedule_last_round(const sb_schedule *schedule, unsigned done, unsigned at_least,
                                double available_ns);

#endif
