/*
 * pool/typed*.c, with pool/base.c and the inline push and pop of <stealbench/typed.h>: an owner who
 * forks and joins in any nested order, against a thief that may stall anywhere and one that never
 * does. Every task must be taken exactly once, and the base must always name the oldest on offer.
 *
 * An address is a slot's index. While the owner waits for a thief, the tasks that it helps with are
 * more forks and joins above that slot. Sleeping and waking are in wake.pml.
 *
 * Each statement is at most one shared access. The owner's stores to its top and shift are
 * releases, so they leave its buffer in order, and all do at a sequentially consistent store, a
 * successful swap or the process barrier. Any number leave by themselves just before a thief reads
 * either.
 */
#define SCRATCH 3 /* also the number of real slots */
#define FORKS 4

#define BIASED 0
#define REQUESTED 16
#define FENCED 32
#define POSITION(word) ((word) & 15)
#define ANSWERED(word) (((word) & REQUESTED) -> POSITION(word) | FENCED : (word))
#define NEVER 255

byte base = FENCED, pop_limit = NEVER;
byte top, shift;                 /* as the owner sees them */
byte visible_top, visible_shift; /* as memory has them */
chan buffer = [5 * FORKS] of { byte, byte };

#define FREE 0
#define OFFERED 1
#define STOLEN 2
#define AWAITED 3 /* stolen, and its owner is in await_thief */
byte slots[SCRATCH + 1];

inline take(address, fate) {
    assert(slots[address] == OFFERED);
    slots[address] = fate
}

inline store_top(value) {
    top = value;
    buffer ! top, shift
}

inline drain() {
    do
    :: len(buffer) > 0 -> buffer ? visible_top, visible_shift
    :: else -> break
    od;
    skip
}

inline drain_some() {
    do
    :: len(buffer) > 0 -> buffer ? visible_top, visible_shift
    :: break
    od
}

inline set_mode(mode) {
    if
    :: base == word -> drain(); base = POSITION(word) | mode
    :: else
    fi
}

inline update_pop_limit() {
    do
    :: d_step { word = (base == POSITION(base) -> base - shift : NEVER) };
        if
        :: atomic { pop_limit == word -> word = 0; break }
        :: else ->
            d_step { drain(); pop_limit = word; word = 0 };
#ifdef BUG_POP_LIMIT_NOT_CHECKED_AGAIN
            break
#endif
        fi
    od;
    skip
}

inline raise_shift() {
    d_step { shift++; buffer ! top, shift }
}

/* name_fork, sb_typed_push_ and sb_typed_fork_slow_. */
inline fork() {
    if
    :: d_step { top < SCRATCH -> slots[top] = OFFERED; store_top(top + 1); forks++ }
    :: d_step { top == SCRATCH -> store_top(SCRATCH + 1); store_top(SCRATCH); forks++ }
    fi
}

/* sb_typed_join_slow_ and sb_base_claim, up to the wait in await_thief. */
inline join_slow() {
    word = base;
    if
    :: word & REQUESTED -> d_step { set_mode(FENCED) }
    :: else
    fi;
    if
    :: POSITION(word) < top + shift -> d_step { drain() }; word = base
    :: else
    fi;
    if
    :: POSITION(word) < top + shift ->
        if /* count_quiet_pop */
        :: d_step { word & FENCED -> set_mode(BIASED) }
        :: skip
        fi;
        d_step { take(top, FREE); word = 0 }
    :: else ->
        if /* sb_base_take retries while the position stands, so it acts on the latest word */
        :: d_step {
                POSITION(base) == top + shift -> drain(); base = ANSWERED(base) + 1;
                take(top, FREE); word = 0
            };
            raise_shift()
        :: d_step {
                POSITION(base) != top + shift -> assert(slots[top] == STOLEN);
                slots[top] = AWAITED; store_top(top + 1); word = 0
            };
#ifdef BUG_HELPS_WITH_STALE_POP_LIMIT
            goto joined
#endif
        fi
    fi;
    update_pop_limit();
joined:
    skip
}

