#ifndef SB_WORKLOADS_RANDOM_H
#define SB_WORKLOADS_RANDOM_H

#include <stdint.h>

/* SplitMix64: any seed will do as the first state. */
static inline uint64_t sb_random_next(uint64_t *state) {
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

#endif
