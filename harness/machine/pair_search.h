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
    /* What searches may still wait, of at most `most_ns`. Time that was measured on siblings earns
     * some back, so a machine without them is waited for once, and one with them in proportion. */
    int64_t left_ns, most_ns;
    bool promising; /* it has found siblings, and has not since waited all of `most_ns` in vain */
} sb_pair_search;

/* Sleeps for long enough that a host may place the CPUs anew. */
void sb_pair_let_move(void);

/* Probes again if a probe cannot tell, a few times at most. */
sb_probe sb_pair_look(const sb_pair_search *search, const int cpus[2]);

bool sb_pair_is(sb_probe probe, bool siblings);

/* True once the CPUs are as wanted, and held. */
bool sb_pair_find(sb_pair_search *search, const int cpus[2], bool siblings);
void sb_pair_release(void);

void sb_pair_credit(sb_pair_search *search, int64_t measured_ns);
/* Lets a promising search wait for `most_ns` again. */
void sb_pair_renew(sb_pair_search *search);

#endif
