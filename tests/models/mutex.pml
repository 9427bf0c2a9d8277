/*
 * That the mutex of locks/mutex.c excludes and strands no waiter, in every state of its table.
 *
 * Three threads acquire once each. Whatever depends on a clock or on a CPU may go either way: a
 * thread may end a turn first, lose its spin, nap, become overdue, or release for a wait. One may
 * time out, or take a free mutex in any state, as a try, a timeout and a waiter that a broadcast has
 * queued do. A stranded waiter is an invalid end state.
 *
 * A set of threads is a bit mask, and any waiter may follow the first. An awake waiter needs no
 * unpark. Every access is sequentially consistent.
 */
#define IMPATIENT 1

/* The word. */
mtype = { NONE, ASLEEP, AWAKE, NAPPING };
mtype state = NONE;
bool locked, starving;

/* The queue. */
bool queue_lock, first_is_starving;
byte queued, first, awake, napper, stranded;

#ifdef BUG_STARVING_WAITER_WAITS_FOR_NAP
#define IS_NAPPING (napper != 0)
#else
#define IS_NAPPING (napper != 0 && !first_is_starving)
#endif
#define STATE_OF_QUEUE \
    (first == 0 -> NONE : (awake -> (stranded -> ASLEEP : AWAKE) : (IS_NAPPING -> NAPPING : ASLEEP)))
#define WAKE(waiter) \
    awake = awake | waiter; napper = napper & ~waiter; stranded = stranded & ~waiter
#define MUST_WAKE (state == ASLEEP || (for_wait && state == NAPPING))

byte holders;

inline choose(waiter, among) {
    if
    :: among & 1 -> waiter = 1
    :: among & 2 -> waiter = 2
    :: among & 4 -> waiter = 4
    :: else -> waiter = 0
    fi
}

inline wake_next() {
    d_step { next = (stranded -> stranded : first); WAKE(next); next = 0 }
}

inline lock_queue() {
    d_step { !queue_lock -> queue_lock = true }
}

/* A swap fails if the word has changed, so the last look at it and the swap are one step. */
inline unlock_queue() {
    do
#ifdef BUG_SLEEP_ON_FREE_MUTEX
    :: d_step { state = STATE_OF_QUEUE; starving = first_is_starving }; break
#else
    :: STATE_OF_QUEUE == ASLEEP && !locked -> wake_next()
    :: d_step {
            STATE_OF_QUEUE != ASLEEP || locked ->
            state = STATE_OF_QUEUE; starving = first_is_starving;
            assert(!starving || state == ASLEEP || state == AWAKE)
        }; break
#endif
    od;
    queue_lock = false
}

inline put_to_sleep() {
    atomic {
        queued = queued | self;
        first = (first -> first : self);
        awake = awake & ~self
    }
}

inline end_turn() {
    lock_queue();
    atomic {
        choose(next, queued);
        WAKE(next);
        if
        :: next -> next = 0; put_to_sleep()
        :: next = 0
        fi
    };
    unlock_queue()
}

inline leave_queue() {
    lock_queue();
    atomic {
        queued = queued & ~self;
        awake = awake & ~self;
        stranded = stranded & ~self;
#ifndef BUG_NAPPER_LEAVES_SILENTLY
        napper = napper & ~self;
#endif
        if
        :: first == self -> first_is_starving = false; choose(first, queued)
        :: else
        fi;
        if
        :: (first & awake) && !stranded -> choose(stranded, (queued & ~awake))
        :: true
        fi
    };
    unlock_queue()
}

inline release() {
    do
#ifdef BUG_RELEASE_LOOKS_ONCE
    :: !MUST_WAKE -> locked = false; break
#else
    :: d_step { !MUST_WAKE -> locked = false }; break
#endif
    :: MUST_WAKE -> lock_queue(); wake_next(); unlock_queue()
    od
}

#define IS_RUNNING (!(queued & self) || (awake & self))
#define IS_BARRED (locked || (starving && !(queued & self)))

proctype thread(byte self) {
    bool for_wait, gave_up;
    byte next;
    if
    :: state != NONE -> end_turn()
    :: true
    fi;
    do
    :: d_step { IS_RUNNING && !IS_BARRED -> locked = true }; break
    :: d_step { self == IMPATIENT && !locked -> locked = true }; break
    :: IS_RUNNING && IS_BARRED -> /* compete */
        lock_queue();
        if
        :: first == self && !first_is_starving -> first_is_starving = true
        :: put_to_sleep()
        :: put_to_sleep(); napper = self
        :: first != self && (first & awake) -> put_to_sleep(); stranded = self
        fi;
        unlock_queue()
    :: napper == self -> /* the timer */
        lock_queue();
        napper = napper & ~self;
#ifdef BUG_NAP_ENDS_SILENTLY
        queue_lock = false
#else
        unlock_queue()
#endif
    :: (queued & self) && self == IMPATIENT -> gave_up = true; break
    od;
    if
    :: queued & self -> leave_queue()
    :: else
    fi;
    if
    :: !gave_up ->
        d_step { holders++; assert(holders == 1) };
        atomic {
            holders--;
            if
            :: for_wait = true
            :: true
            fi
        };
        release()
    :: else
    fi
}

init {
    atomic { run thread(1); run thread(2); run thread(4) }
}
