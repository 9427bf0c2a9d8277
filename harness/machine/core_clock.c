/* The loops are in assembly so that no compiler option changes them. They add a register, because
 * some CPUs add a small constant in no cycle at all. */
#include "harness/machine/core_clock.h"

#include <math.h>
#include <stealbench/base.h>

enum { ROUNDS = 3, LAPS = 320 };

#if defined(__x86_64__)
#define ADD(sum) "add %[step], %[" #sum "]\n"
#define MULTIPLY(product) "imul %[step], %[" #product "]\n"
#define REPEAT(times, body) "1: .rept " #times "\n" body ".endr\n dec %[laps]\n jnz 1b"
#else
#define ADD(sum) "add %[" #sum "], %[" #sum "], %[step]\n"
#define MULTIPLY(product) "mul %[" #product "], %[" #product "], %[step]\n"
#define REPEAT(times, body)                                                                        \
    "1: .rept " #times "\n" body ".endr\n subs %[laps], %[laps], #1\n b.ne 1b"
#endif

void sb_add_in_chain(uint64_t laps) {
    uint64_t a = 0;
    __asm__ volatile(REPEAT(64, ADD(a))
                     : [a] "+&r"(a), [laps] "+&r"(laps)
                     : [step] "r"(laps)
                     : "cc");
}

#define IN_PARALLEL(STEP)                                                                          \
    uint64_t a = 1, b = 1, c = 1, d = 1, e = 1, f = 1, g = 1, h = 1;                               \
    __asm__ volatile(REPEAT(8, STEP(a) STEP(b) STEP(c) STEP(d) STEP(e) STEP(f) STEP(g) STEP(h))    \
                     : [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c), [d] "+&r"(d), [e] "+&r"(e),       \
                       [f] "+&r"(f), [g] "+&r"(g), [h] "+&r"(h), [laps] "+&r"(laps)                \
                     : [step] "r"(laps)                                                            \
                     : "cc")

void sb_add_in_parallel(uint64_t laps) {
    IN_PARALLEL(ADD);
}

void sb_multiply_in_parallel(uint64_t laps) {
    IN_PARALLEL(MULTIPLY);
}

/* The fastest round is the one that nothing interrupted. */
double sb_core_clock_ghz(void) {
    int64_t fastest = INT64_MAX;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = sb_now();
        sb_add_in_chain(LAPS);
        int64_t taken = sb_now() - start;
        fastest = taken < fastest ? taken : fastest;
    }
    return fastest > 0 ? (double)(LAPS * SB_ADDS_A_LAP) / (double)fastest : NAN;
}
