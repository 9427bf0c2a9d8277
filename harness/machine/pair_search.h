/*
 * Waits until two CPUs of a virtual machine are siblings, or are not, and keeps them so.
 *
 * The host places a virtual CPU anew when it wakes from idle, and seldom moves a busy one. A search
 * therefore sleeps and probes until the placement is the wanted one. It then holds the two CPUs:
 * on each, a thread of the lowest priority pauses whenever nothing else wants to run.
 */
#ifndef SB_HARNESS_PAIR_SEARCH_H
#define SB_HARNESS_PAIR_SEARCH_H

#include "harness/machine/pair_probe.h"

#include <signal.h>
#include <stdint.h>

typedef struct {
    sb_probe (*probe)(const int cpus[2]);
    const volatile sig_atomic_t *stop; /* not 0 ends a search, as does a pending request to stop */
    int64_t left_ns;                   /* what searches for siblings may still wait */
    bool promising;                    /* a probe has seen siblings since a search last gave up */
} sb_pair_search;

/* Sleeps for long enough that a host may place the CPUs anew. */
void sb_pair_let_move(void);

/* Probes again if a probe cannot tell, a few times at most. */
sb_probe sb_pair_look(const sb_pair_search *search, const int cpus[2]);

bool sb_pair_is(sb_probe probe, bool siblings);

/* True once the CPUs are as wanted, and held. They may be held already. */
bool sb_pair_find(sb_pair_search *search, const int cpus[2], bool siblings);
void sb_pair_release(void);

#endif
