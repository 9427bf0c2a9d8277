#include "workloads/forkjoin/region_kernels.h"

#include "workloads/measure/random.h"
#include "workloads/measure/work.h"

#include <string.h>

/* uniform: every index costs the same, and counts its visits. */
enum { MOST_INDEXES = 4096, SHORTEST_INDEX_NS = 50 };

static struct {
    size_t count;
    uint64_t steps;
    _Alignas(128) uint64_t visits[MOST_INDEXES];
    uint64_t loops;
} uniform;

static void open_uniform(const sb_trial *trial) {
    int64_t work_ns = sb_trial_integer(trial, "work"), count = work_ns / SHORTEST_INDEX_NS;
    uniform.count = (size_t)(count < 2 ? 2 : count > MOST_INDEXES ? MOST_INDEXES : count);
    uniform.steps = sb_work_steps(trial, work_ns) / uniform.count;
}

/* One chain through the whole range, or the processor would overlap the indexes. */
static int visit(void *unused, size_t begin, size_t end) {
    (void)unused;
    uint64_t value = begin, steps = uniform.steps;
    for (size_t i = begin; i < end; i++) {
        value = sb_work(value, steps);
        uniform.visits[i]++;
    }
    sb_work_keep(value);
    return 0;
}

static void run_uniform(const sb_peer_regions *runtime, sb_peer_schedule schedule) {
    runtime->loop(&(sb_peer_loop){uniform.count, visit, NULL, schedule});
    uniform.loops++;
}

static bool uniform_is_right(void) {
    for (size_t i = 0; i < MOST_INDEXES; i++)
        if (uniform.visits[i] != (i < uniform.count ? uniform.loops : 0))
            return false;
    return true;
}

const sb_region_kernel sb_uniform_kernel = {open_uniform, run_uniform, uniform_is_right};

/* pagerank: one step of the power method. Vertex v has about HUB_LINKS / (v + 1) links into it, so
 * the first few vertices have much of the work. */
enum { VERTICES = 20000, HUB_LINKS = 20000, FEWEST_LINKS = 2 };

static struct {
    uint32_t first_link[VERTICES + 1], *sources;
    float damped_share[VERTICES], ranks[2][VERTICES];
    unsigned current;
} graph;

static void open_pagerank(const sb_trial *trial) {
    for (uint32_t v = 0; v < VERTICES; v++)
        graph.first_link[v + 1] = graph.first_link[v] + FEWEST_LINKS + HUB_LINKS / (v + 1);
    graph.sources = sb_trial_allocate(trial, graph.first_link[VERTICES] * sizeof *graph.sources);
    uint64_t random = trial->seed;
    for (uint32_t link = 0; link < graph.first_link[VERTICES]; link++)
        graph.damped_share[graph.sources[link] = sb_random_next(&random) % VERTICES]++;
    for (uint32_t v = 0; v < VERTICES; v++) {
        graph.damped_share[v] = 0.85F / fmaxf(graph.damped_share[v], 1);
        graph.ranks[0][v] = 1;
    }
}

/* Out of line, so that the check rounds exactly as the loop did. */
__attribute__((noinline)) static float next_rank(const float *ranks, size_t vertex) {
    float sum = 0.15F;
    for (uint32_t link = graph.first_link[vertex]; link < graph.first_link[vertex + 1]; link++)
        sum += ranks[graph.sources[link]] * graph.damped_share[graph.sources[link]];
    return sum;
}

/* A vertex that the loop leaves out keeps the rank of two steps ago, which is wrong only until the
 * ranks converge. So `uniform` is the kernel that proves every index visited. */
static int rank_vertices(void *unused, size_t begin, size_t end) {
    (void)unused;
    for (size_t v = begin; v < end; v++)
        graph.ranks[!graph.current][v] = next_rank(graph.ranks[graph.current], v);
    return 0;
}

static void run_pagerank(const sb_peer_regions *runtime, sb_peer_schedule schedule) {
    runtime->loop(&(sb_peer_loop){VERTICES, rank_vertices, NULL, schedule});
    graph.current = !graph.current;
}

static bool pagerank_is_right(void) {
    for (size_t v = 0; v < VERTICES; v++)
        if (graph.ranks[graph.current][v] != next_rank(graph.ranks[!graph.current], v))
            return false;
    return true;
}

const sb_region_kernel sb_pagerank_kernel = {open_pagerank, run_pagerank, pagerank_is_right};

/* quicksort: a shuffle of the numbers below KEYS. */
enum { KEYS = 50000, SERIAL_KEYS = 512 };

static uint32_t shuffled[KEYS], sorted[KEYS];

static void swap(uint32_t *a, uint32_t *b) {
    uint32_t kept = *a;
    *a = *b;
    *b = kept;
}

static void open_quicksort(const sb_trial *trial) {
    uint64_t random = trial->seed;
    for (uint32_t i = 0; i < KEYS; i++) {
        shuffled[i] = i;
        swap(&shuffled[i], &shuffled[sb_random_next(&random) % (i + 1)]);
    }
}

/* Hoare's scheme, for at least two keys. Neither part is empty. */
static size_t split(uint32_t *keys, size_t count) {
    uint32_t pivot = keys[(count - 1) / 2];
    for (size_t low = 0, high = count - 1;; low++, high--) {
        while (keys[low] < pivot)
            low++;
        while (keys[high] > pivot)
            high--;
        if (low >= high)
            return high + 1;
        swap(&keys[low], &keys[high]);
    }
}

static void sort_serially(uint32_t *keys, size_t count) {
    for (size_t lower; count > 1; count = lower) {
        lower = split(keys, count);
        sort_serially(keys + lower, count - lower);
    }
}

static size_t partition(uint32_t *keys, size_t count) {
    if (count > SERIAL_KEYS)
        return split(keys, count);
    sort_serially(keys, count);
    return 0;
}

static void run_quicksort(const sb_peer_regions *runtime, sb_peer_schedule schedule) {
    (void)schedule;
    memcpy(sorted, shuffled, sizeof sorted);
    runtime->quicksort(partition, sorted, KEYS);
}

static bool quicksort_is_right(void) {
    for (uint32_t i = 0; i < KEYS; i++)
        if (sorted[i] != i)
            return false;
    return true;
}

const sb_region_kernel sb_quicksort_kernel = {open_quicksort, run_quicksort, quicksort_is_right};