/* sb_typed_pop_. For a fork past the end it changes nothing, so that is left out. */
inline join() {
    d_step { store_top(top - 1) };
    if
    :: d_step { top > pop_limit -> take(top, FREE) }
    :: top <= pop_limit -> join_slow()
    fi
}

/* The rest of await_thief and of sb_typed_join_slow_. */
inline end_wait() {
#ifdef BUG_SHIFT_OVERTAKES_TOP
    raise_shift();
    d_step { store_top(top - 1); slots[top] = FREE };
#else
    d_step { store_top(top - 1); slots[top] = FREE };
    raise_shift();
#endif
    update_pop_limit()
}

active proctype owner() {
    byte forks, word;
    if
    :: d_step { base = 0; pop_limit = 0 } /* as after earlier quiet pops */
    :: skip
    fi;
    do
    :: d_step {
            for (word : 0 .. SCRATCH - 1) {
                assert((slots[word] == OFFERED) == (POSITION(base) <= word + shift && word < top))
            };
            word = 0
        };
        if
        :: forks < FORKS -> fork()
        :: top > 0 && slots[top - 1] != AWAITED -> join()
        :: top > 0 && slots[top - 1] == AWAITED -> end_wait()
        :: top == 0 -> break
        fi
    od
}

#ifdef BUG_TOP_SHOWS_SCRATCH
#define SHOWN_TOP visible_top
#else
#define SHOWN_TOP (visible_top > SCRATCH -> SCRATCH : visible_top)
#endif

/* sb_typed_peek with sb_typed_top, then sb_base_steal. */
active proctype thief() {
    byte word, seen;
    bool has_task;
    do
    :: word = base;
#ifdef BUG_TOP_READ_BEFORE_SHIFT
        atomic { drain_some(); seen = SHOWN_TOP };
        atomic { drain_some(); has_task = POSITION(word) < seen + visible_shift; seen = 0 };
#else
        atomic { drain_some(); seen = visible_shift };
        atomic {
            drain_some();
            has_task = POSITION(word) < SHOWN_TOP + seen;
#ifndef BUG_SLOT_FROM_FIRST_SHIFT
            seen = 0
#endif
        };
#endif
        if
        :: !has_task
        :: has_task && (word & REQUESTED) -> /* sb_base_await_answer, out of patience */
#ifndef BUG_REQUEST_LEAVES_POP_LIMIT
            pop_limit = NEVER;
#endif
#ifndef BUG_FORCES_WITHOUT_BARRIER
            d_step { drain() };
#endif
            d_step { base = (base == word -> ANSWERED(word) : base) }
        :: else ->
#ifndef BUG_SLOT_FROM_FIRST_SHIFT
            atomic { drain_some(); seen = visible_shift };
#endif
            d_step {
                if /* to know the scratch slot by its address is not enough: it may have shifted */
                :: base == word && POSITION(word) - seen != SCRATCH ->
                    base = (word + 1) | ((word & FENCED) -> 0 : REQUESTED);
                    seen = POSITION(word) - seen; take(seen, STOLEN)
                :: else
                fi
            }
        fi;
        d_step { word = 0; seen = 0; has_task = false }
    od
}

/* The same in one step, which is all that the other needs to be overtaken. */
active proctype quick_thief() {
    do
    :: atomic {
            drain_some();
            d_step {
                if
                :: POSITION(base) >= SHOWN_TOP + visible_shift
                :: else ->
                    if
                    :: base & REQUESTED -> pop_limit = NEVER; drain(); base = ANSWERED(base)
                    :: !(base & REQUESTED) && POSITION(base) - visible_shift != SCRATCH ->
                        take(base % REQUESTED - visible_shift, STOLEN);
                        base = (base + 1) | ((base & FENCED) -> 0 : REQUESTED)
                    :: else
                    fi
                fi
            }
        }
    od
}
