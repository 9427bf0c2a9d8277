/*
 * Runs trials between two probes of their first two CPUs, and gives each row the result.
 *
 * Where a virtual machine may hide siblings, the placements one-core and two-cores are promises
 * that only a probe can check. Each slice of such a trial waits until the CPUs are as it asks, and
 * the trials are run again if the probes after their slices disagree too often.
 */
#ifndef SB_HARNESS_PROBED_H
#define SB_HARNESS_PROBED_H

#include "harness/machine/pair_search.h"
#include "harness/trial/trial.h"

/* Returns 0 with the rows, or -errno. */
typedef int sb_executor(void *context, const sb_trial_spec *specs, size_t count,
                        sb_trial_row *rows);

/* The note of a trial that was skipped for want of them. */
extern const char sb_why_no_hidden_siblings[];

/* True once the CPUs of the placement one-core are siblings. They are then held for the next
 * trials. */
bool sb_await_siblings(sb_pair_search *search, const sb_topology *topology, int64_t wait_ns);

/* Whether they are two cores at this moment. */
bool sb_are_two_cores(const sb_pair_search *search, const sb_topology *topology);

/* For up to SB_MAX_TOGETHER trials. Those that ask for the same run together. Siblings
 * stay held afterwards, until other trials run or sb_pair_release is called. */
int sb_execute_probed(sb_pair_search *search, sb_executor *execute, void *context,
                      const sb_trial_spec *specs, size_t count, sb_trial_row *rows);

#endif
