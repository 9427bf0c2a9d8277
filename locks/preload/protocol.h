/*
 * How stealbench talks to the interposer inside a program. Environment variables go in, and a file
 * that both sides map comes back. Both sides are from the same build.
 */
#ifndef SB_LOCKS_PRELOAD_PROTOCOL_H
#define SB_LOCKS_PRELOAD_PROTOCOL_H

#include <stdatomic.h>
#include <stdint.h>

/* passthrough, mutex, barging, fair or plugin. */
#define SB_PRELOAD_LOCK "STEALBENCH_LOCK"
/* The name of a wait policy. */
#define SB_PRELOAD_WAIT "STEALBENCH_WAIT"
/* The path of the plug-in. */
#define SB_PRELOAD_PLUGIN "STEALBENCH_LOCK_PLUGIN"
/* The path of a file that begins with an sb_tally. It is optional. */
#define SB_PRELOAD_TALLY "STEALBENCH_TALLY"

/* In place of a lock: the profiler, whose file begins with the tally. */
#define SB_PRELOAD_PROFILE "profile"

#define SB_TALLY_MAGIC UINT64_C(0x31796c6c61746273)

/* What the interposer saw, summed over all the processes of a program. */
typedef struct {
    uint64_t magic;
    atomic_bool was_loaded;
    atomic_bool took_a_lock; /* of a kind that the interposer replaces */
    /* Acquires of process-shared, robust and priority mutexes, which stay with glibc. */
    _Atomic uint64_t left_to_glibc;
} sb_tally;

#endif
