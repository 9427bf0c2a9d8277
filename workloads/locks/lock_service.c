#include "workloads/locks/lock_service.h"

#include "workloads/measure/random.h"

#include <sys/prctl.h>
#include <time.h>

enum { FIXED, EXPONENTIAL, BIMODAL };
enum { MOST_LOCKS = 65536, NS_PER_SECOND = 1000000000 };
enum { RARE = 100 }; /* one in so many bimodal sections is so many times as long as the others */

const sb_param sb_param_lock_rate = {
    .name = "rate",
    .help = "requests a second, at random times; with 0, each thread asks again at once",
    .kind = SB_PARAM_INTEGER,
    .fallback = "0",
    .max = 1e8};

const sb_param sb_param_lock_lengths = {.name = "lengths",
                                        .help = "how critical sections vary around their mean, cs",
                                        .fallback = "fixed",
                                        SB_CHOICES("fixed", "exponential", "bimodal")};

const sb_param sb_param_lock_count = {.name = "locks",
                                      .help = "each request takes one of them, at random",
                                      .kind = SB_PARAM_INTEGER,
                                      .fallback = "1",
                                      .min = 1,
                                      .max = MOST_LOCKS};

bool sb_lock_service_wanted(const sb_trial *trial) {
    return sb_trial_integer(trial, "rate") || sb_trial_integer(trial, "lengths") != FIXED ||
           sb_trial_integer(trial, "locks") > 1;
}

double sb_lock_service_gap_ns(const sb_trial *trial) {
    double rate = (double)sb_trial_integer(trial, "rate");
    return rate ? NS_PER_SECOND * (double)sb_trial_integer(trial, "threads") / rate : 0;
}

static double exponential(uint64_t *random) {
    return -log1p(-(double)(sb_random_next(random) >> 11) * 0x1p-53);
}

static uint64_t section_steps(const sb_lock_arena *arena, uint64_t *random) {
    double factor = 1;
    if (arena->lengths == EXPONENTIAL)
        factor = exponential(random);
    else if (arena->lengths == BIMODAL)
        factor = (sb_random_next(random) % RARE ? 1 : RARE) * RARE / (2.0 * RARE - 1);
    return (uint64_t)llround(factor * (double)arena->cs_steps);
}

/* When the next request is due, in ticks. */
static int64_t next_arrival(const sb_contender *self, int64_t previous, uint64_t *random) {
    double gap_ns = ((const sb_lock_arena *)self->shared)->mean_gap_ns;
    return gap_ns ? previous + llround(exponential(random) * gap_ns / self->ns_per_tick)
                  : sb_ticks();
}

static void sleep_until(const sb_contender *self, int64_t ticks) {
    for (int64_t left; (left = (int64_t)((double)(ticks - sb_ticks()) * self->ns_per_tick)) > 0;)
        nanosleep(&(struct timespec){left / NS_PER_SECOND, left % NS_PER_SECOND}, NULL);
}

/* Returns when the lock was granted, in ticks. */
static int64_t serve(sb_contender *self, uint64_t *random) {
    sb_lock_arena *arena = self->shared;
    sb_locked_count *chosen = &arena->locks[sb_random_next(random) % arena->lock_count];
    uint64_t steps = section_steps(arena, random);
    arena->type.acquire(chosen->lock);
    int64_t granted = sb_ticks();
    if (granted < self->window_end)
        sb_lock_section(chosen, 0, steps);
    arena->type.release(chosen->lock);
    return granted;
}

void sb_lock_service_contend(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    uint64_t seed = arena->seed + self->index, random = sb_random_next(&seed);
    uint64_t arrivals = sb_random_next(&random), unserved = 0;
    if (arena->mean_gap_ns)
        prctl(PR_SET_TIMERSLACK, 1); /* or each request would start up to 50 us late */
    int64_t granted = self->window_start;
    for (int64_t due = next_arrival(self, self->window_start, &arrivals); due < self->window_end;
         due = next_arrival(self, due, &arrivals)) {
        /* Once the window has ended, the backlog is only counted, each with the age it had then. */
        if (granted < self->window_end) {
            sleep_until(self, due);
            granted = serve(self, &random);
            sb_work_keep(sb_work((uint64_t)granted, arena->think_steps));
        }
        int64_t oldest_ns = self->cut_off_ns;
        sb_contender_record(self, due, granted);
        if (oldest_ns != SB_NO_WAIT_CUT_OFF)
            self->cut_off_ns = oldest_ns;
        unserved += granted >= self->window_end;
    }
    arena->unserved += unserved;
}
