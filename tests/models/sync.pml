/*
 * The synchronizer's release against timeouts: locks/sync_word.h, sync_queue.c and sync.c.
 *
 * The state is one permit, which an outside thread releases. Three threads queue for it, and each
 * that gets it releases it again. Two of them may time out at any park. The third waits for ever,
 * so a lost wake-up is an invalid end state. Every access is sequentially consistent.
 */
#define WAITERS 3 /* numbered from 1; 0 is nobody */
#define PATIENT 3

/* The word. */
bool permit, armed;
byte turn;

byte first_parker;
bool guard;
byte queue[WAITERS + 1], length;
bool is_first[WAITERS + 1], is_parking[WAITERS + 1], unparked[WAITERS + 1];

/* Whether the first waiter has reason to wait. A swap that fails is a step not yet taken. */
inline arm() {
#ifdef BUG_ARM_WITHOUT_LOOKING
    d_step { armed = true; waits = true }
#else
    d_step { waits = !permit; armed = armed || waits }
#endif
}

inline release() {
    do
    :: d_step { seen_armed = armed; seen_turn = turn };
        sleeper = (seen_armed -> first_parker : 0);
        atomic {
            if
#ifdef BUG_NO_TURN
            :: armed == seen_armed ->
#else
            :: armed == seen_armed && turn == seen_turn ->
#endif
                assert(!permit); permit = true; armed = false;
                seen_armed = false; seen_turn = 0;
                break
            :: else
            fi
        }
    od;
    unpark_sleeper()
}

inline unpark_sleeper() {
    d_step { unparked[sleeper] = sleeper != 0; sleeper = 0 }
}

inline promote() {
    if
    :: length == 0 -> d_step { turn++; armed = false }
    :: else ->
        first_parker = queue[0];
        d_step { turn++; armed = false };
        d_step { is_first[queue[0]] = true; waits = is_parking[queue[0]] };
        if
#ifdef BUG_TIMEOUT_SWALLOWS_WAKE
        :: waits && gave_up -> armed = true
        :: waits && !gave_up ->
#else
        :: waits ->
#endif
            arm();
            d_step { sleeper = (waits -> 0 : queue[0]); waits = false }
        :: else
        fi
    fi
}

inline enqueue() {
    d_step { !guard -> guard = true; queue[length] = self; length++ };
    if
    :: length == 1 -> promote()
    :: else
    fi;
    guard = false
}

inline dequeue() {
    d_step {
        !guard -> guard = true;
        waits = queue[0] == self;
        do
        :: queue[at] != self -> at++
        :: else -> break
        od;
        do
        :: at < length -> queue[at] = queue[at + 1]; at++
        :: else -> break
        od;
        at = 0; length--; is_first[self] = false
    };
    if
    :: waits -> promote()
    :: else
    fi;
    d_step { guard = false; waits = false };
    unpark_sleeper()
}

proctype waiter(byte self) {
    bool seen_armed, waits, gave_up;
    byte seen_turn, sleeper, at;
    enqueue();
    do
    :: d_step { is_first[self] && permit -> permit = false }; break
    :: !(is_first[self] && permit) ->
        d_step { is_parking[self] = true; waits = is_first[self] };
        if
        :: waits -> arm()
        :: else -> waits = true
        fi;
        if
        :: d_step { waits && unparked[self] -> unparked[self] = false }
        :: d_step { waits && self != PATIENT -> gave_up = true }
        :: !waits
        fi;
        atomic {
            is_parking[self] = false; waits = false;
            if
            :: gave_up -> break
            :: else
            fi
        }
    od;
    dequeue();
    if
    :: !gave_up -> release()
    :: else
    fi
}

init {
    bool seen_armed;
    byte seen_turn, sleeper;
    atomic { run waiter(1); run waiter(2); run waiter(PATIENT) };
    release()
}
