/*
 * Sleeping and waking: pool/control.c, pool/idle.c, pool/fork.c and the search of pool/worker.c.
 *
 * One worker forks a task for each of the others and then waits, without joining. A task keeps its
 * worker for good, so every worker has to get one: a lost wake-up is an invalid end state.
 *
 * The forker's stores to `top` pass through a store buffer, which drains at any time, and at the
 * latest at a fence or a process barrier. Every other access is sequentially consistent, as in the
 * C. All threads exist from the start and none retires, and a parker is just the `active` flag.
 * There is one queue, so a look at the victim is a look at all of them.
 *
 * The forker is marked busy just before its first fork (pool/busy.h). Until then others pass it over.
 */
#define THIEVES 2 /* numbered from 1, as in the control word */
#define PARALLELISM (THIEVES + 1)

/* The forker's limit. Below FENCED it is a request, here the requester's number negated. */
#define FENCED 0
#define UNFENCED 1
short limit = FENCED;
bool is_busy;

byte base, top;
byte buffered_top; /* the top as the forker sees it */
#define DRAIN top = buffered_top

/* The control word. */
byte active_count = PARALLELISM, idle, version;
#define WANTS_SIGNAL (active_count < PARALLELISM && idle != 0)
#define LOAD_CONTROL seen_active = active_count; seen_idle = idle; seen_version = version
#define UNCHANGED (seen_active == active_count && seen_idle == idle && seen_version == version)

byte next_idle[THIEVES + 1];
bool is_active[THIEVES + 1];

/* sb_pool_signal: sb_pool_pop_idle and sb_worker_wake. */
inline signal() {
    do
    :: d_step { LOAD_CONTROL };
        if
        :: seen_active < PARALLELISM && seen_idle != 0 ->
            next = next_idle[seen_idle];
            if
            :: d_step { UNCHANGED -> idle = next; active_count++ };
                d_step { assert(!is_active[seen_idle]); is_active[seen_idle] = true };
                break
            :: !UNCHANGED
            fi
        :: else -> break
        fi
    od;
    atomic { seen_active = 0; seen_idle = 0; seen_version = 0; next = 0 }
}

inline unfence() {
    d_step { DRAIN; limit = UNFENCED };
#ifndef BUG_UNFENCING_UNCHECKED
    if
    :: WANTS_SIGNAL -> limit = FENCED
    :: else
    fi
#endif
}

/* sb_fork_fence and sb_fork_announce, for a fork of either kind. With a positive limit they only
 * move the limit, so that is left out. */
inline fork_slow() {
    if
    :: limit < FENCED -> d_step { DRAIN; limit = FENCED }
    :: else
    fi;
#ifndef BUG_FORK_UNFENCED
    DRAIN;
#endif
    size = buffered_top - base;
    if
    :: WANTS_SIGNAL ->
        if
        :: size == 1 -> signal()
        :: else
        fi
    :: else
    fi;
    size = 0
}

active proctype forker() {
    byte seen_active, seen_idle, seen_version, next, size;
#ifndef BUG_MARKED_LATE
    is_busy = true;
#endif
    do
    :: buffered_top < THIEVES ->
        if /* the end of an earlier slow fork, which may have been the last of many unheard ones */
        :: limit <= FENCED && !WANTS_SIGNAL -> unfence()
        :: true
        fi;
        buffered_top++;
        if
        :: limit == UNFENCED
        :: else -> fork_slow()
        fi
    :: else -> break
    od;
    is_busy = true;
    base == THIEVES
}

active proctype store_buffer() {
end:
    do
    :: d_step { top < buffered_top -> top++ }
    od
}

/* sb_pool_request_signals. The loop around its compare-and-swap makes one step of it. */
inline request_signals() {
    if
    :: !is_busy
    :: d_step { is_busy && limit != FENCED -> limit = -self };
#ifndef BUG_NO_PROCESS_BARRIER
        DRAIN;
#endif
        d_step { limit = (limit == -self -> FENCED : limit) }
    :: limit == FENCED
    fi
}

inline push_idle() {
    is_active[self] = false;
    d_step { next_idle[self] = idle; idle = self; active_count--; version++; wanted = WANTS_SIGNAL }
}

/* sb_worker_idle and sb_pool_after_deactivation. */
inline go_idle() {
    push_idle();
    if
    :: wanted ->
        request_signals();
#ifndef BUG_NO_SECOND_LOOK
        at = base;
        if
        :: is_busy && at < top -> signal()
        :: else
        fi
#endif
    :: else
    fi;
    is_active[self]
}

active [THIEVES] proctype thief() {
    byte self = _pid - 1;
    byte seen_active, seen_idle, seen_version, next, at;
    bool wanted;
    do
    :: at = base;
        if
        :: is_busy && at < top ->
            if
            :: d_step { base == at -> base++ }; break
            :: base != at
            fi
        :: else -> go_idle()
        fi
    od;
#ifndef BUG_SIGNAL_NOT_PASSED_ON
    if /* pass_signal_on */
    :: WANTS_SIGNAL ->
        at = base;
        if
        :: is_busy && at < top -> signal()
        :: else
        fi
    :: else
    fi
#endif
}
