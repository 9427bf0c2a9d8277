/*
 * Runs trials: one alone, or the arms of a block together.
 *
 * Trials that run together are alive at the same time, and alternate in slices of a few
 * milliseconds, in random order. The machine's speed changes many times a second, and in this way
 * each change hits all of them alike. Every slice counts, so that an arm pays for its own rare
 * pauses.
 */
#ifndef SB_HARNESS_BLOCK_H
#define SB_HARNESS_BLOCK_H

#include "harness/trial/trial.h"

enum { SB_MAX_TOGETHER = 32 };

/* Whether the trial may run together with others. */
bool sb_trial_bears_slices(const sb_trial_spec *spec);

/*
 * Runs the trial to its end, in one slice. Call it from a process with one thread, whose `main`
 * begins with sb_trial_serve. Returns 0 with a row, whatever became of the trial;
 * -EINTR, without a row, if SIGINT, SIGTERM or SIGHUP arrived; or another -errno if no process
 * could be started. Such a signal is delivered as usual once the trial's processes are gone: a
 * handler of the caller's runs before this returns.
 */
int sb_trial_execute(const sb_trial_spec *spec, sb_trial_row *row);

/* The same for up to SB_MAX_TOGETHER trials that bear slices. They start in the order given, and
 * once those alive hold `memory_bytes`, the rest wait until these have ended. */
int sb_block_execute(const sb_trial_spec *specs, size_t count, int64_t memory_bytes,
                     sb_trial_row *rows);

#endif
