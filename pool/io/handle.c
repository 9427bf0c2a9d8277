/*
 * The state behind an sb_io, and how threads wait for a descriptor.
 *
 *   id        A descriptor's number together with a serial number. An sb_io holds only this.
 *   slot      The state for one descriptor number. It is never freed, so a stale handle or event
 *             finds another id there and does nothing.
 *   attempt   One non-blocking system call.
 *   edge      A report from the poller that the descriptor has become ready.
 *
 * No edge may be lost. A thread notes the count of edges before its attempt, and joins the queue
 * only if the count is unchanged afterwards. An edge wakes only the first waiter, but there may be
 * enough data for all of them. So a woken thread wakes the next, unless it finds the descriptor
 * drained.
 *
 * Only EAGAIN shows that. A short read does not: TCP also stops at urgent data, of which the poller
 * may never hear.
 */
#include "pool/io/handle.h"

#include "locks/check.h"
#include "locks/parker.h"
#include "locks/race_point.h"
#include "locks/waiter_list.h"
#include "locks/word_lock.h"
#include "pool/io/nonblocking.h"
#include "pool/io/poller.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

enum { NUMBER_BITS = 24, MAX_DESCRIPTORS = 1 << NUMBER_BITS, CHUNK_SLOTS = 1024 };

typedef struct waiter {
    struct waiter *previous, *next;
    sb_parker *parker;
    bool woken; /* and so no longer queued */
} waiter;

typedef struct {
    waiter *first, *last;
    uint64_t edges;
} wait_queue;

typedef struct {
    _Alignas(SB_CACHE_LINE) uint32_t lock; /* of all the rest, and of the waiters */
    unsigned attempts;                     /* under way; the descriptor stays open for them */
    uint64_t id;                           /* 0 while closed */
    uint64_t dropped_id;                   /* the highest whose shutdown found another id here */
    sb_io_kind kind;
    bool watches_output, may_be_shut_down;
    bool may_turn_blocking; /* its O_NONBLOCK is somebody else's */
    sb_parker *closer;      /* waits for the attempts to end */
    wait_queue queues[2];
    sb_flag_loan flag;
} slot;

static _Atomic(slot *) chunks[MAX_DESCRIPTORS / CHUNK_SLOTS];
static _Atomic uint64_t last_serial;

static int number_of(sb_io io) {
    return (int)(io.id % MAX_DESCRIPTORS);
}

static void clear_chunk(slot *chunk) {
    memset(chunk, 0, CHUNK_SLOTS * sizeof *chunk);
}

/* Acquire pairs with the exchange in make_slot. */
static slot *find_slot(int number) {
    slot *chunk = atomic_load_explicit(&chunks[number / CHUNK_SLOTS], memory_order_acquire);
    return chunk ? &chunk[number % CHUNK_SLOTS] : NULL;
}

static slot *make_slot(int number) {
    slot *found = find_slot(number), *none = NULL;
    if (found)
        return found;
    slot *chunk = aligned_alloc(SB_CACHE_LINE, CHUNK_SLOTS * sizeof *chunk);
    if (!chunk)
        return NULL;
    clear_chunk(chunk);
    SB_RACE_POINT("io.new_chunk");
    if (!atomic_compare_exchange_strong(&chunks[number / CHUNK_SLOTS], &none, chunk))
        free(chunk);
    return find_slot(number);
}

/* Returns the slot with its lock taken, or NULL if the handle is closed. */
static slot *take_slot(sb_io io) {
    slot *self = io.id ? find_slot(number_of(io)) : NULL;
    if (!self)
        return NULL;
    sb_word_lock(&self->lock);
    if (self->id == io.id)
        return self;
    sb_word_unlock(&self->lock);
    return NULL;
}

/* Returns whom to unpark once the lock is dropped. */
static sb_parker *wake_first(wait_queue *queue) {
    waiter *first = queue->first;
    if (!first)
        return NULL;
    SB_WAITERS_REMOVE(queue, first);
    SB_CHECK(!first->woken, "a woken waiter has left the queue");
    first->woken = true;
    return first->parker;
}

