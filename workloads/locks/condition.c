/* A bounded buffer under one lock and two conditions. Even threads put, and odd threads take. */
#include "workloads/locks/contest.h"
#include "workloads/measure/work.h"
#include "workloads/params.h"

#include <stealbench/condition.h>
#include <stealbench/unstable.h>

#include <pthread.h>
#include <time.h>

enum { MUTEX, FAIR, BARGING, PTHREAD };
enum { PUTTER, TAKER, ROLES };
enum { MAX_CAPACITY = 4096 };

typedef struct {
    sb_contest *contest;
    int impl;
    uint64_t capacity, think_steps;
    int64_t producer_gap_ns;
    _Alignas(SB_LINE_PAIR) union {
        sb_mutex mutex;
        sb_lock lock;
        pthread_mutex_t posix;
    };
    union {
        sb_condition ours;
        pthread_cond_t posix;
    } may_go_on[ROLES];
    /* Under the lock. Item n is the number n. */
    uint64_t moved[ROLES], misplaced;
    bool closed;
    uint64_t slots[MAX_CAPACITY];
} buffer;

static void enter(buffer *self) {
    if (self->impl == PTHREAD)
        pthread_mutex_lock(&self->posix);
    else if (self->impl == MUTEX)
        sb_mutex_acquire(&self->mutex);
    else
        sb_lock_acquire(&self->lock);
}

static void leave(buffer *self) {
    if (self->impl == PTHREAD)
        pthread_mutex_unlock(&self->posix);
    else if (self->impl == MUTEX)
        sb_mutex_release(&self->mutex);
    else
        sb_lock_release(&self->lock);
}

static void await_room_or_item(buffer *self, unsigned role) {
    uint64_t blocking_fill = role == PUTTER ? self->capacity : 0;
    while (!self->closed && self->moved[PUTTER] - self->moved[TAKER] == blocking_fill)
        if (self->impl == PTHREAD)
            pthread_cond_wait(&self->may_go_on[role].posix, &self->posix);
        else
            sb_condition_wait(&self->may_go_on[role].ours);
}

static void move_item(buffer *self, unsigned role) {
    uint64_t item = self->moved[role]++, *slot = &self->slots[item % self->capacity];
    if (role == PUTTER)
        *slot = item;
    else
        self->misplaced += *slot != item;
    if (self->impl == PTHREAD)
        pthread_cond_signal(&self->may_go_on[!role].posix);
    else
        sb_condition_signal(&self->may_go_on[!role].ours);
}

static void close_buffer(buffer *self) {
    enter(self);
    self->closed = true;
    for (int role = 0; role < ROLES; role++)
        if (self->impl == PTHREAD)
            pthread_cond_broadcast(&self->may_go_on[role].posix);
        else
            sb_condition_broadcast(&self->may_go_on[role].ours);
    leave(self);
}

static void reopen_buffer(void *shared) {
    ((buffer *)shared)->closed = false;
}

static void contend(sb_contender *contender) {
    buffer *self = contender->shared;
    unsigned role = contender->index % ROLES;
    for (int64_t asked = contender->window_start; asked < contender->window_end;
         asked = sb_ticks()) {
        enter(self);
        await_room_or_item(self, role);
        int64_t granted = self->closed ? contender->window_end : sb_ticks();
        if (granted < contender->window_end)
            move_item(self, role);
        leave(self);
        sb_contender_record(contender, asked, granted);
        sb_work_keep(sb_work((uint64_t)granted, self->think_steps));
        if (role == PUTTER && self->producer_gap_ns)
            nanosleep(&(struct timespec){.tv_nsec = self->producer_gap_ns}, NULL);
    }
    close_buffer(self);
}

