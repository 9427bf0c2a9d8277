/*
 * pool/base.c, with the inline push and pop of <stealbench/task.h>: an owner who does any series of
 * operations, against two thieves, through every mode. Every task must be taken exactly once.
 * deque.pml has the ring and its growth.
 *
 * Each statement is at most one shared access. The owner's stores to its top wait in a buffer until
 * it fences, one of its swaps succeeds, or a thief runs the process barrier. Only thieves could
 * tell when they leave by themselves, so any number of them do just before a thief reads the top.
 */
#define TASKS 4 /* numbered from 1; an empty slot holds 0 */
#define OPERATIONS 7

#define REQUESTED 16
#define FENCED 32
#define POSITION(word) ((word) & 15)
#define ANSWERED(word) (((word) & REQUESTED) -> POSITION(word) | FENCED : (word))

byte base = FENCED;
byte top, visible_top; /* as the owner sees it, and as memory has it */
chan buffer = [2 * OPERATIONS] of { byte };
byte slots[TASKS];
bool taken[TASKS + 1];

inline take(which) {
    assert(which != 0 && !taken[which]);
    taken[which] = true
}

inline store_top(value) {
    top = value;
    buffer ! top
}

inline drain() {
    do
    :: len(buffer) > 0 -> buffer ? visible_top
    :: else -> break
    od;
    skip
}

inline owner_replace(next) {
    d_step {
        if
        :: base == word -> drain(); base = next
        :: else
        fi;
        word = 0
    }
}

/* sb_base_take. It retries while the position stands, so it acts on the latest word. */
inline take_at_base() {
    d_step {
        if
        :: POSITION(base) == at -> drain(); base = ANSWERED(base) + 1; take(slots[at])
        :: else
        fi
    }
}

/* sb_base_claim. Leaves a task above the base to its caller. */
inline claim() {
    word = base;
    if
    :: word & REQUESTED ->
        d_step {
            if
            :: base == word -> drain(); base = ANSWERED(word)
            :: else
            fi
        }
    :: else
    fi;
    if
    :: POSITION(word) < at ->
#ifndef BUG_FENCED_POP_HAS_NO_FENCE
        d_step { drain() };
#endif
        d_step { word = base; above_base = POSITION(word) < at }
    :: else
    fi;
    if
    :: above_base && (word & FENCED) -> owner_replace(POSITION(word)) /* enough quiet pops */
    :: above_base
#ifdef BUG_LAST_TASK_WITHOUT_SWAP
    :: POSITION(word) == at -> d_step { take(slots[at]); drain(); base = ANSWERED(word) + 1 }
#else
    :: POSITION(word) == at -> take_at_base()
#endif
    :: POSITION(word) > at
    fi
}

/* sb_try_unfork, which may find the deque empty. */
inline pop_newest() {
    d_step { at = top - 1; store_top(at) };
    if
    :: base < at -> above_base = true
    :: else -> claim()
    fi;
    d_step {
        if
        :: above_base -> take(slots[at])
        :: else -> store_top(at + 1)
        fi
    }
}

/* sb_deque_remove, of the task below the newest. */
inline remove() {
    d_step { at = top - 2; store_top(at); drain() };
    claim();
    if
    :: above_base -> d_step { take(slots[at]); slots[at] = slots[at + 1] }
    :: else
    fi;
    d_step { store_top(at + 2 - above_base); drain() }
}

active proctype owner() {
    byte done, pushed, at, word;
    bool above_base;
    if
    :: base = 0 /* as after earlier quiet pops */
    :: skip
    fi;
    do
    :: done < OPERATIONS ->
        if
        :: d_step { pushed < TASKS -> pushed++; slots[top] = pushed; store_top(top + 1) }
        :: top > 0 -> pop_newest()
        :: d_step { POSITION(base) < top -> at = POSITION(base) }; take_at_base()
        :: POSITION(base) + 2 < top -> remove()
        :: break
        fi;
        d_step { done++; at = 0; word = 0; above_base = false }
    :: else -> break
    od;
    skip; /* a break cannot lead into a d_step */
    /* What is left must be exactly what nobody took. */
    d_step {
        for (at : POSITION(base) .. top - 1) { take(slots[at]) };
        for (at : 1 .. pushed) { assert(taken[at]) };
        base = top | FENCED;
        drain()
    }
}

/* sb_deque_peek, then sb_base_steal. */
active [2] proctype thief() {
    byte word, task;
    bool has_task;
    do
    :: word = base;
        atomic {
            do
            :: len(buffer) > 0 -> buffer ? visible_top
            :: break
            od;
            has_task = POSITION(word) < visible_top
        };
        if
        :: !has_task
#ifndef BUG_STEALS_WHILE_REQUESTED
        :: has_task && (word & REQUESTED) -> /* sb_base_await_answer, out of patience */
#ifndef BUG_FORCES_WITHOUT_BARRIER
            d_step { drain() };
#endif
            d_step { base = (base == word -> ANSWERED(word) : base) }
#endif
        :: else ->
            task = slots[POSITION(word)];
            d_step {
                if
#ifdef BUG_STEAL_MAKES_NO_REQUEST
                :: base == word -> base++; take(task)
#else
                :: base == word ->
                    base = (word + 1) | ((word & FENCED) -> 0 : REQUESTED);
                    take(task)
#endif
                :: else
                fi
            }
        fi;
        d_step { word = 0; task = 0; has_task = false }
    od
}
