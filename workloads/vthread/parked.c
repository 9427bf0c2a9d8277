/*
 * Many threads parked at once: the memory that each holds. The window ends when the last has come
 * to its park. Memory is read after that, and only then are the threads woken.
 */
#include "workloads/measure/memory.h"
#include "workloads/vthread/driver.h"

#include <math.h>
#include <stdatomic.h>

/* A runtime's heap grows by megabytes, which would swamp the figure for fewer threads. */
enum { FEWEST_TO_MEASURE = 20000, ROUGH_NS_PER_THREAD = 5000 };

static const sb_param param_tasks = SB_DRIVER_TASKS("threads parked at once", "100000");

static struct {
    _Atomic int64_t arrived;
    atomic_bool released;
    int64_t tasks, held_before;
    sb_parker *driver;
} crowd;

static void *wait_for_release(void *unused) {
    (void)unused;
    if (atomic_fetch_add(&crowd.arrived, 1) + 1 == crowd.tasks)
        sb_unpark(crowd.driver);
    while (!atomic_load(&crowd.released))
        sb_park(SB_FOREVER);
    return sb_number_pointer(1);
}

static int64_t release(const sb_round *round, int64_t count) {
    atomic_store(&crowd.released, true);
    for (int64_t i = 0; i < count; i++)
        sb_unpark(sb_vthread_parker(round->threads[i]));
    return sb_round_join(round, count);
}

static int64_t release_all(const sb_round *round) {
    return release(round, round->tasks);
}

static int64_t park_all(const sb_round *round) {
    crowd.tasks = round->tasks;
    crowd.driver = sb_parker_self();
    for (int64_t i = 0; i < round->tasks; i++) {
        int error = sb_vthread_spawn(NULL, &round->threads[i], wait_for_release, NULL);
        if (error) {
            release(round, i);
            return error;
        }
    }
    while (atomic_load(&crowd.arrived) < round->tasks)
        sb_park(SB_FOREVER);
    return atomic_load(&crowd.arrived);
}

static int64_t overhead_ns(const sb_trial *trial) {
    return sb_peer_overhead_ns(trial) + sb_trial_integer(trial, "tasks") * ROUGH_NS_PER_THREAD;
}

/* No warm-up of ours: the stacks that it left for reuse would not show as growth. */
static sb_outcome setup(sb_trial *trial) {
    int64_t tasks = sb_trial_integer(trial, "tasks");
    sb_outcome outcome = sb_driver_setup(
        trial, (sb_driver_plan){
                   .play = park_all, .width = tasks, .expected = tasks, .measures_memory = true});
    crowd.held_before = sb_memory_held();
    return outcome;
}

static sb_outcome measure_and_release(sb_trial *trial) {
    int64_t held = sb_memory_held();
    if (held < 0 || crowd.held_before < 0)
        sb_trial_note(trial, SB_OK, "bytes_per_thread: not available from /proc");
    else
        sb_trial_report(trial, "bytes_per_thread",
                        (double)(held - crowd.held_before) / (double)crowd.tasks);
    return sb_driver_play(trial, release_all, 1);
}

static sb_outcome verify(sb_trial *trial) {
    sb_outcome outcome =
        sb_driver_verify(trial); /* in which a peer measures and releases its own */
    if (!trial->peer)
        outcome = measure_and_release(trial);
    if (sb_trial_integer(trial, "tasks") >= FEWEST_TO_MEASURE)
        return outcome;
    sb_trial_report(trial, "bytes_per_thread", NAN);
    return sb_trial_note(trial, outcome, "bytes_per_thread: needs %d threads", FEWEST_TO_MEASURE);
}

const sb_workload sb_workload_parked = {
    .name = "parked",
    .summary = "many virtual threads parked at once: the memory that each holds",
    .op = "thread",
    .params = (const sb_param *const[]){&param_tasks, SB_DRIVER_PARAMS, NULL},
    .metrics = (const char *const[]){"bytes_per_thread", SB_DRIVER_METRICS, NULL},
    .once = true,
    .overhead_ns = overhead_ns,
    .setup = setup,
    .verify = verify,
    SB_DRIVER_HOOKS};