static void on_event(uint64_t id, uint32_t events) {
    static const uint32_t concerns[] = {[SB_IO_INPUT] = EPOLLIN | EPOLLRDHUP | EPOLLHUP | EPOLLERR,
                                        [SB_IO_OUTPUT] = EPOLLOUT | EPOLLHUP | EPOLLERR};
    slot *self = find_slot(number_of((sb_io){id}));
    sb_word_lock(&self->lock);
    if (self->id != id) {
        if (id > self->dropped_id && (events & EPOLLRDHUP))
            self->dropped_id = id;
        sb_word_unlock(&self->lock);
        SB_RACE_POINT("io.stale_event");
        return;
    }
    if (events & EPOLLRDHUP)
        self->may_be_shut_down = true;
    sb_parker *woken[2] = {NULL, NULL};
    for (int direction = 0; direction < 2; direction++)
        if (events & concerns[direction]) {
            self->queues[direction].edges++;
            woken[direction] = wake_first(&self->queues[direction]);
        }
    sb_word_unlock(&self->lock);
    SB_RACE_POINT("io.event_noted");
    sb_unpark(woken[SB_IO_INPUT]);
    sb_unpark(woken[SB_IO_OUTPUT]);
}

/* Closes the handle in a slot whose lock is taken. It drops the lock in between, but nobody can
 * queue or begin an attempt once the id is gone. */
static void vacate(slot *self, bool is_open) {
    self->id = 0;
    for (int direction = 0; direction < 2; direction++)
        while (self->queues[direction].first) {
            sb_parker *woken = wake_first(&self->queues[direction]);
            sb_word_unlock(&self->lock);
            sb_unpark(woken);
            sb_word_lock(&self->lock);
        }
    while (self->attempts > 0) {
        self->closer = sb_parker_self();
        sb_word_unlock(&self->lock);
        SB_RACE_POINT("io.close_waits");
        sb_park_uninterruptibly(SB_FOREVER);
        sb_word_lock(&self->lock);
    }
    self->closer = NULL;
    sb_nonblocking_end(&self->flag, is_open);
}

static void forget_all_in_child(void) {
    sb_poller_forget();
    sb_nonblocking_forget_all();
    for (int number = 0; number < MAX_DESCRIPTORS; number += CHUNK_SLOTS) {
        slot *chunk = find_slot(number);
        if (chunk)
            clear_chunk(chunk);
    }
}

/* Threads that race here may each add the handler, which does no harm. */
static int prepare_for_forks(void) {
    static atomic_bool prepared;
    if (atomic_load(&prepared))
        return 0;
    int error = pthread_atfork(NULL, NULL, forget_all_in_child);
    if (!error)
        atomic_store(&prepared, true);
    return -error;
}

int sb_io_handle_open(sb_io *io, int descriptor, sb_io_kind kind, bool is_adopted) {
    if (descriptor >= MAX_DESCRIPTORS)
        return -EMFILE;
    int error = prepare_for_forks();
    if (error || (error = sb_poller_start(on_event)) != 0)
        return error;
    slot *self = make_slot(descriptor);
    if (!self)
        return -ENOMEM;
    uint64_t serial = atomic_fetch_add_explicit(&last_serial, 1, memory_order_relaxed) + 1;
    uint64_t id = serial << NUMBER_BITS | (uint64_t)descriptor;
    /* An event that comes before the id is in place is dropped, since the first call begins by
     * trying. But it may have been the only sign of a shutdown. */
    error = sb_poller_add(descriptor, id);
    if (error == -EPERM)
        kind = SB_IO_FILE;
    else if (error)
        return error;

    sb_word_lock(&self->lock);
    if (self->id && self->kind == SB_IO_FILE && kind == SB_IO_FILE) {
        sb_word_unlock(&self->lock);
        return -EEXIST;
    }
    if (self->id) /* epoll saw a new file under this number: the old was closed behind our back */
        vacate(self, false);
    self->may_turn_blocking =
        is_adopted && kind != SB_IO_FILE && !sb_nonblocking_begin(&self->flag, descriptor);
    self->id = io->id = id;
    self->kind = kind;
    self->watches_output = false;
    self->may_be_shut_down = self->dropped_id >= id;
    sb_word_unlock(&self->lock);
    return 0;
}

int sb_io_handle_release(sb_io io, sb_io_target *target) {
    slot *self = take_slot(io);
    if (!self)
        return -EBADF;
    *target = (sb_io_target){.descriptor = number_of(io), .kind = self->kind};
    vacate(self, true);
    sb_word_unlock(&self->lock);
    if (target->kind != SB_IO_FILE)
        sb_poller_remove(target->descriptor);
    return 0;
}

int sb_io_descriptor(sb_io io) {
    slot *self = take_slot(io);
    if (!self)
        return -EBADF;
    sb_word_unlock(&self->lock);
    return number_of(io);
}

/* Entered and left with the lock taken. Room to write is watched only once a writer has lacked
 * it: otherwise each read at the other end would wake the poller. */
