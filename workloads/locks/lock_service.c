#include "workloads/locks/lock_service.h"

#include "workloads/measure/random.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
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

const sb_param sb_param_lock_lengths = {
    .name = "lengths",
    .help = "how critical sections vary around their mean, cs",
    .kind = SB_PARAM_CHOICE,
    .fallback = "fixed",
    .choices = (const char *const[]){"fixed", "exponential", "bimodal", NULL}};

const sb_param sb_param_lock_count = {.name = "locks",
                                      .help = "each request takes one of them, at random",
                                      .kind = SB_PARAM_INTEGER,
                                      .fallback = "1",
                                      .min = 1,
                                      .max = MOST_LOCKS};

typedef struct {
    sb_lock_storage lock;
    uint64_t guarded_count; /* as in sb_lock_arena */
} guarded_lock;

struct sb_lock_service {
    double mean_gap_ns; /* between the arrivals of one thread; 0 in a closed loop */
    int lengths;
    uint64_t seed;
    _Atomic uint64_t unserved;
    size_t ready; /* the locks that are initialised */
    guarded_lock locks[];
};

bool sb_lock_service_wanted(const sb_trial *trial) {
    return sb_trial_integer(trial, "rate") || sb_trial_integer(trial, "lengths") != FIXED ||
           sb_trial_integer(trial, "locks") > 1;
}

int sb_lock_service_create(sb_lock_arena *arena, const sb_trial *trial) {
    size_t count = (size_t)sb_trial_integer(trial, "locks");
    size_t size = sizeof(sb_lock_service) + count * sizeof(guarded_lock);
    sb_lock_service *service = arena->service = aligned_alloc(_Alignof(sb_lock_service), size);
    if (!service)
        return -ENOMEM;
    memset(service, 0, size);
    double rate = (double)sb_trial_integer(trial, "rate");
    service->mean_gap_ns =
        rate ? NS_PER_SECOND * (double)sb_trial_integer(trial, "threads") / rate : 0;
    service->lengths = (int)sb_trial_integer(trial, "lengths");
    service->seed = trial->seed;
    for (; service->ready < count; service->ready++) {
        int error = arena->impl->init(&service->locks[service->ready].lock,
                                      (sb_wait_policy)sb_trial_integer(trial, "wait"));
        if (error)
            return error;
    }
    return 0;
}

void sb_lock_service_destroy(sb_lock_arena *arena) {
    sb_lock_service *service = arena->service;
    while (service && service->ready > 0 && arena->impl->destroy)
        arena->impl->destroy(&service->locks[--service->ready].lock);
    free(service);
}

static double exponential(uint64_t *random) {
    return -log1p(-(double)(sb_random_next(random) >> 11) * 0x1p-53);
}

static uint64_t section_steps(const sb_lock_arena *arena, uint64_t *random) {
    double factor = 1;
    if (arena->service->lengths == EXPONENTIAL)
        factor = exponential(random);
    else if (arena->service->lengths == BIMODAL)
        factor = (sb_random_next(random) % RARE ? 1 : RARE) * RARE / (2.0 * RARE - 1);
    return (uint64_t)llround(factor * (double)arena->cs_steps);
}

/* When the next request is due, in ticks. */
static int64_t next_arrival(const sb_contender *self, int64_t previous, uint64_t *random) {
    double gap_ns = ((const sb_lock_arena *)self->shared)->service->mean_gap_ns;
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
    sb_lock_storage *local = &arena->locals[self->index];
    guarded_lock *chosen = &arena->service->locks[sb_random_next(random) % arena->service->ready];
    uint64_t steps = section_steps(arena, random);
    arena->impl->acquire(&chosen->lock, local);
    int64_t granted = sb_ticks();
    if (granted < self->window_end) {
        uint64_t count = chosen->guarded_count;
        sb_work_keep(sb_work(count, steps));
        chosen->guarded_count = count + 1;
    }
    arena->impl->release(&chosen->lock, local);
    return granted;
}

void sb_lock_service_contend(sb_contender *self) {
    sb_lock_arena *arena = self->shared;
    sb_lock_service *service = arena->service;
    uint64_t seed = service->seed + self->index, random = sb_random_next(&seed);
    uint64_t arrivals = sb_random_next(&random), unserved = 0;
    if (service->mean_gap_ns)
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
    service->unserved += unserved;
}

uint64_t sb_lock_service_count(const sb_lock_service *service) {
    uint64_t count = 0;
    for (size_t i = 0; i < service->ready; i++)
        count += service->locks[i].guarded_count;
    return count;
}

void sb_lock_service_report(const sb_lock_service *service, sb_trial *trial) {
    if (service->mean_gap_ns)
        sb_trial_report(trial, "unserved", (double)service->unserved);
}
