/* The driver and a partner wake each other in turn: the cost of two parks and two unparks. */
#include "workloads/vthread/driver.h"

#include <stdatomic.h>

static const sb_param param_tasks = SB_DRIVER_TASKS("round trips", "10000");

typedef struct {
    _Atomic int64_t passes; /* odd while the partner has the baton */
    int64_t trips;
    sb_parker *driver;
} exchange;

/* Release pairs with the acquire in await_baton. */
static void pass_baton(exchange *shared, int64_t passes, sb_parker *other) {
    atomic_store_explicit(&shared->passes, passes + 1, memory_order_release);
    sb_unpark(other);
}

static int64_t await_baton(exchange *shared, int64_t parity) {
    int64_t passes;
    while (((passes = atomic_load_explicit(&shared->passes, memory_order_acquire)) & 1) != parity)
        sb_park(SB_FOREVER);
    return passes;
}

static void *answer_each(void *argument) {
    exchange *shared = argument;
    sb_parker *driver = shared->driver;
    for (int64_t left = shared->trips; left > 0; left--)
        pass_baton(shared, await_baton(shared, 1), driver);
    return NULL;
}

static int64_t run_exchange(const sb_round *round) {
    exchange shared = {.trips = round->tasks, .driver = sb_parker_self()};
    int error = sb_vthread_spawn(NULL, &round->threads[0], answer_each, &shared);
    if (error)
        return error;
    sb_parker *partner = sb_vthread_parker(round->threads[0]);
    int64_t passes = 0;
    for (int64_t left = round->tasks; left > 0; left--) {
        pass_baton(&shared, passes, partner);
        passes = await_baton(&shared, 0);
    }
    sb_round_join(round, 1);
    return passes;
}

static sb_outcome setup(sb_trial *trial) {
    return sb_driver_setup(trial,
                           (sb_driver_plan){.play = run_exchange,
                                            .width = 1,
                                            .expected = 2 * sb_trial_integer(trial, "tasks")});
}

const sb_workload sb_workload_pingpong = {
    .name = "pingpong",
    .summary = "two virtual threads that wake each other: the cost of park and unpark",
    .op = "round trip",
    .params = (const sb_param *const[]){&param_tasks, SB_DRIVER_PARAMS, NULL},
    .slicing = sb_driver_slicing,
    .setup = setup,
    SB_REPEATED_DRIVER_HOOKS};
