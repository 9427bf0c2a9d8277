/*
 * The trees of the Unbalanced Tree Search. A node is a SHA-1 digest, which decides how many
 * children it has, so any part of a tree can be walked without the rest. Valid C++ too.
 */
#ifndef SB_WORKLOADS_UTS_TREE_H
#define SB_WORKLOADS_UTS_TREE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { SB_UTS_DIGEST_SIZE = 20, SB_UTS_MAX_CHILDREN = 100 /* but for a binomial root */ };

typedef struct {
    uint8_t digest[SB_UTS_DIGEST_SIZE];
    uint32_t depth; /* 0 at the root */
} sb_uts_node;

/* problem->data of the workload `uts`, whose answer is the number of nodes. */
typedef struct {
    uint32_t seed;
    bool is_geometric;
    /* Binomial: any node but the root has m children with probability q, else none. */
    uint32_t root_children, m;
    double q;
    /* Geometric: a node above the depth limit has b children on average. */
    uint32_t depth_limit;
    double log_of_ratio; /* log(1 - 1 / (1 + b)) */
} sb_uts_tree;

sb_uts_tree sb_uts_binomial(uint32_t root_children, double q, uint32_t m, uint32_t seed);
sb_uts_tree sb_uts_geometric(double b, uint32_t depth_limit, uint32_t seed);

sb_uts_node sb_uts_root(const sb_uts_tree *tree);
uint32_t sb_uts_child_count(const sb_uts_tree *tree, const sb_uts_node *node);
sb_uts_node sb_uts_child(const sb_uts_node *parent, uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
