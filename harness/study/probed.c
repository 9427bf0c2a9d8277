#include "harness/study/probed.h"

#include "harness/base/note.h"
#include "harness/trial/block.h"

#include <errno.h>
#include <stealbench/base.h>

enum { MOST_ATTEMPTS = 4, MOST_PROBES_KEPT = 256, PROBE_LASTS_NS = 500000 };

/* A slice cannot be taken out of a workload's totals. One in which the CPUs moved ran partly on the
 * wrong ones, so trials count only if that happened to at most one slice in so many. */
enum { SLICES_PER_MOVE = 10 };

/* In the order in which they run: siblings that were caught for a block must not slip away. */
typedef enum { ON_ONE_CORE, ON_TWO_CORES, ANYHOW } wish;

const char sb_why_no_hidden_siblings[] =
    "no SMT: the host made our two CPUs siblings too seldom, or never, while the study ran";

typedef struct {
    sb_pair_search *search;
    sb_executor *execute;
    void *context;
    size_t count;
    sb_trial_spec specs[SB_MAX_TOGETHER];
    sb_trial_row rows[SB_MAX_TOGETHER];
} group;

static wish wish_of(const sb_trial_spec *spec) {
    if (!sb_topology_describe(spec->topology)->may_hide_siblings)
        return ANYHOW;
    sb_placement placement = sb_spec_placement(spec);
    return placement == SB_PLACE_ONE_CORE    ? ON_ONE_CORE
           : placement == SB_PLACE_TWO_CORES ? ON_TWO_CORES
                                             : ANYHOW;
}

/* Unplaced trials get the first two cores. On a single CPU, the two are equal. */
static void pair_of(const sb_trial_spec *spec, int cpus[2]) {
    sb_placement placement = sb_spec_placement(spec);
    cpus[0] = cpus[1] = 0;
    if (sb_topology_place(spec->topology, placement, 2, cpus) < 2 &&
        sb_topology_place(spec->topology, SB_PLACE_CORES, 2, cpus) < 2)
        cpus[1] = cpus[0];
}

/* Trials that run together nearly always have the same pair, and then share its probe. */
static void probe_each(const group *self, sb_probe *probes) {
    int pairs[SB_MAX_TOGETHER][2];
    for (size_t i = 0; i < self->count; i++) {
        pair_of(&self->specs[i], pairs[i]);
        size_t first = 0;
        while (pairs[first][0] != pairs[i][0] || pairs[first][1] != pairs[i][1])
            first++;
        probes[i] = first < i ? probes[first] : self->search->probe(pairs[i]);
        self->search->promising |= probes[i].distance == SB_DISTANCE_SIBLINGS;
    }
}

static int run_anyhow(group *self) {
    sb_probe before[SB_MAX_TOGETHER], after[SB_MAX_TOGETHER];
    probe_each(self, before);
    int failure = self->execute(self->context, self->specs, self->count, self->rows);
    if (failure)
        return failure;
    probe_each(self, after);
    for (size_t i = 0; i < self->count; i++)
        self->rows[i].probe = sb_probes_merge((sb_probe[]){before[i], after[i]}, 2);
    return 0;
}

static bool has_failed(const sb_trial_row *row) {
    return row->status != SB_STATUS_OK && row->status != SB_STATUS_SKIPPED;
}

/* Another attempt must not hide a wrong answer or a crash. */
static bool any_has_failed(const group *self) {
    for (size_t i = 0; i < self->count; i++)
        if (has_failed(&self->rows[i]))
            return true;
    return false;
}

static void skip_the_rest(group *self, const char *why) {
    for (sb_trial_row *row = self->rows; row < self->rows + self->count; row++)
        if (!has_failed(row)) {
            *row = (sb_trial_row){.status = SB_STATUS_SKIPPED, .skipped_for_now = true};
            SB_NOTE(row->note, "%s", why);
        }
}

static void keep(group *self, sb_probe probe, bool siblings) {
    for (sb_trial_row *row = self->rows; row < self->rows + self->count; row++) {
        row->probe = probe;
        if (row->measured)
            SB_NOTE(row->note, "%s found by timing; an idle CPU pauses",
                    siblings ? "siblings" : "two cores");
    }
}

/* One attempt at the trials of a group. */
typedef struct {
    sb_slice_watch watch; /* first, so that its calls lead back here */
    sb_pair_search *search;
    int cpus[2];
    bool siblings, held, gave_up;
    int64_t probed_at;
    unsigned slices, moved; /* `moved` counts those that did not end as they began */
    sb_probe agreeing[MOST_PROBES_KEPT];
    size_t agreeing_count;
} attempt;

