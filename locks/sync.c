/*
 * The synchronizer's slow path: how an acquire waits. sync_word.h has the fast paths, and
 * sync_queue.h has the sleeping and waking.
 *
 * A thread that may overtake the queue first spins without joining it, for about as long as a
 * wake-up takes. Once queued it spins again as its wait policy says. The first waiter spins on the
 * state, and every other waiter spins on its own node.
 */
#include "locks/parker.h"
#include "locks/spinner.h"
#include "locks/sync_wait.h"
#include "locks/sync_word.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"

/* Each look at the word takes its cache line from the owner, so a barging thread looks less and
 * less often, and keeps off for longer once it has been overtaken. */
enum { FIRST_BACKOFF_STEPS = 4, MAX_BACKOFF_STEPS = 128, OVERTAKEN_STEPS = 512 };

typedef struct {
    sb_sync *sync;
    sb_sync_node *node;
    bool interruptible;
    int64_t deadline;
    sb_spinner spinner;
    unsigned backoff_steps;
} waiter;

static bool is_mode(sb_sync_mode mode) {
    return (unsigned)mode <= SB_SYNC_SHARED;
}

static int attempt(sb_sync *sync, sb_sync_mode mode, uint32_t amount, unsigned yields_to) {
    return sb_sync_acquire_by(sync->rules->try_acquire, sync, mode, amount, yields_to);
}

static bool is_fair(const sb_sync *sync) {
    return sync->yields_to[SB_SYNC_EXCLUSIVE] != 0;
}

static bool is_interrupted(const waiter *self) {
    return self->interruptible && sb_parker_is_interrupted(self->node->parker);
}

static void start_spinning(waiter *self, int64_t deadline) {
    self->spinner = sb_spinner_start(self->sync->wait, deadline);
    bool backs_off = !is_fair(self->sync) && self->sync->wait != SB_WAIT_YIELD;
    self->backoff_steps = backs_off ? FIRST_BACKOFF_STEPS : 0;
}

/* Waits until the next look is due. False once it is time to park. */
static bool spin(waiter *self) {
    for (unsigned step = 1; step < self->backoff_steps; step++)
        if (!sb_spinner_step(&self->spinner))
            return false;
    if (self->backoff_steps < MAX_BACKOFF_STEPS)
        self->backoff_steps *= 2;
    return sb_spinner_step(&self->spinner);
}

static int spin_beside_queue(waiter *self) {
    sb_sync *sync = self->sync;
    sb_sync_mode mode = self->node->mode;
    int64_t end = sb_wait_policy_parks(sync->wait) ? SB_FOREVER : sb_after(SB_ADAPTIVE_SPIN_NS);
    start_spinning(self, end < self->deadline ? end : self->deadline);
    int result = -EAGAIN;
    /* Where holders share, the state also changes without anyone overtaking. */
    bool is_plain_barger = mode == SB_SYNC_EXCLUSIVE && !sync->yields_to[SB_SYNC_SHARED];
    bool gives_way = is_plain_barger && self->backoff_steps;
    uint32_t state = sb_sync_state(sync);
    while (result == -EAGAIN && spin(self)) {
        result = attempt(sync, mode, self->node->amount, sync->yields_to[mode]);
        if (result == -EAGAIN && gives_way && sb_sync_state(sync) != state)
            self->backoff_steps = OVERTAKEN_STEPS;
    }
    return result;
}

static int park(waiter *self) {
    int result = 0;
    if (sb_sync_announce(self->sync, self->node)) {
        SB_RACE_POINT("sync.before_park");
        sb_wait_reason reason = {.what = "a lock, semaphore or latch", .object = self->sync};
        result = sb_park_for(&reason, self->interruptible, self->deadline);
        start_spinning(self, self->deadline);
    }
    atomic_fetch_and_explicit(&self->node->status, ~SB_SYNC_NODE_PARKING, memory_order_relaxed);
    return result;
}

static int await_turn(waiter *self) {
    sb_sync_node *node = self->node;
    for (;;) {
        /* Acquire pairs with the release in promote. */
        if (atomic_load_explicit(&node->status, memory_order_acquire) & SB_SYNC_NODE_FIRST) {
            int result = attempt(self->sync, node->mode, node->amount, 0);
            if (result != -EAGAIN)
                return result;
        }
        if (is_interrupted(self))
            return -EINTR;
        int error = spin(self) ? 0 : park(self);
        if (error)
            return error;
    }
}

static int wait_in_queue(waiter *self, bool has_spun) {
    sb_sync *sync = self->sync;
    self->node->parker = sb_parker_self();
    uint64_t parks_before = sb_parker_parks();
    bool behind_sleeper = sb_sync_enqueue(sync, self->node);
    start_spinning(self, self->deadline);
    /* The thread ahead has yet to be let in and woken, which would outlast an adaptive spin. */
    if (sync->wait == SB_WAIT_ADAPTIVE && (has_spun || behind_sleeper))
        self->spinner = sb_spinner_start(SB_WAIT_PARK, self->deadline);
    int result = await_turn(self);
    sb_sync_dequeue(sync, self->node, result == 0, sb_parker_parks() - parks_before);
    return result;
}

