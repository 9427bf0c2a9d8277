/*
 * The latency of one load, for a working set of a given size. Each cache line names the next, in
 * the order of a linear congruential sequence, which visits every line and which no prefetcher
 * follows.
 */
#include "workloads/measure/kernel_file.h"
#include "workloads/workload.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { LINE = 64, HUGE_PAGE = 2 << 20, LOADS = 16384, ROUGH_NS_PER_LINE = 40 };

#define MULTIPLIER UINT64_C(6364136223846793005)
#define INCREMENT UINT64_C(1442695040888963407)

typedef struct line {
    _Alignas(LINE) const struct line *next;
} line;

typedef struct {
    line *table;
    const line *at;
    uint64_t lines, loads;
} chase;

static uint64_t lines_of(const sb_trial *trial) {
    return UINT64_C(1) << (63 - __builtin_clzll((uint64_t)sb_trial_integer(trial, "bytes") / LINE));
}

static sb_outcome setup(sb_trial *trial) {
    static chase self;
    trial->state = &self;
    trial->place_thread(trial, 0);
    uint64_t lines = lines_of(trial);
    size_t size = lines * LINE < HUGE_PAGE ? HUGE_PAGE : lines * LINE;
    line *table = aligned_alloc(HUGE_PAGE, size);
    if (!table)
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    bool huge = sb_trial_is(trial, "pages", "huge");
    madvise(table, size, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    for (uint64_t i = 0; i < lines; i++)
        table[i].next = &table[(i * MULTIPLIER + INCREMENT) & (lines - 1)];
    int64_t huge_kib = sb_kernel_number("AnonHugePages:", "/proc/self/smaps_rollup");
    if (huge && huge_kib * 1024 < (int64_t)(size - size / 10)) {
        free(table);
        return sb_trial_note(trial, SB_SKIPPED, "the kernel gave too few transparent huge pages");
    }
    self = (chase){.table = table, .at = table, .lines = lines};
    return SB_OK;
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    chase *self = trial->state;
    const line *at = self->at;
    for (uint64_t i = 0; i < iterations * LOADS; i++)
        at = at->next;
    self->at = at;
    self->loads += iterations * LOADS;
    return SB_OK;
}

static sb_outcome verify(sb_trial *trial) {
    const chase *self = trial->state;
    uint64_t expected = 0;
    for (uint64_t left = self->loads % self->lines; left > 0; left--)
        expected = expected * MULTIPLIER + INCREMENT;
    trial->ops = trial->iterations * LOADS;
    trial->result = (int64_t)self->lines;
    if (self->at != &self->table[expected & (self->lines - 1)])
        return sb_trial_note(trial, SB_WRONG, "the chase ended on the wrong line");
    return SB_OK;
}

static void teardown(sb_trial *trial) {
    free(((chase *)trial->state)->table);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return (int64_t)lines_of(trial) * ROUGH_NS_PER_LINE;
}

/* Another arm's slice would empty the very cache that is being timed. */
static sb_slicing slicing(const sb_trial *trial) {
    (void)trial;
    return (sb_slicing){.allowed = false};
}

static const sb_param bytes = {.name = "bytes",
                               .help = "the working set, rounded down to a power of 2",
                               .kind = SB_PARAM_INTEGER,
                               .fallback = "1048576",
                               .min = 4096,
                               .max = 0x1p33};

static const sb_param pages = {.name = "pages",
                               .help = "ordinary pages, or transparent huge pages",
                               .fallback = "small",
                               SB_CHOICES("small", "huge")};

const sb_workload sb_workload_chase = {
    .name = "chase",
    .summary = "the latency of a load, by the size of the working set",
    .op = "load",
    .params =
        (const sb_param *const[]){&bytes, &pages, &sb_param_placement, &sb_param_memory, NULL},
    .metrics = (const char *const[]){NULL},
    .overhead_ns = overhead_ns,
    .slicing = slicing,
    .setup = setup,
    .run = run,
    .verify = verify,
    .teardown = teardown};
