/* The driver and a partner wake each other in turn: the cost of two parks and two unparks. */
#include "workloads/vthread/driver.h"

#include <stdatomic.h>

static const sb_param param_tasks = SB_DRIVER_TASKS("round trips", "10000");

typedef struct {
    _Atomic int64_t hits; /* odd while the ball is with the partner */
    int64_t trips;
    sb_parker *driver;
} rally;

/* Release pairs with the acquire in await_ball. */
static void hit(rally *game, int64_t hits, sb_parker *other) {
    atomic_store_explicit(&game->hits, hits + 1, memory_order_release);
    sb_unpark(other);
}

static int64_t await_ball(rally *game, int64_t parity) {
    int64_t hits;
    while (((hits = atomic_load_explicit(&game->hits, memory_order_acquire)) & 1) != parity)
        sb_park(SB_FOREVER);
    return hits;
}

static void *return_balls(void *argument) {
    rally *game = argument;
    sb_parker *driver = game->driver;
    for (int64_t left = game->trips; left > 0; left--)
        hit(game, await_ball(game, 1), driver);
    return NULL;
}

static int64_t play_rally(const sb_round *round) {
    rally game = {.trips = round->tasks, .driver = sb_parker_self()};
    int error = sb_vthread_spawn(NULL, &round->threads[0], return_balls, &game);
    if (error)
        return error;
    sb_parker *partner = sb_vthread_parker(round->threads[0]);
    int64_t hits = 0;
    for (int64_t left = round->tasks; left > 0; left--) {
        hit(&game, hits, partner);
        hits = await_ball(&game, 0);
    }
    sb_round_join(round, 1);
    return hits;
}

static sb_outcome setup(sb_trial *trial) {
    return sb_driver_setup(trial, (sb_driver_plan){.play = play_rally,
                                                   .width = 1,
                                                   .expected = 2 * sb_trial_integer(trial, "tasks"),
                                                   .java = &sb_peer_java});
}

const sb_workload sb_workload_pingpong = {
    .name = "pingpong",
    .summary = "two virtual threads that wake each other: the cost of park and unpark",
    .op = "round trip",
    .params = (const sb_param *const[]){&param_tasks, SB_DRIVER_PARAMS, NULL},
    .slicing = sb_driver_slicing,
    .setup = setup,
    SB_REPEATED_DRIVER_HOOKS};
