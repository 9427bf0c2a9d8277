#include "locks/spinner.h"

#include "locks/parker.h"

/* Reading the clock costs about as much as one PAUSE. */
enum { STEPS_PER_CLOCK_READ = 16 };
enum { STEPS_PER_HOOK_CALL = 256 }; /* or one yield */

bool (*_Atomic sb_spinner_must_park_hook)(void);

static bool stop(sb_spinner *spinner) {
    spinner->policy = SB_WAIT_PARK;
    return false;
}

/* The adaptive policy is the pause policy with a nearer deadline. */
static void bound_adaptive_spin(sb_spinner *spinner) {
    int64_t end = sb_after(SB_ADAPTIVE_SPIN_NS);
    if (end < spinner->deadline)
        spinner->deadline = end;
}

static bool spinning_is_useless(void) {
    sb_parker *self = sb_parker_current();
    return self && self->spinning_is_useless;
}

static bool must_park(const sb_spinner *spinner) {
    if (spinner->policy == SB_WAIT_ADAPTIVE ||
        (spinner->policy != SB_WAIT_YIELD && spinner->steps % STEPS_PER_HOOK_CALL))
        return false;
    bool (*hook)(void) = atomic_load_explicit(&sb_spinner_must_park_hook, memory_order_relaxed);
    return hook && hook();
}

bool sb_spinner_step(sb_spinner *spinner) {
    if (spinner->policy == SB_WAIT_PARK)
        return false;
    if (spinner->policy == SB_WAIT_ADAPTIVE && spinner->steps == 0 && spinning_is_useless())
        return stop(spinner);
    /* A yield can last a whole time slice, so each one is worth a look at the clock. */
    if (++spinner->steps % STEPS_PER_CLOCK_READ == 0 || spinner->policy == SB_WAIT_YIELD) {
        if (spinner->policy == SB_WAIT_ADAPTIVE && spinner->steps == STEPS_PER_CLOCK_READ)
            bound_adaptive_spin(spinner);
        else if (must_park(spinner) ||
                 (spinner->deadline != SB_FOREVER && sb_now() >= spinner->deadline))
            return stop(spinner);
    }
    if (spinner->policy == SB_WAIT_YIELD)
        sb_parker_yield();
    else if (spinner->policy != SB_WAIT_SPIN)
        sb_cpu_relax();
    return true;
}
