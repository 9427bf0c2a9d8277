/*
 * That the mutex strands no waiter: the flags of locks/mutex_queue.c, the release of mutex.c, and
 * the responsible waiter.
 *
 * Three threads acquire once each. Any may step aside first and then release as a regular, whose
 * promise to return is always broken. One may time out. A stranded waiter is an invalid end state.
 *
 * A set of threads is a bit mask, and any sleeper may be the one chosen. A woken waiter needs no
 * unpark. Starving and OWED are left out. Every access is sequentially consistent.
 */
#define IMPATIENT 1

/* The word. */
bool locked, queued_flag, woken_flag, responsible_flag;
#define NEEDS_WAKE(will_return) (queued_flag && !woken_flag && !(will_return && responsible_flag))

bool guard;
byte queued, woken, responsible;
#define SLEEPERS (queued & ~woken)
#define PUBLISH \
    queued_flag = queued != 0; woken_flag = woken != 0; responsible_flag = responsible != 0

inline begin() {
    d_step { !guard -> guard = true }
}

inline wake_one() {
    atomic {
        if
        :: SLEEPERS & 1 -> woken = woken | 1
        :: SLEEPERS & 2 -> woken = woken | 2
        :: SLEEPERS & 4 -> woken = woken | 4
        :: else
        fi;
        responsible = responsible & ~woken
    }
}

inline commit() {
    d_step { PUBLISH; found_free = !locked && NEEDS_WAKE(true) };
    if
#ifndef BUG_EDIT_IGNORES_FREE_MUTEX
    :: found_free -> wake_one(); d_step { PUBLISH }
#endif
    :: else
    fi;
    d_step { guard = false; found_free = false }
}

inline step_aside() {
    begin();
    wake_one();
    atomic {
        queued = queued | self;
        if
        :: responsible == 0 -> responsible = self
        :: true /* or the mutex is wary */
        fi;
        is_regular = true
    };
    commit()
}

inline leave_queue() {
    begin();
    d_step { queued = queued & ~self; woken = woken & ~self; responsible = responsible & ~self };
    commit()
}

/* The swap fails if the flags have changed, so the last look and the unlock are one step. */
inline release() {
    do
#ifdef BUG_PROMISE_WITHOUT_RESPONSIBLE
    :: d_step { is_regular -> locked = false }; break
#endif
    :: d_step { !NEEDS_WAKE(is_regular) -> locked = false }; break
    :: NEEDS_WAKE(is_regular) -> begin(); wake_one(); d_step { PUBLISH }; guard = false
    od
}

proctype thread(byte self) {
    bool is_regular, found_free, gave_up;
    if
    :: queued_flag -> step_aside()
    :: true
    fi;
    do
    :: d_step { !(SLEEPERS & self) && !locked -> locked = true }; break
    :: !(SLEEPERS & self) && locked -> /* sb_mutex_fall_asleep */
        begin();
        d_step { queued = queued | self; woken = woken & ~self };
        commit()
    :: responsible == self -> /* check_progress, which sooner or later sees too little */
        begin();
        responsible = responsible & ~self;
#ifdef BUG_WATCH_ENDS_SILENTLY
        d_step { PUBLISH; guard = false }
#else
        commit()
#endif
    :: (queued & self) && self == IMPATIENT -> gave_up = true; break
    od;
    if
    :: queued & self -> leave_queue()
    :: else
    fi;
    if
    :: !gave_up -> release()
    :: else
    fi
}

init {
    atomic { run thread(1); run thread(2); run thread(4) }
}