int sb_sync_contend(sb_sync *sync, sb_sync_mode mode, uint32_t amount, bool interruptible,
                    int64_t deadline) {
    if (deadline != SB_FOREVER && sb_now() >= deadline)
        return -ETIMEDOUT;
    sb_sync_node node = {.mode = mode, .amount = amount};
    waiter self = {
        .sync = sync, .node = &node, .interruptible = interruptible, .deadline = deadline};
    bool barges = !is_fair(sync);
    int result = barges ? spin_beside_queue(&self) : -EAGAIN;
    return result == -EAGAIN ? wait_in_queue(&self, barges) : result;
}

void sb_sync_acquire_queued(sb_sync *sync, sb_sync_node *node) {
    waiter self = {.sync = sync, .node = node, .deadline = SB_FOREVER};
    uint64_t parks_before = sb_parker_parks();
    start_spinning(&self, SB_FOREVER);
    await_turn(&self);
    sb_sync_dequeue(sync, node, true, sb_parker_parks() - parks_before);
}

static int acquire(sb_sync *sync, sb_sync_mode mode, uint32_t amount, bool interruptible,
                   int64_t deadline) {
    if (!is_mode(mode))
        return -EINVAL;
    if (interruptible && sb_parker_is_interrupted(sb_parker_current()))
        return -EINTR;
    int result = attempt(sync, mode, amount, sync->yields_to[mode]);
    return result == -EAGAIN ? sb_sync_contend(sync, mode, amount, interruptible, deadline)
                             : result;
}

int sb_sync_init(sb_sync *sync, const sb_sync_rules *rules, uint32_t state, sb_sync_order order,
                 sb_wait_policy wait) {
    if (!rules || !rules->try_acquire || !rules->try_release ||
        (unsigned)order > SB_SYNC_PREFER_EXCLUSIVE || !sb_wait_policy_valid(wait))
        return -EINVAL;
    *sync = (sb_sync){.word = sb_sync_word_of(state, 0), .wait = (uint8_t)wait, .rules = rules};
    if (order == SB_SYNC_FAIR)
        sync->yields_to[SB_SYNC_EXCLUSIVE] = sync->yields_to[SB_SYNC_SHARED] = SB_SYNC_QUEUED;
    else if (order == SB_SYNC_PREFER_EXCLUSIVE)
        sync->yields_to[SB_SYNC_SHARED] = SB_SYNC_FIRST_EXCLUSIVE;
    return 0;
}

int sb_sync_destroy(sb_sync *sync) {
    return sb_sync_waiters(sync, NULL, 0) > 0 ? -EBUSY : 0;
}

int sb_sync_try_acquire(sb_sync *sync, sb_sync_mode mode, uint32_t amount) {
    return is_mode(mode) ? attempt(sync, mode, amount, 0) : -EINVAL;
}

int sb_sync_acquire(sb_sync *sync, sb_sync_mode mode, uint32_t amount) {
    return acquire(sync, mode, amount, false, SB_FOREVER);
}

int sb_sync_acquire_interruptibly(sb_sync *sync, sb_sync_mode mode, uint32_t amount) {
    return acquire(sync, mode, amount, true, SB_FOREVER);
}

int sb_sync_acquire_until(sb_sync *sync, sb_sync_mode mode, uint32_t amount, int64_t deadline) {
    return acquire(sync, mode, amount, true, deadline);
}

int sb_sync_release(sb_sync *sync, sb_sync_mode mode, uint32_t amount) {
    if (!is_mode(mode))
        return -EINVAL;
    return sb_sync_release_by(sync->rules->try_release, sync, mode, amount);
}

uint32_t sb_sync_state(const sb_sync *sync) {
    uint32_t state = sb_sync_state_of(sb_sync_load(sync));
    sb_note_acquire(sync);
    return state;
}

bool sb_sync_has_waiters(const sb_sync *sync) {
    return sb_sync_load(sync) & SB_SYNC_QUEUED;
}

sb_sync_stats sb_sync_statistics(sb_sync *sync) {
    sb_word_lock(&sync->queue_lock);
    sb_sync_stats stats = sync->stats;
    sb_word_unlock(&sync->queue_lock);
    return stats;
}

size_t sb_sync_waiters(sb_sync *sync, sb_parker **parkers, size_t capacity) {
    sb_word_lock(&sync->queue_lock);
    size_t length = sync->stats.waiting[SB_SYNC_EXCLUSIVE] + sync->stats.waiting[SB_SYNC_SHARED];
    SB_WAITERS_LIST(sync, parkers, capacity);
    sb_word_unlock(&sync->queue_lock);
    return length;
}
