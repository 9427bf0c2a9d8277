#include "harness/trial/trial.h"

#include "harness/base/note.h"

#include <string.h>

const char *sb_status_name(sb_status status) {
    static const char *const names[] = {"ok", "skipped", "timeout", "crashed", "wrong"};
    return names[status];
}

const char *sb_status_tally(const size_t by_status[SB_STATUS_COUNT]) {
    sb_strings parts = {0};
    for (size_t status = 0; status < SB_STATUS_COUNT; status++)
        if (by_status[status])
            SB_APPEND(parts,
                      sb_format("%zu %s", by_status[status], sb_status_name((sb_status)status)));
    return sb_join(parts, ", ");
}

sb_trial sb_spec_trial(const sb_trial_spec *spec) {
    sb_trial trial = {.workload = spec->workload};
    memcpy(trial.values, spec->values, sizeof trial.values);
    return trial;
}

sb_placement sb_spec_placement(const sb_trial_spec *spec) {
    sb_trial trial = sb_spec_trial(spec);
    sb_placement placement = SB_PLACE_NONE;
    if (spec->topology && sb_param_index(trial.workload, "placement") >= 0)
        sb_placement_parse(sb_trial_choice(&trial, "placement"), &placement);
    return placement;
}

bool sb_spec_must_agree(const sb_trial_spec *spec) {
    sb_trial trial = sb_spec_trial(spec);
    return spec->workload->must_agree && spec->workload->must_agree(&trial);
}

void sb_row_expect_result(sb_trial_row *row, int64_t result) {
    if (row->result == result)
        return;
    row->status = SB_STATUS_WRONG;
    row->measured = false;
    SB_NOTE(row->note, "the output differs from that of the baseline's first trial");
}

int sb_spec_place(const sb_trial_spec *spec, int *cpus) {
    sb_trial trial = sb_spec_trial(spec);
    sb_placement placement = sb_spec_placement(spec);
    if (placement == SB_PLACE_NONE)
        return 0;
    int64_t threads = sb_param_index(trial.workload, "threads") >= 0
                          ? sb_trial_integer(&trial, "threads")
                          : SB_MAX_THREADS;
    if (threads < 1 || threads > SB_MAX_THREADS)
        threads = SB_MAX_THREADS;
    unsigned count = sb_topology_place(spec->topology, placement, (unsigned)threads, cpus);
    return count ? (int)count : -1;
}
