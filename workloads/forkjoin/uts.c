/* The Unbalanced Tree Search: count the nodes of a tree whose shape nothing can foresee. */
#include "workloads/forkjoin/forkjoin.h"
#include "workloads/forkjoin/uts_tree.h"

#include <math.h>

enum { T1_NODES = 4130071, T3_NODES = 4112897 /* as published */ };

/* Every impl recurses, on a stack of a few megabytes. T3 is 1,572 deep. */
enum { MAX_DEPTH = 5000 };
enum { ROUGH_NS_PER_NODE = 110 };

static const sb_param param_impl = SB_IMPL_PARAM("pool", "typed", "serial", SB_UTS_PEERS);
static const sb_param param_tree = {.name = "tree",
                                    .help = "a published tree, or one of your own",
                                    .fallback = "t1",
                                    SB_CHOICES("t1", "t3", "binomial")};
static const sb_param param_root = {.name = "root",
                                    .help = "tree=binomial: the root's children",
                                    .kind = SB_PARAM_INTEGER,
                                    .fallback = "2000",
                                    .max = 1e8};
static const sb_param param_q = {.name = "q",
                                 .help = "tree=binomial: the chance that another node has children",
                                 .kind = SB_PARAM_REAL,
                                 .fallback = "0.124875",
                                 .max = 1};
static const sb_param param_m = {.name = "m",
                                 .help = "tree=binomial: how many it then has",
                                 .kind = SB_PARAM_INTEGER,
                                 .fallback = "8",
                                 .max = SB_UTS_MAX_CHILDREN};
static const sb_param param_tree_seed = {.name = "tree_seed",
                                         .help = "tree=binomial: what the root is hashed from",
                                         .kind = SB_PARAM_INTEGER,
                                         .fallback = "42",
                                         .max = UINT32_MAX};

static int64_t count_serially(const sb_uts_tree *tree, const sb_uts_node *node) {
    int64_t nodes = 1;
    for (uint32_t i = 0, count = sb_uts_child_count(tree, node); i < count; i++) {
        sb_uts_node child = sb_uts_child(node, i);
        nodes += count_serially(tree, &child);
    }
    return nodes;
}

static int64_t solve_serially(const sb_problem *problem) {
    sb_uts_node root = sb_uts_root(problem->data);
    return count_serially(problem->data, &root);
}

/* A run of siblings, with all that descends from them. Halving runs keeps a frame small however
 * many children a node has, and gives a thief half of them at once. */
typedef struct {
    sb_task task;
    const sb_uts_tree *tree;
    const sb_uts_node *parent;
    uint32_t first, count;
    int64_t nodes;
} siblings_task;

static int64_t split_siblings(sb_worker *worker, const sb_uts_tree *tree, const sb_uts_node *parent,
                              uint32_t first, uint32_t count);

static inline int64_t count_in_pool(sb_worker *worker, const sb_uts_tree *tree,
                                    const sb_uts_node *node) {
    uint32_t count = sb_uts_child_count(tree, node);
    return count == 0 ? 1 : 1 + split_siblings(worker, tree, node, 0, count);
}

static inline int64_t count_siblings(sb_worker *worker, const sb_uts_tree *tree,
                                     const sb_uts_node *parent, uint32_t first, uint32_t count) {
    if (count > 1)
        return split_siblings(worker, tree, parent, first, count);
    sb_uts_node child = sb_uts_child(parent, first);
    return count_in_pool(worker, tree, &child);
}

static int run_siblings_task(sb_worker *worker, sb_task *task) {
    siblings_task *self = (siblings_task *)task;
    self->nodes = count_siblings(worker, self->tree, self->parent, self->first, self->count);
    return 0;
}

static int64_t split_siblings(sb_worker *worker, const sb_uts_tree *tree, const sb_uts_node *parent,
                              uint32_t first, uint32_t count) {
    if (count == 1)
        return count_siblings(worker, tree, parent, first, 1);
    uint32_t half = count / 2;
    siblings_task rest;
    sb_task_init(&rest.task, run_siblings_task);
    rest.tree = tree;
    rest.parent = parent;
    rest.first = first + half;
    rest.count = count - half;
    sb_fork(worker, &rest.task);
    int64_t nodes = count_siblings(worker, tree, parent, first, half);
    if (sb_try_unfork(worker, &rest.task))
        return nodes + count_siblings(worker, tree, parent, first + half, count - half);
    return sb_join(worker, &rest.task) == 0 ? nodes + rest.nodes : nodes;
}

static int64_t solve_in_pool(sb_worker *worker, const sb_problem *problem) {
    sb_uts_node root = sb_uts_root(problem->data);
    return count_in_pool(worker, problem->data, &root);
}

typedef struct {
    const sb_uts_tree *tree;
    const sb_uts_node *parent;
    uint32_t first, count;
} siblings;

SB_TYPED_TASK(count_typed, int64_t, siblings);

