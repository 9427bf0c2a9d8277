/* What the tests of typed tasks share: random trees of both kinds, and forks of either kind. */
#ifndef SB_TESTS_POOL_TYPED_FIXTURES_H
#define SB_TESTS_POOL_TYPED_FIXTURES_H

#include "tests/pool/fixtures.h"

#include <stealbench/typed.h>

/* The nodes from `first` on, of which the first is the root. Each counts its runs in a plain byte,
 * for TSan to check. */
typedef struct {
    unsigned char *runs;
    void (*at_node)(void); /* may be NULL */
    int first, size;
    unsigned ordinary_percent, seal; /* the seal is ~first */
} subtree;

typedef struct {
    int64_t ran, cancelled, strays, sum_of_numbers;
} census;

static_assert(sizeof(subtree) == SB_TYPED_BYTES && sizeof(census) == SB_TYPED_BYTES,
              "so that every byte of a slot is used");

SB_TYPED_TASK(walk, census, subtree);

typedef struct {
    sb_task task;
    subtree nodes;
    bool is_typed;
    walk_forked forked;
    census result;
} branch;

/* What the thread is joining. Any other node that it runs meanwhile is a stray. */
static _Thread_local const subtree *being_joined;

static inline int run_branch(sb_worker *worker, sb_task *task) {
    branch *self = (branch *)task;
    self->result = walk(worker, sb_free_slot(worker), self->nodes);
    return 0;
}

static inline void fork_branch(sb_worker *worker, sb_slot **slot, branch *self, subtree nodes) {
    *self = (branch){.nodes = nodes, .is_typed = test_random() % 100 >= nodes.ordinary_percent};
    sb_task_init(&self->task, run_branch);
    if (self->is_typed)
        self->forked = walk_fork(worker, slot, nodes);
    else
        sb_fork(worker, &self->task);
}

static inline void join_branch(sb_worker *worker, sb_slot **slot, branch *self, census *total) {
    const subtree *outer = being_joined;
    being_joined = &self->nodes;
    if (self->is_typed)
        self->result = walk_join(worker, slot, self->forked);
    else if (sb_join(worker, &self->task) == -ECANCELED)
        self->result.cancelled = self->nodes.size;
    being_joined = outer;
    total->ran += self->result.ran;
    total->cancelled += self->result.cancelled;
    total->strays += self->result.strays;
    total->sum_of_numbers += self->result.sum_of_numbers;
}

/* Typed children are joined newest first, and ordinary ones at any point in between. */
static census walk(sb_worker *worker, sb_slot *slot, subtree self) {
    enum { MAX_CHILDREN = 4 };
    const subtree *joined = being_joined;
    bool is_stray = joined && (self.runs != joined->runs || self.first < joined->first ||
                               self.first >= joined->first + joined->size);
    census total = {.ran = self.seal == ~(unsigned)self.first,
                    .strays = is_stray,
                    .sum_of_numbers = self.first};
    self.runs[self.first]++;
    branch children[MAX_CHILDREN], *unjoined[MAX_CHILDREN];
    int count = 0;
    for (int left = self.size - 1; left > 0; count++) {
        subtree part = self;
        part.first += self.size - left;
        part.size = count == MAX_CHILDREN - 1 ? left : 1 + (int)(test_random() % (unsigned)left);
        part.seal = ~(unsigned)part.first;
        left -= part.size;
        fork_branch(worker, &slot, unjoined[count] = &children[count], part);
    }
    if (self.at_node)
        self.at_node();
    while (count > 0) {
        int pick = (int)(test_random() % (unsigned)count);
        if (unjoined[pick]->is_typed)
            pick = count - 1;
        join_branch(worker, &slot, unjoined[pick], &total);
        for (count--; pick < count; pick++)
            unjoined[pick] = unjoined[pick + 1];
    }
    return total;
}

enum { MAX_NODES = 8000 };

/* From any thread. 0 if each node ran once and none strayed, -ECANCELED if some were cancelled in
 * place of that, the error of the invoke, or else 1. */
static inline int check_tree(sb_pool *pool, subtree nodes) {
    unsigned char runs[MAX_NODES] = {0};
    nodes.runs = runs;
    nodes.seal = ~0U;
    census total;
    int error = walk_invoke(pool, nodes, &total);
    if (error)
        return error;
    int not_once = 0;
    for (int i = 0; i < nodes.size; i++) {
        total.ran -= runs[i];
        total.sum_of_numbers -= runs[i] ? i : 0;
        not_once += runs[i] != 1;
    }
    if (total.ran || total.sum_of_numbers || total.strays || total.cancelled != not_once)
        return 1;
    return total.cancelled ? -ECANCELED : 0;
}

typedef void action(sb_worker *worker);

SB_TYPED_TASK(perform, int, action *);

static int perform(sb_worker *worker, sb_slot *slot, action *body) {
    (void)slot;
    body(worker);
    return 0;
}

static inline void perform_in(sb_pool *pool, action *body) {
    int result;
    assert_int_equal(perform_invoke(pool, body, &result), 0);
}

typedef struct {
    sb_task task;
    action *body;
    bool is_typed;
    perform_forked forked;
} errand;

static inline int run_errand(sb_worker *worker, sb_task *task) {
    ((errand *)task)->body(worker);
    return 0;
}

static inline void fork_errand(sb_worker *worker, errand *self, bool is_typed, action *body) {
    *self = (errand){.body = body, .is_typed = is_typed};
    sb_task_init(&self->task, run_errand);
    sb_slot *slot = sb_free_slot(worker);
    if (is_typed)
        self->forked = perform_fork(worker, &slot, body);
    else
        sb_fork(worker, &self->task);
}

static inline void join_errand(sb_worker *worker, errand *self) {
    sb_slot *slot = sb_free_slot(worker);
    if (self->is_typed)
        perform_join(worker, &slot, self->forked);
    else
        sb_join(worker, &self->task);
}

static inline void do_nothing(sb_worker *worker) {
    (void)worker;
}

/* While every other worker is busy, this leaves the typed deque biased and its forks unfenced. */
static inline void shed_fences(sb_worker *worker) {
    errand oldest, newer;
    fork_errand(worker, &oldest, true, do_nothing);
    for (int i = 0; i < 1100; i++) {
        fork_errand(worker, &newer, true, do_nothing);
        join_errand(worker, &newer);
    }
    join_errand(worker, &oldest);
}

#endif
