/*
 * Failing allocations and thread creations, and counting what is not given back. The linker sends
 * the calls of the library and of the tests through faults.c; those inside libc stay as they are.
 */
#ifndef SB_TESTS_FAULTS_H
#define SB_TESTS_FAULTS_H

#include <stdbool.h>

/* Starts to count. Call number `first`, from 1, fails (0: none); if `lasting`, so do all later. */
void faults_begin(long first, bool lasting);

/* No more calls fail, but the counting goes on. Returns whether any did. */
bool faults_end(void);

/* Since faults_begin: the calls that could have failed. */
long faults_calls(void);

/* Since faults_begin: blocks and mappings not freed, and threads not joined. */
long faults_live_blocks(void);
long faults_live_threads(void);

/* Runs `scenario` once for each call that it makes, with that call failing, and again with all from
 * there on failing. Each run is a child process, and must call faults_end. `prepare` may be NULL;
 * it runs in the child before the counting starts. Returns how many runs met a failure. */
int faults_sweep(void (*prepare)(void), void (*scenario)(void));

/* A `prepare`. Parkers are recycled but never freed: this makes enough that none is allocated. */
void faults_stock_parkers(void);

#endif
