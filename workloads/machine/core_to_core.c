/*
 * How long a cache line takes to move between two CPUs, for each pair of a sample. The time depends
 * on where the line's home is in the last cache, so a pair plays its rallies on several fresh
 * lines.
 */
#include "workloads/locks/contest.h"
#include "workloads/machine/rally.h"
#include "workloads/measure/kernel_file.h"
#include "workloads/measure/quantile.h"
#include "workloads/measure/side_file.h"

#include <pthread.h>
#include <sched.h>
#include <stealbench/base.h>
#include <string.h>

enum { ALL, SIBLINGS, SAME_CACHE, SAME_SOCKET, OTHER_SOCKET };
enum { MOST_CPUS = 8192, MOST_SAMPLED = 128, MOST_PAIRS = MOST_SAMPLED * (MOST_SAMPLED - 1) / 2 };
enum { LINES_A_PAIR = 16, LINES = 256 * LINES_A_PAIR, TRIPS = 100, ROUGH_NS_PER_CPU = 200000 };

/* A core or a cache goes by its first CPU. -1 where the kernel does not say. */
typedef struct {
    int number;
    long core, cache, socket;
} cpu;

typedef struct {
    int from, to;
    sb_rally_line *lines;
    double move_ns;
} pair;

typedef struct {
    sb_rally_line lines[LINES];
    cpu cpus[MOST_CPUS];
    pair pairs[MOST_PAIRS];
    size_t cpu_count, pair_count;
} survey;

static long first_number_in(int number, const char *name) {
    return sb_kernel_number("", "/sys/devices/system/cpu/cpu%d/%s", number, name);
}