static ssize_t try_once(slot *self, sb_io_direction direction, sb_io_attempt *attempt,
                        void *request) {
    sb_io io = {self->id};
    sb_io_target target = {number_of(io), self->kind, self->may_be_shut_down};
    bool is_watched = direction == SB_IO_INPUT || self->watches_output;
    bool may_turn_blocking = self->may_turn_blocking;
    self->attempts++;
    sb_word_unlock(&self->lock);

    SB_RACE_POINT("io.before_attempt");
    if (may_turn_blocking)
        sb_nonblocking_renew(&self->flag, target.descriptor);
    ssize_t result = attempt(target, request);
    bool must_watch = result == SB_IO_NOT_READY && !is_watched;
    int error = must_watch ? sb_poller_watch_output(target.descriptor, io.id) : 0;
    SB_RACE_POINT("io.after_attempt");

    sb_word_lock(&self->lock);
    SB_CHECK(self->attempts > 0, "every attempt under way is counted");
    self->attempts--;
    if (must_watch && !error)
        self->watches_output = true;
    return error ? error : result;
}

/* A thread's wait in the queues from `first` to `last`, which are one or both. */
typedef struct {
    slot *slot;
    sb_io_direction first, last;
    sb_parker *parker;
    bool owes_wake_up[2];
} visit;

static uint64_t count_edges(const visit *self) {
    const wait_queue *queues = self->slot->queues;
    return queues[self->first].edges + queues[self->last].edges;
}

/* Entered and left with the lock taken. Returns 0 if woken, whatever else has happened. */
static int await_edge(visit *self, int64_t deadline) {
    slot *at = self->slot;
    SB_CHECK(at->id != 0, "no thread queues on a closed handle");
    waiter places[2] = {{.parker = self->parker}, {.parker = self->parker}};
    sb_wait_reason reason = {.what = self->first == SB_IO_INPUT ? "input on descriptor"
                                                                : "room on descriptor",
                             .object = (void *)(intptr_t)number_of((sb_io){at->id}),
                             .is_descriptor = true};
    for (sb_io_direction each = self->first; each <= self->last; each++)
        SB_WAITERS_APPEND(&at->queues[each], &places[each]);
    int error = 0;
    while (!places[0].woken && !places[1].woken && !error) {
        sb_word_unlock(&at->lock);
        SB_RACE_POINT("io.queued");
        error = sb_park_for(&reason, true, deadline);
        SB_RACE_POINT("io.unparked");
        sb_word_lock(&at->lock);
    }
    for (sb_io_direction each = self->first; each <= self->last; each++) {
        self->owes_wake_up[each] = places[each].woken;
        if (!places[each].woken)
            SB_WAITERS_REMOVE(&at->queues[each], &places[each]);
    }
    return places[0].woken || places[1].woken ? 0 : error;
}

/* Entered and left with the lock taken. */
static ssize_t attempt_until_done(visit *self, sb_io io, sb_io_attempt *attempt, void *request,
                                  int64_t deadline) {
    slot *at = self->slot;
    for (;;) {
        if (at->id != io.id)
            return -EBADF;
        if (sb_parker_is_interrupted(self->parker))
            return -EINTR;
        uint64_t edges = count_edges(self);
        ssize_t result = try_once(at, self->last, attempt, request);
        if (result != SB_IO_NOT_READY)
            return result;
        self->owes_wake_up[0] = self->owes_wake_up[1] = false;
        if (deadline != SB_FOREVER && sb_now() >= deadline)
            return -ETIMEDOUT;
        if (at->id != io.id || count_edges(self) != edges)
            continue;
        result = await_edge(self, deadline);
        if (result != 0)
            return result;
    }
}

ssize_t sb_io_handle_perform(sb_io io, sb_io_direction direction, sb_io_attempt *attempt,
                             void *request, int64_t deadline) {
    visit self = {.first = direction == SB_IO_OUTPUT ? SB_IO_OUTPUT : SB_IO_INPUT,
                  .last = direction == SB_IO_INPUT ? SB_IO_INPUT : SB_IO_OUTPUT,
                  .parker = sb_parker_self()};
    slot *at = self.slot = take_slot(io);
    if (!at)
        return -EBADF;
    bool may_wait = at->kind != SB_IO_FILE && deadline > 0;
    ssize_t result = attempt_until_done(&self, io, attempt, request, deadline);
    sb_parker *next[2] = {NULL, NULL}, *closer = at->attempts == 0 ? at->closer : NULL;
    for (int each = 0; each < 2; each++)
        if (self.owes_wake_up[each] && at->id == io.id)
            next[each] = wake_first(&at->queues[each]);
    sb_word_unlock(&at->lock);
    sb_unpark(next[SB_IO_INPUT]);
    sb_unpark(next[SB_IO_OUTPUT]);
    sb_unpark(closer);
    if (may_wait)
        sb_parker_may_yield(result == -ETIMEDOUT);
    return result;
}
