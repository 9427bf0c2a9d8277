/*
 * pool/deque.c, with the inline push and pop of <stealbench/task.h>: an owner who does any series
 * of operations, against two thieves. Every task must be taken exactly once.
 *
 * Each statement is at most one shared access. The base stays FENCED, so memory is sequentially
 * consistent where it matters. bias.pml has the other modes and the owner's store buffer.
 */
#define TASKS 4 /* numbered from 1; an empty slot holds 0 */
#define OPERATIONS 6
#define STEALS 3 /* attempts, by both thieves together */
#define MAX_SHIFT 1

/* A ring is known by its capacity, which is also where it starts in `slots`. */
#define SLOT(capacity, at) slots[capacity + (at) % capacity]
byte slots[16];
byte ring = 2;
short top, base;
short position[TASKS + 1];
bool taken[TASKS + 1];
byte pushed, steals;

inline take(which) {
    assert(which != 0 && !taken[which]);
    taken[which] = true
}

/* sb_base_take or sb_base_steal, and what its caller does on success. */
inline claim(expected, which) {
    d_step {
        if
        :: base == expected -> base++; take(which)
        :: else
        fi
    }
}

inline grow() {
    at = base;
#ifdef BUG_RING_PUBLISHED_BEFORE_COPY
    ring = 2 * ring;
    do
    :: at < top -> d_step { SLOT(ring, at) = SLOT((ring / 2), at); at++ }
    :: else -> break
    od;
    skip
#else
    d_step { /* nobody else sees the new ring yet, or writes to the old one */
        do
        :: at < top -> SLOT((2 * ring), at) = SLOT(ring, at); at++
        :: else -> break
        od;
        ring = 2 * ring
    }
#endif
}

inline push() {
    d_step { pushed++; position[pushed] = top; SLOT(ring, top) = pushed };
    top++;
    if
    :: top - base == ring -> grow()
    :: else
    fi
}

/* sb_try_unfork, which unlike sb_deque_pop_newest may find the deque empty. */
inline pop_newest() {
    at = top - 1;
    top = at;
    seen = base;
    if
    :: seen < at -> d_step { take(SLOT(ring, at)) }
    :: else -> /* sb_base_claim */
        if
        :: base == at -> claim(at, SLOT(ring, at))
        :: else
        fi;
        top = at + 1
    fi
}

inline pop_oldest() {
    at = base;
    if
    :: at < top -> claim(at, SLOT(ring, at))
    :: else
    fi
}

inline move_task(from, to) {
    position[SLOT(ring, from)] = to;
    SLOT(ring, to) = SLOT(ring, from)
}

inline close_gap() {
    if
    :: end - at > MAX_SHIFT -> d_step { move_task(end, at) }
    :: else ->
        do
        :: at < end -> d_step { move_task(at + 1, at); at++ }
        :: else -> break
        od
    fi
}

inline remove() {
    d_step { at = position[task]; end = top; seen = base };
    if
    :: at < seen || at >= end || SLOT(ring, at) != task
    :: at == seen && at < end && SLOT(ring, at) == task -> claim(at, task)
    :: else ->
#ifndef BUG_REMOVE_HIDES_NOTHING
        top = at;
#endif
        if
        :: base < at -> d_step { take(task); end-- }; close_gap()
        :: else -> claim(at, task)
        fi;
        top = end
    fi
}

active proctype owner() {
    byte done, task;
    short at, seen, end;
    do
    :: done < OPERATIONS ->
        if
        :: pushed < TASKS -> push()
        :: top > 0 -> pop_newest()
        :: pushed > 0 -> pop_oldest()
        :: pushed > 0 -> atomic { select(task : 1 .. pushed) }; remove()
        fi;
        d_step { done++; task = 0; at = 0; seen = 0; end = 0 }
    :: else -> break
    od;
    /* Once the thieves have gone, what is left must be exactly what nobody took. */
    _nr_pr == 1;
    d_step {
        for (at : base .. top - 1) { take(SLOT(ring, at)) };
        for (task : 1 .. pushed) { assert(taken[task]) };
        skip
    }
}

/* sb_deque_peek, then sb_base_steal. */
active [2] proctype thief() {
    short at;
    byte its_ring, task;
    do
    :: d_step { steals < STEALS -> steals++; at = base };
#ifdef BUG_RING_READ_BEFORE_TOP
        its_ring = ring;
#endif
        if
        :: at < top ->
#ifndef BUG_RING_READ_BEFORE_TOP
            its_ring = ring;
#endif
            task = SLOT(its_ring, at);
            claim(at, task)
        :: else
        fi;
        d_step { at = 0; its_ring = 0; task = 0 }
    :: steals == STEALS -> break
    od
}
