#include "workloads/forkjoin/uts_tree.h"

#include <endian.h>
#include <math.h>
#include <nettle/sha1.h>
#include <string.h>

enum { ROOT_PREFIX_SIZE = 16 };

sb_uts_tree sb_uts_binomial(uint32_t root_children, double q, uint32_t m, uint32_t seed) {
    return (sb_uts_tree){.seed = seed, .root_children = root_children, .m = m, .q = q};
}

sb_uts_tree sb_uts_geometric(double b, uint32_t depth_limit, uint32_t seed) {
    return (sb_uts_tree){.seed = seed,
                         .is_geometric = true,
                         .depth_limit = depth_limit,
                         .log_of_ratio = log(1 - 1 / (1 + b))};
}

static inline sb_uts_node hash(const uint8_t *prefix, size_t size, uint32_t number,
                               uint32_t depth) {
    uint8_t message[SB_UTS_DIGEST_SIZE + sizeof number];
    number = htobe32(number);
    memcpy(message, prefix, size);
    memcpy(message + size, &number, sizeof number);
    struct sha1_ctx context;
    sha1_init(&context);
    sha1_update(&context, size + sizeof number, message);
    sb_uts_node node = {.depth = depth};
    sha1_digest(&context, sizeof node.digest, node.digest);
    return node;
}

sb_uts_node sb_uts_root(const sb_uts_tree *tree) {
    return hash((const uint8_t[ROOT_PREFIX_SIZE]){0}, ROOT_PREFIX_SIZE, tree->seed, 0);
}

sb_uts_node sb_uts_child(const sb_uts_node *parent, uint32_t index) {
    return hash(parent->digest, sizeof parent->digest, index, parent->depth + 1);
}

static double uniform(const sb_uts_node *node) {
    uint32_t last;
    memcpy(&last, node->digest + sizeof node->digest - sizeof last, sizeof last);
    return (be32toh(last) & INT32_MAX) * 0x1p-31;
}

uint32_t sb_uts_child_count(const sb_uts_tree *tree, const sb_uts_node *node) {
    if (!tree->is_geometric) {
        if (node->depth == 0)
            return tree->root_children;
        return uniform(node) < tree->q ? tree->m : 0;
    }
    if (node->depth >= tree->depth_limit)
        return 0;
    double children = log(1 - uniform(node)) / tree->log_of_ratio;
    return children < SB_UTS_MAX_CHILDREN ? (uint32_t)children : SB_UTS_MAX_CHILDREN;
}
