/* What follows a thread from carrier to carrier. Also built with link-time optimisation. */
#include "tests/vthread/fixtures.h"

#include <stealbench/lock.h>

#include <fenv.h>

static const sb_local_key key;

typedef struct {
    pid_t left;
    sb_parker *traveller;
    atomic_bool landed;
} journey;

/* Takes over the traveller's carrier, spoils what it finds, and stays until the traveller is back.
 */
static void *squat(void *argument) {
    journey *trip = argument;
    CHECK(sb_errno == 0 && fegetround() == FE_TONEAREST && sb_local_get(&key) == NULL);
    CHECK(sb_local_set(&key, trip) == 0 && fesetround(FE_TOWARDZERO) == 0);
    sb_unpark(trip->traveller);
    while (!trip->landed) {
        test_sleep(10000);
        sb_errno = EBADF;
    }
    return NULL;
}

/* The floating-point unit's own view, as fegetround reads only the x87's. */
static bool rounds_up(void) {
    volatile double one = 1, tiny = 1e-30;
    return one + tiny > one;
}

/* All in one function, so that a compiler may keep any address that it is allowed to. */
static void *travel(void *lock) {
    sb_vthread *self = sb_vthread_self();
    sb_parker *parker = sb_parker_self();
    CHECK(sb_local_set(&key, &self) == 0 && fesetround(FE_UPWARD) == 0);
    CHECK(sb_lock_acquire(lock) == 0);
    for (int moves = 0, round = 1; moves < 20; round++) {
        journey trip = {.left = gettid(), .traveller = parker};
        sb_vthread *squatter = spawn(squat, &trip);
        errno = round;
        if (round % 3 == 0)
            sb_yield();
        else
            sb_park(round % 3 == 1 ? SB_FOREVER : sb_after(SECONDS));
        CHECK(errno == round && sb_errno == round);
        CHECK(sb_vthread_self() == self && sb_parker_self() == parker);
        CHECK(sb_local_get(&key) == &self && sb_lock_holds(lock) == 1);
        CHECK(fegetround() == FE_UPWARD && rounds_up());
        moves += gettid() != trip.left;
        trip.landed = true;
        join(squatter);
    }
    CHECK(sb_lock_release(lock) == 0);
    return NULL;
}

static void round_down(void *context, unsigned index) {
    (void)context, (void)index;
    CHECK(fesetround(FE_DOWNWARD) == 0);
}

static void check_rounding(void *context, unsigned index) {
    (void)context, (void)index;
    CHECK(fegetround() == FE_DOWNWARD && !rounds_up());
}

TEST(identity_locals_errno_and_rounding_follow_a_thread) {
    START(.parallelism = 2, .on_start = round_down, .on_stop = check_rounding);
    sb_lock lock;
    sb_lock_init(&lock, SB_SYNC_BARGING, SB_WAIT_ADAPTIVE);
    join(spawn(travel, &lock));
}

/* One division for each of x86's two floating-point units. */
static void *divide_by_zero(void *unused) {
    CHECK(!fetestexcept(FE_ALL_EXCEPT));
    volatile long double wide = 0;
    volatile double narrow = 0;
    wide = 1 / wide;
    narrow = 1 / narrow;
    sb_yield();
    CHECK(fetestexcept(FE_ALL_EXCEPT) == FE_DIVBYZERO);
    return unused;
}

static void *keep_own_flags(void *unused) {
    volatile long double third = 3;
    third = 1 / third;
    for (int traps = 0; traps < 2; traps++) {
        if (traps)
            feenableexcept(FE_DIVBYZERO); /* which most Arm CPUs cannot */
        sb_vthread *neighbour = spawn(divide_by_zero, NULL);
        sb_yield();
        third = third + third;
        CHECK(fetestexcept(FE_ALL_EXCEPT) == FE_INEXACT);
        join(neighbour);
    }
    return unused;
}

TEST(floating_point_flags_are_a_threads_own) {
    START(.parallelism = 1, .max_pool_size = 1);
    join(spawn(keep_own_flags, NULL));
}

/* More live values than there are callee-saved registers, of either kind. */
#define EACH_VALUE(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11)
#define DECLARE(n)                                                                                 \
    uint64_t whole##n = seed + (n);                                                                \
    double real##n = (double)whole##n;
#define STIR(n)                                                                                    \
    whole##n = whole##n * (2 * (n) + 3) + seed;                                                    \
    real##n += (double)(whole##n % 1024);
#define ADD_UP(n) seed = seed * 31 + whole##n + (uint64_t)real##n;

static uint64_t compute(uint64_t seed, void (*between_steps)(void)) {
    EACH_VALUE(DECLARE)
    for (int step = 0; step < 100; step++) {
        EACH_VALUE(STIR)
        between_steps();
    }
    EACH_VALUE(ADD_UP)
    return seed;
}

static void do_nothing(void) {
}

static void *compute_and_yield(void *unused) {
    uint64_t seed = sb_vthread_id(sb_vthread_self());
    CHECK(compute(seed, sb_yield) == compute(seed, do_nothing));
    return unused;
}

static void *start_computing(void *unused) {
    sb_vthread *threads[8];
    spawn_all(threads, COUNT(threads), compute_and_yield, NULL);
    join_all(threads, COUNT(threads));
    return unused;
}

TEST(registers_survive_a_switch) {
    START(.parallelism = 1);
    join(spawn(start_computing, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {BOTH(identity_locals_errno_and_rounding_follow_a_thread),
                                       BOTH(floating_point_flags_are_a_threads_own),
                                       BOTH(registers_survive_a_switch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
