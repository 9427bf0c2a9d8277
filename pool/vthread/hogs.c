/*
 * Bounds how many hogs run at once, under the guarded policy.
 *
 *   hog     A thread that has computed for so long that its carrier is stuck.
 *   slot    The right to go on as a hog. There are SLOTS_PER_CARRIER times `parallelism`.
 *
 * Each running hog has an OS thread. With hundreds of those, the kernel would leave little of the
 * CPUs to the carriers that run everything else. A hog cannot be stopped, but it gives way at its
 * next I/O call, and it then needs a slot or waits in a queue for one. It keeps the slot until it
 * waits, blocks, yields or ends.
 *
 * A hog may compute for ever. So if no slot has come free for a while, the watchdog adds one, which
 * lapses when it is given up. The holders are running or ready, so the watchdog keeps ticking.
 */
#include "locks/word_lock.h"
#include "pool/vthread/internal.h"

#include <time.h>

enum { SLOTS_PER_CARRIER = 6, LONGEST_STANDSTILL_NS = 100000000 };

int64_t sb_carrier_cpu_time(const sb_carrier *carrier) {
    struct timespec time = {0};
    clock_gettime(carrier->cpu_clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

/* Relaxed: the watchdog marks the carrier STUCK afterwards, and the carrier reads that first. */
void sb_hogs_note_suspect(sb_carrier *carrier) {
    atomic_store_explicit(&carrier->suspected_at_cpu_ns, sb_carrier_cpu_time(carrier),
                          memory_order_relaxed);
}

/* A carrier is also stuck when it is in a system call, or the kernel has preempted it. */
bool sb_carrier_has_hog(const sb_carrier *carrier) {
    return atomic_load(&carrier->watch) == SB_STUCK &&
           sb_carrier_cpu_time(carrier) -
                   atomic_load_explicit(&carrier->suspected_at_cpu_ns, memory_order_relaxed) >=
               carrier->scheduler->options.stuck_after_ns / 2;
}

/* Entered with the guard taken, which it drops. Lets the oldest hog go on, if it has a slot. */
static void admit(sb_scheduler *scheduler, bool adds_slot) {
    sb_hog_queue *queue = &scheduler->hogs;
    sb_vthread *oldest = queue->first;
    if (!adds_slot && queue->slots_taken >= SLOTS_PER_CARRIER * scheduler->options.parallelism)
        oldest = NULL;
    if (oldest) {
        queue->first = oldest->next;
        queue->slots_taken++;
        queue->moved_at = sb_now();
        oldest->has_hog_slot = true;
    }
    sb_word_unlock(&queue->guard);
    if (oldest) {
        SB_RACE_POINT("hogs.admitted");
        sb_queue_in_inbox(oldest);
    }
}

void sb_hogs_enqueue(sb_vthread *hog) {
    sb_hog_queue *queue = &hog->scheduler->hogs;
    SB_RACE_POINT("hogs.enqueued");
    sb_word_lock(&queue->guard);
    queue->slots_taken -= hog->has_hog_slot;
    hog->has_hog_slot = false;
    hog->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = hog;
    queue->last = hog;
    admit(hog->scheduler, false);
}

void sb_hogs_release_slot(sb_vthread *self) {
    SB_RACE_POINT("hogs.released");
    sb_word_lock(&self->scheduler->hogs.guard);
    self->has_hog_slot = false;
    self->scheduler->hogs.slots_taken--;
    admit(self->scheduler, false);
}

void sb_hogs_end_standstill(sb_scheduler *scheduler, int64_t now) {
    sb_word_lock(&scheduler->hogs.guard);
    admit(scheduler, now - scheduler->hogs.moved_at >= LONGEST_STANDSTILL_NS);
}