static inline int64_t count_typed_node(sb_worker *worker, sb_slot *slot, const sb_uts_tree *tree,
                                       const sb_uts_node *node) {
    uint32_t count = sb_uts_child_count(tree, node);
    return count == 0 ? 1 : 1 + count_typed(worker, slot, (siblings){tree, node, 0, count});
}

static int64_t count_typed(sb_worker *worker, sb_slot *slot, siblings run) {
    if (run.count == 1) {
        sb_uts_node child = sb_uts_child(run.parent, run.first);
        return count_typed_node(worker, slot, run.tree, &child);
    }
    uint32_t half = run.count / 2;
    count_typed_forked rest = count_typed_fork(
        worker, &slot, (siblings){run.tree, run.parent, run.first + half, run.count - half});
    run.count = half;
    int64_t nodes = count_typed(worker, slot, run);
    return nodes + count_typed_join(worker, &slot, rest);
}

static int64_t solve_typed(sb_worker *worker, sb_slot *slot, const sb_problem *problem) {
    sb_uts_node root = sb_uts_root(problem->data);
    return count_typed_node(worker, slot, problem->data, &root);
}

/* The check for a tree that nobody published: a walk without recursion. -1 if it is too deep. */
static int64_t count_iteratively(const sb_uts_tree *tree) {
    struct {
        sb_uts_node node;
        uint32_t unvisited;
    } path[MAX_DEPTH + 1];
    path[0].node = sb_uts_root(tree);
    path[0].unvisited = sb_uts_child_count(tree, &path[0].node);
    int64_t nodes = 1;
    for (int depth = 0; depth >= 0;) {
        if (path[depth].unvisited == 0) {
            depth--;
            continue;
        }
        if (depth == MAX_DEPTH)
            return -1;
        sb_uts_node child = sb_uts_child(&path[depth].node, --path[depth].unvisited);
        path[++depth].node = child;
        path[depth].unvisited = sb_uts_child_count(tree, &child);
        nodes++;
    }
    return nodes;
}

/* Returns the tree's size, as count_iteratively does. */
static int64_t choose_tree(const sb_trial *trial, sb_uts_tree *tree) {
    if (sb_trial_is(trial, "tree", "t1")) {
        *tree = sb_uts_geometric(4, 10, 19);
        return T1_NODES;
    }
    if (sb_trial_is(trial, "tree", "t3")) {
        *tree = sb_uts_binomial(2000, 0.124875, 8, 42);
        return T3_NODES;
    }
    *tree = sb_uts_binomial((uint32_t)sb_trial_integer(trial, "root"), sb_trial_real(trial, "q"),
                            (uint32_t)sb_trial_integer(trial, "m"),
                            (uint32_t)sb_trial_integer(trial, "tree_seed"));
    return count_iteratively(tree);
}

static const char *check(const sb_trial *trial) {
    if (sb_trial_is(trial, "tree", "binomial") &&
        sb_trial_real(trial, "q") * (double)sb_trial_integer(trial, "m") >= 1)
        return "q times m must be below 1, or the tree may never end";
    return NULL;
}

static bool ignores(const sb_trial *trial, const char *key) {
    if (SB_KEY_IS(key, "root", "q", "m", "tree_seed"))
        return !sb_trial_is(trial, "tree", "binomial");
    return sb_forkjoin_ignores(trial, key);
}

/* `setup` counts an unpublished tree on one thread. */
static int64_t overhead_ns(const sb_trial *trial) {
    if (!sb_trial_is(trial, "tree", "binomial"))
        return sb_peer_overhead_ns(trial);
    double growth = sb_trial_real(trial, "q") * (double)sb_trial_integer(trial, "m");
    double nodes = fmin((double)sb_trial_integer(trial, "root") / (1 - growth), 1e12);
    return sb_peer_overhead_ns(trial) + (int64_t)nodes * ROUGH_NS_PER_NODE;
}

static sb_outcome setup(sb_trial *trial) {
    static const sb_kernels kernels = {
        .serial = solve_serially, .pool = solve_in_pool, .typed = solve_typed};
    sb_uts_tree *tree = sb_trial_allocate(trial, sizeof *tree);
    int64_t nodes = choose_tree(trial, tree);
    if (nodes < 0)
        return sb_trial_note(trial, SB_SKIPPED,
                             "the tree is over %d deep: lower q, or try another tree_seed",
                             MAX_DEPTH);
    sb_problem problem = {
        .kernels = &kernels, .expected = nodes, .ops = (uint64_t)nodes, .data = tree};
    return sb_forkjoin_setup(trial, problem);
}

const sb_workload sb_workload_uts = {
    .name = "uts",
    .summary = "the Unbalanced Tree Search: count the nodes of a lopsided tree",
    .op = "node",
    .params = (const sb_param *const[]){&param_tree, &param_root, &param_q, &param_m,
                                        &param_tree_seed, &param_impl, SB_POOL_PARAMS, NULL},
    .check = check,
    .overhead_ns = overhead_ns,
    .ignores = ignores,
    .setup = setup,
    SB_FORKJOIN_HOOKS};
