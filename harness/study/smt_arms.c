#include "harness/study/smt_arms.h"

#include "harness/base/note.h"
#include "harness/machine/affinity.h"
#include "harness/machine/smt_switch.h"
#include "harness/plan/comparison.h"
#include "harness/trial/block.h"
#include "harness/trial/timed_loop.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

static bool wants_smt_off(const sb_workload *workload, const sb_value *values) {
    int index = sb_param_index(workload, "placement");
    return index >= 0 &&
           strcmp(workload->params[index]->choices[values[index].integer], "smt-off") == 0;
}

bool sb_spec_switches_smt(const sb_trial_spec *spec) {
    return wants_smt_off(spec->workload, spec->values);
}

static bool switches_smt(const sb_comparison *comparison) {
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            sb_trial trial = sb_comparison_trial(comparison, cell, arm);
            if (wants_smt_off(trial.workload, trial.values))
                return true;
        }
    return false;
}

bool sb_smt_check_plan(const sb_study *study, bool may_toggle, sb_error *error) {
    if (may_toggle)
        return sb_topology_describe(study->run.topology)->smt ||
               SB_FAIL(error, "--toggle-smt: %s", sb_topology_why_no_siblings(study->run.topology));
    for (size_t i = 0; i < study->run.experiments.count; i++) {
        const sb_experiment *experiment = study->run.experiments.items[i];
        for (size_t j = 0; j < experiment->comparisons.count; j++)
            if (switches_smt(experiment->comparisons.items[j])) {
                error->message = "placement=smt-off takes CPUs offline for the whole machine, and "
                                 "so needs --toggle-smt and root; placement=cores leaves them idle";
                return sb_fail_at(error, experiment->comparisons.items[j]->place);
            }
    }
    return true;
}

/* The kernel chooses which sibling stays, and an affinity mask may allow only the other. */
static int first_lost_cpu(const sb_trial_spec *spec) {
    static int cpus[SB_MAX_THREADS];
    int count = sb_spec_place(spec, cpus);
    for (int i = 0; i < count; i++)
        if (sb_cpu_is_offline(cpus[i]))
            return cpus[i];
    return -1;
}

static int execute_while_off(const sb_trial_spec *spec, sb_trial_row *row) {
    int lost = first_lost_cpu(spec);
    if (lost < 0)
        return sb_trial_execute(spec, row);
    *row = (sb_trial_row){.status = SB_STATUS_SKIPPED};
    SB_NOTE(row->note, "CPU %d goes offline with SMT; allow its sibling too", lost);
    return 0;
}

static int switch_around(const sb_trial_spec *spec, sb_trial_row *row) {
    sb_affinity allowed;
    if (!sb_affinity_read(0, &allowed))
        return -errno;
    sb_timed_loop_prepare(); /* Google Benchmark would take the gaps in /proc/cpuinfo for a fault */
    int error = sb_smt_set(false);
    if (!error)
        error = execute_while_off(spec, row);
    int error_after = sb_smt_set(true);
    /* Before Linux 6.2, a cpuset that regains a CPU forgets its threads' own masks. */
    if (!error_after && !sb_affinity_restore(&allowed))
        error_after = -errno;
    return error ? error : error_after;
}

int sb_smt_execute(const sb_trial_spec *spec, sb_trial_row *row) {
    if (!wants_smt_off(spec->workload, spec->values))
        return sb_trial_execute(spec, row);
    /* Switching can take seconds. A request to stop stays pending meanwhile, so that
     * sb_trial_execute still sees it. */
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    int error = switch_around(spec, row);
    sigprocmask(SIG_SETMASK, &old, NULL);
    return error;
}