/* During `setup`, the caller's affinity is the placement. */
static void list_cpus(survey *self) {
    cpu_set_t allowed[MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return;
    for (int number = 0; number < MOST_CPUS; number++)
        if (CPU_ISSET_S(number, sizeof allowed, allowed))
            self->cpus[self->cpu_count++] =
                (cpu){number, first_number_in(number, "topology/thread_siblings_list"),
                      first_number_in(number, "cache/index3/shared_cpu_list"),
                      first_number_in(number, "topology/physical_package_id")};
}

static int relation(const cpu *a, const cpu *b) {
    if (a->socket != b->socket)
        return OTHER_SOCKET;
    if (a->cache != b->cache)
        return SAME_SOCKET;
    return a->core == b->core && a->core >= 0 ? SIBLINGS : SAME_CACHE;
}

/* The next CPU after `from`, going round, with that relation to it; `from` if there is none. */
static size_t next_related(const survey *self, size_t from, int wanted) {
    size_t other = (from + 1) % self->cpu_count;
    while (other != from && relation(&self->cpus[from], &self->cpus[other]) != wanted)
        other = (other + 1) % self->cpu_count;
    return other;
}

static void add_pair(survey *self, size_t from, size_t to) {
    self->pairs[self->pair_count] =
        (pair){.from = self->cpus[from].number,
               .to = self->cpus[to].number,
               .lines = self->lines + self->pair_count * LINES_A_PAIR % LINES};
    self->pair_count++;
}

/* Evenly spread CPUs alone would all be far apart, so each brings a sibling and a neighbour. */
static void pair_all(survey *self, size_t sample) {
    bool chosen[MOST_CPUS] = {0};
    size_t count = self->cpu_count, anchors = count <= sample ? count : sample / 3;
    for (size_t i = 0; i < anchors; i++) {
        size_t anchor = i * count / anchors;
        chosen[anchor] = chosen[next_related(self, anchor, SIBLINGS)] =
            chosen[next_related(self, anchor, SAME_CACHE)] = true;
    }
    for (size_t from = 0; from < count; from++)
        for (size_t to = from + 1; chosen[from] && to < count; to++)
            if (chosen[to])
                add_pair(self, from, to);
}

static void pair_related(survey *self, size_t sample, int wanted) {
    size_t anchors = self->cpu_count < sample ? self->cpu_count : sample;
    for (size_t i = 0; i < anchors; i++) {
        size_t from = i * self->cpu_count / anchors, to = next_related(self, from, wanted);
        if (to != from)
            add_pair(self, from, to);
    }
}

static sb_outcome setup(sb_trial *trial) {
    survey *self = sb_contest_state(trial, sizeof *self);
    trial->place_thread(trial, SB_WHOLE_PLACEMENT);
    list_cpus(self);
    int wanted = (int)sb_trial_integer(trial, "pairs");
    size_t sample = (size_t)sb_trial_integer(trial, "sample");
    if (wanted == ALL)
        pair_all(self, sample);
    else
        pair_related(self, sample, wanted);
    if (self->pair_count)
        return SB_OK;
    return sb_trial_note(trial, SB_SKIPPED, "the kernel shows no two CPUs at that distance");
}

static void *return_rallies(void *argument) {
    const pair *self = argument;
    for (int i = 0; i < LINES_A_PAIR; i++)
        sb_rally_return(&self->lines[i], TRIPS, SB_FOREVER);
    return NULL;
}

/* Returns 0 or an errno. */
static int move_to(pthread_t thread, int number) {
    cpu_set_t only[MOST_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(number, sizeof only, only);
    return pthread_setaffinity_np(thread, sizeof only, only);
}

/* The partner inherits the CPU that the caller has when it starts it. Returns 0 or an errno. */
static int play(pair *self) {
    pthread_t partner;
    int error = move_to(pthread_self(), self->to);
    if (!error)
        error = pthread_create(&partner, NULL, return_rallies, self);
    if (!error)
        error = move_to(pthread_self(), self->from);
    if (error)
        return error;
    double times[LINES_A_PAIR];
    for (int i = 0; i < LINES_A_PAIR; i++)
        sb_rally_serve(&self->lines[i], TRIPS, SB_FOREVER, &times[i]);
    self->move_ns = sb_quantile(times, LINES_A_PAIR, 0.5);
    return pthread_join(partner, NULL);
}

static sb_outcome run(sb_trial *trial, uint64_t iterations) {
    (void)iterations;
    survey *self = trial->state;
    for (pair *each = self->pairs; each < self->pairs + self->pair_count; each++) {
        int error = play(each);
        if (error)
            return sb_trial_note(trial, SB_FAILED, "cannot run on CPUs %d and %d: %s", each->from,
                                 each->to, strerror(error));
    }
    return SB_OK;
}

static void write_pairs(FILE *file, const void *data) {
    const survey *self = data;
    for (const pair *each = self->pairs; each < self->pairs + self->pair_count; each++)
        fprintf(file, "cpu%d,%d,%.1f\n", each->from, each->to, each->move_ns);
}

static sb_outcome verify(sb_trial *trial) {
    static double times[MOST_PAIRS];
    survey *self = trial->state;
    uint64_t counted = 0;
    for (size_t i = 0; i < LINES; i++)
        counted += atomic_load(&self->lines[i].count);
    trial->result = (int64_t)counted;
    trial->ops = self->pair_count * LINES_A_PAIR * 2 * (SB_RALLY_UNTIMED_TRIPS + TRIPS);
    if (counted != trial->ops)
        return sb_trial_note(trial, SB_WRONG, "the lines did not count every move");
    for (size_t i = 0; i < self->pair_count; i++)
        times[i] = self->pairs[i].move_ns;
    sb_trial_report(trial, "move_ns", sb_quantile(times, self->pair_count, 0.5));
    return sb_side_file_write(trial, "series", write_pairs, self);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_trial_integer(trial, "sample") * ROUGH_NS_PER_CPU;
}

static const sb_param pairs = {
    .name = "pairs",
    .help = "which pairs, by the nearest thing that the kernel says they "
            "share",
    .fallback = "all",
    SB_CHOICES([ALL] = "all", [SIBLINGS] = "siblings", [SAME_CACHE] = "same-cache",
               [SAME_SOCKET] = "same-socket", [OTHER_SOCKET] = "other-socket")};

static const sb_param sample = {.name = "sample",
                                .help = "the most CPUs to start from, spread evenly",
                                .kind = SB_PARAM_INTEGER,
                                .fallback = "24",
                                .min = 6,
                                .max = MOST_SAMPLED};

static const sb_param placement = {
    .name = "placement",
    .help = "every CPU, one of each core, or two CPUs on one core or on two",
    .fallback = "none",
    SB_CHOICES("none", "cores", "one-core", "two-cores")};

const sb_workload sb_workload_core_to_core = {
    .name = "core-to-core",
    .summary = "how long a cache line takes to move between each pair of CPUs",
    .op = "move",
    .params = (const sb_param *const[]){&pairs, &sample, &placement, NULL},
    .metrics = (const char *const[]){"move_ns", NULL},
    .once = true,
    .overhead_ns = overhead_ns,
    .setup = setup,
    .run = run,
    .verify = verify};
