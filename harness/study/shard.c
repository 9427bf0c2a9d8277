#include "harness/study/shard.h"

#include "harness/plan/catalog.h"
#include "harness/study/schedule.h"

#include <stdlib.h>
#include <string.h>

static const sb_topology_facts imaginary_machine = {.cores = 8,
                                                    .cpus = 16,
                                                    .smt = true,
                                                    .smt_cores = 8,
                                                    .smt_cpus = 16,
                                                    .l1 = 32 << 10,
                                                    .l2 = 1 << 20,
                                                    .l3 = 32 << 20,
                                                    .llc = 32 << 20};

/* A comparison, by its place in the whole study. Whole numbers add up alike on every CPU. */
typedef struct {
    size_t place;
    uint64_t cost_ms;
} item;

typedef SB_LIST(item) items;

bool sb_shard_parse(const char *text, sb_shard *shard, sb_error *error) {
    const char *slash = strchr(text, '/');
    sb_param number = {.name = "", .kind = SB_PARAM_INTEGER, .min = 1, .max = SB_MAX_SHARDS};
    sb_value index, count;
    if (!slash || strchr(slash + 1, '/') ||
        !sb_value_parse(&number, sb_trimmed(text, (size_t)(slash - text)), NULL, &index, error) ||
        !sb_value_parse(&number, slash + 1, NULL, &count, error) || index.integer > count.integer)
        return SB_FAIL(error, "--shard: '%s' is not K/N, with K from 1 to N and N at most %d",
                       sb_excerpt(text), SB_MAX_SHARDS);
    *shard = (sb_shard){(unsigned)index.integer, (unsigned)count.integer};
    return true;
}

/* Without a profile, all cost the same. */
static items weigh(sb_experiments experiments, const sb_profile *profile) {
    items all = {0};
    for (size_t i = 0; i < experiments.count; i++)
        for (size_t j = 0; j < experiments.items[i]->comparisons.count; j++) {
            const sb_comparison *comparison = experiments.items[i]->comparisons.items[j];
            item each = {all.count, profile ? sb_nominal_ms(comparison, profile->window_ns) : 1};
            SB_APPEND(all, each);
        }
    return all;
}

static int costliest_first(const void *a, const void *b) {
    const item *left = a, *right = b;
    if (left->cost_ms != right->cost_ms)
        return left->cost_ms > right->cost_ms ? -1 : 1;
    return left->place < right->place ? -1 : 1;
}

/* Each goes to the shard that has the least so far. Returns the shards' indexes, by place. */
static const unsigned *deal(items all, unsigned count) {
    unsigned *owners = sb_arena_alloc(all.count, sizeof *owners);
    uint64_t *loads = sb_arena_alloc(count, sizeof *loads);
    if (all.count > 1)
        qsort(all.items, all.count, sizeof *all.items, costliest_first);
    for (size_t i = 0; i < all.count; i++) {
        unsigned lightest = 0;
        for (unsigned other = 1; other < count; other++)
            lightest = loads[other] < loads[lightest] ? other : lightest;
        loads[lightest] += all.items[i].cost_ms;
        owners[all.items[i].place] = lightest + 1;
    }
    return owners;
}

void sb_shard_select(sb_shard shard, sb_strings names, const sb_plan_context *context,
                     sb_experiments *experiments) {
    sb_plan_context elsewhere = *context;
    elsewhere.machine = &imaginary_machine;
    sb_experiments imagined, kept = {0};
    /* A file such as "threads = 1, cores" with "baseline = threads=2" suits only some machines. It
     * fails here on every host alike. */
    bool is_imagined = sb_catalog_load(names, &elsewhere, &imagined, &(sb_error){0}) &&
                       imagined.count == experiments->count;
    sb_experiments whole = is_imagined ? imagined : *experiments;
    items all = weigh(whole, is_imagined ? context->profile : NULL);
    const unsigned *owner = deal(all, shard.count);
    for (size_t i = 0; i < experiments->count; i++) {
        sb_experiment *experiment = experiments->items[i];
        /* This host lacks the comparisons that need more cores than it has. */
        size_t count = 0, here = 0, dealt = whole.items[i]->comparisons.count;
        for (size_t j = 0; j < dealt; j++, owner++) {
            if (here == experiment->comparisons.count ||
                strcmp(whole.items[i]->comparisons.items[j]->name,
                       experiment->comparisons.items[here]->name) != 0)
                continue;
            if (*owner == shard.index)
                experiment->comparisons.items[count++] = experiment->comparisons.items[here];
            here++;
        }
        experiment->comparisons.count = count;
        if (count > 0)
            SB_APPEND(kept, experiment);
    }
    *experiments = kept;
}