static void probe_again(attempt *self) {
    sb_probe probe = sb_pair_look(self->search, self->cpus);
    self->probed_at = sb_now();
    self->held = sb_pair_is(probe, self->siblings);
    if (!self->held)
        sb_pair_release();
    else if (self->agreeing_count < MOST_PROBES_KEPT)
        self->agreeing[self->agreeing_count++] = probe;
}

/* The probe after one slice also serves as the probe before the next, if that follows at once. */
static void before_slice(sb_slice_watch *watch) {
    attempt *self = (attempt *)watch;
    if (self->held && sb_now() - self->probed_at > PROBE_LASTS_NS)
        probe_again(self);
    if (self->held || self->gave_up)
        return;
    self->held = sb_pair_find(self->search, self->cpus, self->siblings);
    self->gave_up = !self->held;
    self->probed_at = sb_now();
}

static void after_slice(sb_slice_watch *watch) {
    attempt *self = (attempt *)watch;
    if (self->gave_up)
        return;
    probe_again(self);
    self->slices++;
    self->moved += !self->held;
}

/* Time on siblings is scarce, and quiet, since no other guest shares the core. */
static int run_when_found(group *self, bool siblings) {
    for (size_t i = 0; siblings && i < self->count; i++)
        self->specs[i].window_ns /= 2;
    for (int made = 0; made < MOST_ATTEMPTS; made++) {
        attempt each = {
            .watch = {before_slice, after_slice}, .search = self->search, .siblings = siblings};
        pair_of(self->specs, each.cpus);
        for (size_t i = 0; i < self->count; i++) {
            self->specs[i].watch = &each.watch;
            self->rows[i].status = SB_STATUS_SKIPPED;
        }
        /* Where siblings never come, no process need be started. */
        if (siblings && self->search->left_ns <= 0)
            before_slice(&each.watch);
        int failure =
            each.gave_up ? 0 : self->execute(self->context, self->specs, self->count, self->rows);
        if (!siblings) /* those stay held, for the next trials that want them */
            sb_pair_release();
        for (size_t i = 0; i < self->count; i++)
            self->specs[i].watch = NULL;
        if (failure || (each.gave_up && *self->search->stop))
            return failure ? failure : -EINTR;
        if (each.gave_up) {
            skip_the_rest(self, siblings
                                    ? sb_why_no_hidden_siblings
                                    : "the probe could not show that our two CPUs are two cores");
            return 0;
        }
        if (each.moved * SLICES_PER_MOVE <= each.slices) {
            keep(self, sb_probes_merge(each.agreeing, each.agreeing_count), siblings);
            return 0;
        }
        if (any_has_failed(self))
            break;
    }
    skip_the_rest(self, "the host moved our two CPUs too often in every attempt");
    return 0;
}

bool sb_await_siblings(sb_pair_search *search, const sb_topology *topology, int64_t wait_ns) {
    int cpus[2];
    search->left_ns = wait_ns;
    search->promising = sb_topology_place(topology, SB_PLACE_ONE_CORE, 2, cpus) == 2 &&
                        sb_pair_find(search, cpus, true);
    return search->promising;
}

bool sb_are_two_cores(const sb_pair_search *search, const sb_topology *topology) {
    int cpus[2];
    return sb_topology_place(topology, SB_PLACE_TWO_CORES, 2, cpus) == 2 &&
           sb_pair_is(search->probe(cpus), false);
}

int sb_execute_probed(sb_pair_search *search, sb_executor *execute, void *context,
                      const sb_trial_spec *specs, size_t count, sb_trial_row *rows) {
    static group self;
    self.search = search;
    self.execute = execute;
    self.context = context;
    for (wish wanted = ON_ONE_CORE; wanted <= ANYHOW; wanted++) {
        size_t places[SB_MAX_TOGETHER] = {0};
        self.count = 0;
        for (size_t i = 0; i < count; i++)
            if (wish_of(&specs[i]) == wanted) {
                places[self.count] = i;
                self.specs[self.count++] = specs[i];
            }
        if (self.count == 0)
            continue;
        if (wanted != ON_ONE_CORE)
            sb_pair_release();
        int failure =
            wanted == ANYHOW ? run_anyhow(&self) : run_when_found(&self, wanted == ON_ONE_CORE);
        if (failure)
            return failure;
        for (size_t i = 0; i < self.count; i++)
            rows[places[i]] = self.rows[i];
    }
    return 0;
}