/* None of these can fail with valid arguments, or holds anything to release. */
static void init_lock(buffer *self, sb_wait_policy wait) {
    if (self->impl == PTHREAD)
        pthread_mutex_init(&self->posix, NULL);
    else if (self->impl == MUTEX)
        sb_mutex_init(&self->mutex, wait);
    else
        sb_lock_init(&self->lock, self->impl == FAIR ? SB_SYNC_FAIR : SB_SYNC_BARGING, wait);
    for (int role = 0; role < ROLES; role++)
        if (self->impl == PTHREAD)
            pthread_cond_init(&self->may_go_on[role].posix, NULL);
        else if (self->impl == MUTEX)
            sb_condition_init_mutex(&self->may_go_on[role].ours, &self->mutex);
        else
            sb_condition_init_lock(&self->may_go_on[role].ours, &self->lock);
}

static const char *check(const sb_trial *trial) {
    return sb_trial_integer(trial, "threads") < ROLES
               ? "threads must be at least 2: one puts and one takes"
               : NULL;
}

static bool ignores(const sb_trial *trial, const char *key) {
    return SB_KEY_IS(key, "wait") && sb_trial_integer(trial, "impl") == PTHREAD;
}

static sb_outcome setup(sb_trial *trial) {
    buffer *self = sb_contest_state(trial, sizeof *self);
    self->impl = (int)sb_trial_integer(trial, "impl");
    self->capacity = (uint64_t)sb_trial_integer(trial, "capacity");
    self->think_steps = sb_work_steps(trial, sb_trial_integer(trial, "think"));
    self->producer_gap_ns = sb_trial_integer(trial, "producer_gap");
    sb_wait_policy wait = (sb_wait_policy)sb_trial_integer(trial, "wait");
    init_lock(self, wait);
    bool foreign = self->impl == PTHREAD;
    return sb_contest_setup(trial,
                            (sb_contest_plan){.reset = reopen_buffer,
                                              .contend = contend,
                                              .busy_waits = !foreign && !sb_wait_policy_parks(wait),
                                              .foreign = foreign});
}

static sb_outcome verify(sb_trial *trial) {
    const buffer *self = trial->state;
    sb_outcome outcome = sb_contest_report(self->contest);
    trial->result = (int64_t)(self->moved[PUTTER] + self->moved[TAKER]);
    if (self->misplaced > 0 || self->moved[PUTTER] - self->moved[TAKER] > self->capacity)
        return sb_trial_note(trial, SB_WRONG, "items did not leave in the order that they came");
    if ((uint64_t)trial->result != trial->ops)
        return sb_trial_note(trial, SB_WRONG, "the buffer lost count of its items");
    return outcome;
}

static const sb_param impl = {.name = "impl",
                              .help =
                                  "the lock that the conditions belong to; pthread ignores `wait`",
                              .fallback = "mutex",
                              SB_CHOICES("mutex", "fair", "barging", "pthread")};

static const sb_param capacity = {.name = "capacity",
                                  .help = "items that the buffer holds",
                                  .kind = SB_PARAM_INTEGER,
                                  .fallback = "16",
                                  .min = 1,
                                  .max = MAX_CAPACITY};

static const sb_param producer_gap = {.name = "producer_gap",
                                      .help =
                                          "a sleep after each put, so that the takers mostly wait",
                                      .kind = SB_PARAM_DURATION,
                                      .fallback = "0",
                                      .max = 1e8};

const sb_workload sb_workload_condition = {
    .name = "condition",
    .summary = "threads put into and take from a bounded buffer, and wait on its conditions",
    .op = "put or take",
    .params = (const sb_param *const[]){&impl, &sb_param_threads, &sb_param_wait,
                                        &sb_param_placement, &capacity, &sb_param_think,
                                        &producer_gap, &sb_param_duration, NULL},
    .metrics = (const char *const[]){SB_CONTEST_METRICS, NULL},
    .check = check,
    .overhead_ns = sb_contest_overhead_ns,
    .ignores = ignores,
    .setup = setup,
    .verify = verify,
    SB_CONTEST_HOOKS};
