/*
 * The heuristics of the pool and of the scheduler, and the numbers that were tuned for them. A new
 * one must prevent starvation or gain 10% on two programs.
 */
#ifndef SB_POOL_TUNING_H
#define SB_POOL_TUNING_H

/* The guarded policy, whose files are in vthread/. */
enum {
    /* Admission (queues.c): a carrier moves the threads in the shared queues to the back of
     * its own, so that local work cannot starve them. */

    /* Cooperative yield (waiting.c): a thread whose I/O calls and sleeps never have to wait still
     * yields now and then, and at once if its carrier is stuck and cannot be replaced. */
    SB_CALLS_PER_YIELD = 32,

    /* Watchdog (watchdog.c): when one thread keeps a carrier for long, another carrier replaces it,
     * and its queue is served by the others. */
    SB_DEFAULT_STUCK_AFTER_NS = 1000000,  /* how long that is */
    SB_QUIET_BEFORE_DOZING_NS = 10000000, /* it stops ticking after so long without a mount */

    /* Demotion (priority.c): a stuck carrier asks the kernel for its longest time slice and the
     * timer thread for its shortest, and a carrier that shares its CPU with a stuck one does not
     * spin. Threads that wake then get a CPU first. */

    /* Hand-off (queues.c): threads that wake each other in quick succession stay on one carrier,
     * like Go's runnext. */
    SB_HAND_OFF_PACE_NS = 5000,      /* wake-ups closer than this count as quick */
    SB_HAND_OFF_TICK_NS = 100000,    /* the watchdog looks so often for a waker that runs on */
    SB_HAND_OFF_PAUSE_NS = 10000000, /* and forbids hand-offs for so long if it finds one */

    /* Steal back-off (backoff.c): a carrier whose stolen work was too short for what it cost waits,
     * twice as long each time, before it steals again. */
    SB_STEAL_NS = 1000,             /* the cost of a steal to the two carriers */
    SB_COLLISION_NS = 5000,         /* and that of losing a race for a mutex */
    SB_LONGEST_BACKOFF_NS = 250000, /* where the doubling ends */

    /* Polling (polling.c): a carrier whose threads wait for descriptors calls epoll itself, which
     * saves a switch to the poller's thread and back. */
    SB_DISPATCHES_PER_POLL = 32,    /* while its queue is not empty */
    SB_FRUITLESS_POLLS = 128,       /* it stops after so many in a row */
    SB_POLLER_STAND_BY_NS = 500000, /* the poller takes over if no carrier has polled so long */

    /* Brief blocking calls (blocking.c): a carrier whose declared calls have all been shorter than
     * a wake-up does not compensate for the next, and leaves a long one to the watchdog. */
    SB_BRIEF_CALLS = 64 /* in a row */
};

/* Under either policy, a virtual thread that waits by yielding also offers the CPU to other OS
 * threads now and then (vthread/carrier.c). */
enum { SB_YIELDS_PER_OS_YIELD = 16 };

/* Nudges (vthread/nudge.c), which a program must ask for: a signal makes a stuck carrier offer its
 * CPU to the kernel. */
enum {
    SB_NUDGE_PERIOD_NS = 200000,
    SB_NUDGE_COMPUTING_NS = 30000, /* with less CPU time since the last, a thread gets no more */
    SB_NUDGE_LOST_AFTER_NS = 10000000, /* a signal that is so late is sent again */
    SB_NUDGED_SLICE_NS = 5000000       /* the demotion of a carrier that will forfeit its slices */
};

/* The pool. */
enum {
    /* A loop is cut into a few pieces, each run in steps, so that the rest of a slow one can still
       be split (parallel.c). */
    SB_PIECES_PER_WORKER = 8,
    SB_STEPS_PER_PIECE = 8,

    /* Between loops that follow each other closely, an idle worker yields instead of sleeping,
     * for at most so long (control.c). */
    SB_LINGER_NS = 400000,

    /* A worker searches for a while before it goes idle, so that a fork need not wake it
       (worker.c). */
    SB_SEARCH_LOOKS = 512, /* at queues */
    SB_MOST_SEARCHERS = 8, /* any further worker looks at each queue only once */

    /* A thief returns to its last victim, but at most so often in a row (scan.c). */
    SB_STEALS_PER_VICTIM = 64,

    /* For each blocked worker, so many tasks from inside the pool may go before one from outside,
     * which might block too (scan.c). */
    SB_INNER_TASKS_FIRST = 64,

    /* A task that sleeps on a lock counts as blocked after so long (sleep.c). */
    SB_SLEEP_GRACE_NS = 1000000,
    /* One that only spins is sent to sleep after so many of the spinner's checks (sleep.c). */
    SB_CHECKS_PER_LONG_SPIN = 128,

    /* A deque skips its fences until another worker needs them, which then pays for a process-wide
     * barrier (base.h, control.c). These keep the barriers cheaper than the fences would be. */
    SB_FENCED_POPS = 256,       /* without a steal, before pops skip the fence again */
    SB_FENCED_FORKS = 512,      /* without an idle worker, before forks do */
    SB_OWNER_PATIENCE_NS = 1600 /* a thief waits so long for the owner to fence by itself */
};

#endif
