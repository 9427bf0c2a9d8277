#include "harness/trial/simulation.h"

#include "harness/base/note.h"
#include "harness/base/system_file.h"
#include "harness/trial/trial_child.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 64, FEWEST_WAYS = 8, NOT_FOUND_STATUS = 127 };

/* In a memory file, which is the copy's standard input. It holds no pointers that are followed. */
typedef struct {
    size_t workload; /* its index in sb_workloads */
    sb_value values[SB_MAX_PARAMS];
    uint64_t seed;
    double work_steps_per_ns;
    sb_trial_findings findings;
} exchange;

static bool is_simulated(const char *metric) {
    return strncmp(metric, "sim_", strlen("sim_")) == 0;
}

bool sb_simulation_wanted(const sb_comparison *comparison) {
    bool wanted = is_simulated(comparison->metric);
    for (size_t i = 0; i < comparison->show.count; i++)
        wanted |= is_simulated(comparison->show.items[i]);
    for (size_t i = 0; i < comparison->expectations.count; i++)
        wanted |= is_simulated(comparison->expectations.items[i].metric);
    return wanted;
}

bool sb_simulation_suits(const sb_trial *trial) {
    return !trial->workload->once && sb_param_index(trial->workload, "threads") >= 0 &&
           sb_trial_integer(trial, "threads") == 1;
}

static exchange *map_exchange(int file) {
    void *memory = mmap(NULL, sizeof(exchange), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* Callgrind writes a part on each entry. Its name needs no header of Valgrind's at build time. */
__attribute__((noinline)) static void sb_simulation_mark(void) {
    __asm__ volatile("" ::: "memory");
}

void sb_simulation_serve(void) {
    struct stat file;
    if (fstat(STDIN_FILENO, &file) != 0 || file.st_size != sizeof(exchange))
        return;
    exchange *shared = map_exchange(STDIN_FILENO);
    if (!shared)
        return;
    sb_trial_spec spec = {.workload = sb_workloads[shared->workload],
                          .values = shared->values,
                          .seed = shared->seed,
                          .work_steps_per_ns = shared->work_steps_per_ns,
                          .mark_window = sb_simulation_mark};
    sb_trial_child(&spec, &shared->findings);
}

/* "BYTES,WAYS,LINE". Callgrind needs a power of two for the number of sets. */
static const char *geometry(uint64_t bytes) {
    uint64_t lines = bytes / LINE_BYTES, sets = 1;
    while (2 * sets * FEWEST_WAYS <= lines)
        sets *= 2;
    unsigned long ways = lines / sets;
    return sb_format("%lu,%lu,%d", ways * sets * LINE_BYTES, ways, LINE_BYTES);
}

/* The second part is the window. Its totals leave out trailing zeroes. */
static bool read_misses(const char *profile, sb_simulated *simulated) {
    sb_strings lines = sb_split(profile, "\n"), events = {0};
    for (size_t i = 0, parts = 0; i < lines.count; i++) {
        if (strncmp(lines.items[i], "events:", strlen("events:")) == 0)
            events = sb_split(lines.items[i], " ");
        if (strncmp(lines.items[i], "totals:", strlen("totals:")) != 0 || ++parts != 2)
            continue;
        sb_strings totals = sb_split(lines.items[i], " ");
        for (size_t j = 1; j < totals.count && j < events.count; j++) {
            uint64_t count = strtoull(totals.items[j], NULL, 10);
            simulated->l1d_misses += strncmp(events.items[j], "D1m", 3) == 0 ? count : 0;
            simulated->ll_misses += strncmp(events.items[j], "DLm", 3) == 0 ? count : 0;
        }
        return sb_strings_find(events, "DLmr") >= 0;
    }
    return false;
}

/* The last level has the size of L2: data beyond a real L3 would take minutes to simulate. */
static sb_strings command_line(const sb_topology_facts *facts, const char *profile_path,
                               sb_simulated *simulated) {
    const char *l1 = geometry(facts->l1 ? facts->l1 : SB_USUAL_L1);
    const char *last = geometry(facts->l2 ? facts->l2 : SB_USUAL_L2);
    snprintf(simulated->cache, sizeof simulated->cache, "D1=%s LL=%s", l1, last);
    sb_strings words = sb_split(
        sb_format(
            "valgrind --command-line-only=yes --tool=callgrind --log-file=/dev/null --vgdb=no "
            "--fair-sched=try --read-inline-info=no --cache-sim=yes --I1=%s --D1=%s --LL=%s "
            "--dump-line=no --combine-dumps=yes --dump-before=sb_simulation_mark "
            "--callgrind-out-file=%s",
            geometry(SB_USUAL_L1), l1, last, profile_path),
        " ");
    char *program = realpath("/proc/self/exe", NULL);
    SB_APPEND(words, sb_format("%s", program ? program : ""));
    free(program);
    SB_APPEND(words, SB_SIMULATION_COMMAND);
    SB_APPEND(words, NULL);
    return words;
}

static int simulate(const sb_trial_spec *spec, int64_t limit_ns, exchange *shared, int input,
                    int profile, sb_trial_row *row) {
    while (sb_workloads[shared->workload] != spec->workload)
        shared->workload++;
    memcpy(shared->values, spec->values, sizeof shared->values);
    shared->seed = spec->seed;
    shared->work_steps_per_ns = spec->work_steps_per_ns;

    sb_simulated simulated = {0};
    const char *path = sb_format("/proc/self/fd/%d", profile);
    sb_strings words = command_line(sb_topology_describe(spec->topology), path, &simulated);
    int status, error = sb_trial_supervise(words.items, input, limit_ns, &status);
    const sb_trial_row *copy = &shared->findings.row;
    if (error == -ETIMEDOUT)
        SB_NOTE(row->note, "not simulated: the profile's time for it ran out");
    else if (error)
        return error;
    else if (WIFEXITED(status) && WEXITSTATUS(status) == NOT_FOUND_STATUS)
        SB_NOTE(row->note, "not simulated: Valgrind is not installed");
    else if (!shared->findings.concluded)
        SB_NOTE(row->note, "not simulated: Valgrind cannot run this program");
    else if (copy->status != SB_STATUS_OK)
        SB_NOTE(row->note, "not simulated: %s", copy->note);
    else if (!read_misses(sb_file_text(path), &simulated))
        SB_NOTE(row->note, "not simulated: Valgrind found no window, as in a stripped program");
    else {
        row->simulated = simulated;
        row->simulated.ops = copy->ops;
    }
    return 0;
}

int sb_simulation_run(const sb_trial_spec *spec, int64_t *allowance_ns, sb_trial_row *row) {
    int64_t start = sb_now();
    int input = memfd_create("exchange", MFD_CLOEXEC), profile = memfd_create("profile", 0);
    exchange *shared =
        profile >= 0 && ftruncate(input, sizeof *shared) == 0 ? map_exchange(input) : NULL;
    int error = 0;
    if (shared) {
        error = simulate(spec, *allowance_ns > 0 ? *allowance_ns : 0, shared, input, profile, row);
        munmap(shared, sizeof *shared);
    } else {
        SB_NOTE(row->note, "not simulated: %s", strerror(errno));
    }
    close(input);
    close(profile);
    *allowance_ns -= sb_now() - start;
    return error;
}
