/*
 * The order of a study's trials, and how long they will take.
 *
 * A slot is one arm in one cell. A block is one repetition of a cell: each of its slots once, and
 * the baseline's again as the control, all with one seed. Round R is repetition R of every block
 * of every experiment. The blocks of a round are shuffled, and so are the trials of a block, so
 * that drift hits all arms and all experiments alike. A block's seed and order follow from the
 * study's seed and the block's name alone, whatever else the study holds.
 */
#ifndef SB_HARNESS_SCHEDULE_H
#define SB_HARNESS_SCHEDULE_H

#include "harness/plan/experiment.h"

typedef struct sb_slot sb_slot;

/* The slots of one comparison. */
typedef struct {
    const sb_experiment *experiment;
    size_t experiment_index, comparison_index;
    const sb_comparison *comparison;
    sb_slot *slots;        /* cell by cell */
    double round_ns;       /* the sum of its trials' `cost_ns` */
    int64_t *timed_out_ns; /* lost to timeouts, by arm */
    bool *done;            /* resume.c's marks for the trials of earlier sittings, or NULL */
} sb_group;

struct sb_slot {
    sb_group *group;
    size_t cell, arm;
    int64_t nominal_ns; /* what the plan says that a trial needs */
    double cost_ns;     /* that at first, then the mean of its trials */
    unsigned runs;
    const char *skip_note; /* if set, it is not started again */
};

/* One trial of a round. */
typedef struct {
    sb_slot *slot;
    unsigned rep;
    bool control;
    uint64_t seed;
} sb_turn;

typedef struct {
    sb_group *groups;
    size_t group_count;
    unsigned rounds;
    uint64_t seed;
    sb_turn *turns; /* of the latest round */
    size_t turn_count;
    struct sb_block *blocks;
} sb_schedule;

/* Refuses more than SB_MAX_TRIALS trials, and values that a workload objects to. */
bool sb_schedule_make(sb_schedule *schedule, sb_experiments experiments, int64_t window_ns,
                      uint64_t seed, sb_error *error);

/* What the plan says that all trials of a comparison need. */
uint64_t sb_nominal_ms(const sb_comparison *comparison, int64_t window_ns);

/* Fills `turns` for a round, counted from 1. */
void sb_schedule_deal(sb_schedule *schedule, unsigned round);

/* Learns from a trial how long the slot's later ones will take. Set `skip_note` first. */
void sb_slot_account(sb_slot *slot, int64_t elapsed_ns);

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
