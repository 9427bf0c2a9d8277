#include "harness/trial/simulation.h"

#include "harness/base/note.h"
#include "harness/base/system_file.h"
#include "harness/plan/value.h"
#include "harness/trial/process.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_BYTES = 64, FEWEST_WAYS = 8, NOT_FOUND_STATUS = 127 };

bool sb_simulation_suits(const sb_trial *trial) {
    return !trial->workload->once && sb_param_index(trial->workload, "threads") >= 0 &&
           sb_trial_integer(trial, "threads") == 1;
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
    return sb_split(
        sb_format(
            "valgrind --command-line-only=yes --tool=callgrind --log-file=/dev/null --vgdb=no "
            "--fair-sched=try --read-inline-info=no --cache-sim=yes --I1=%s --D1=%s --LL=%s "
            "--dump-line=no --combine-dumps=yes --dump-before=sb_simulation_mark "
            "--callgrind-out-file=%s",
            geometry(SB_USUAL_L1), l1, last, profile_path),
        " ");
}

static int simulate(const sb_trial_spec *spec, int64_t limit_ns, int profile, sb_trial_row *row) {
    sb_simulated simulated = {0};
    const char *path = sb_format("/proc/self/fd/%d", profile);
    sb_strings words = command_line(sb_topology_describe(spec->topology), path, &simulated);
    sb_trial_spec bare = *spec;
    bare.topology = NULL;
    bare.events = NULL;
    bare.folder = NULL;
    bare.timeout_ns = limit_ns;

    sb_supervisor supervisor;
    sb_process process;
    sb_trial_row copy;
    sb_supervisor_enter(&supervisor);
    int error = sb_process_start(&process, &supervisor, &bare, SB_MODE_SIMULATED, words);
    bool concluded = !error && process.exchange->concluded;
    sb_process_close(&process, &copy);
    int interrupted = sb_supervisor_leave(&supervisor);
    if (error || interrupted)
        return interrupted ? interrupted : error;
    if (process.timed_out)
        SB_NOTE(row->note, "not simulated: the profile's time for it ran out");
    else if (WIFEXITED(process.status) && WEXITSTATUS(process.status) == NOT_FOUND_STATUS)
        SB_NOTE(row->note, "not simulated: Valgrind is not installed");
    else if (!concluded)
        SB_NOTE(row->note, "not simulated: Valgrind cannot run this program");
    else if (copy.status != SB_STATUS_OK)
        SB_NOTE(row->note, "not simulated: %s", copy.note);
    else if (!read_misses(sb_file_text(path), &simulated))
        SB_NOTE(row->note, "not simulated: Valgrind found no window, as in a stripped program");
    else {
        row->simulated = simulated;
        row->simulated.ops = copy.ops;
    }
    return 0;
}

int sb_simulation_run(const sb_trial_spec *spec, int64_t *allowance_ns, sb_trial_row *row) {
    int64_t start = sb_now();
    int profile = memfd_create("profile", 0);
    if (profile < 0) {
        SB_NOTE(row->note, "not simulated: %s", strerror(errno));
        return 0;
    }
    int error = simulate(spec, *allowance_ns > 0 ? *allowance_ns : 0, profile, row);
    close(profile);
    *allowance_ns -= sb_now() - start;
    return error;
}
