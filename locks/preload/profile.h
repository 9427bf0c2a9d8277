/*
 * The file in which the interposer records a program's use of its mutexes, for `stealbench
 * contention`. It is sparse: only the pages that are written take memory.
 *
 *   record     What is known of one mutex in one process. Only the mutex's holder writes it.
 *   sample     An acquire whose hold is timed. It stands for the acquires since the previous one.
 *   site       A place in the program that acquires the mutex.
 *   module     The program's file, or one of its libraries.
 */
#ifndef SB_LOCKS_PRELOAD_PROFILE_H
#define SB_LOCKS_PRELOAD_PROFILE_H

#include "locks/preload/protocol.h"

#include <stealbench/base.h>

enum {
    SB_PROFILE_RECORDS = 16384,
    SB_PROFILE_SITES = 8,
    SB_PROFILE_FRAMES = 6,
    SB_PROFILE_MODULES = 256,
    SB_PROFILE_PATH_SIZE = 1024,
    SB_PROFILE_STEP_BITS = 3, /* 8 buckets for each power of two, up to 2^40 ns */
    SB_PROFILE_BUCKETS = (40 - SB_PROFILE_STEP_BITS + 1) << SB_PROFILE_STEP_BITS
};

typedef struct {
    uint32_t module; /* its index plus 1, or 0 for the heap, a stack or unknown */
    uint64_t offset; /* the address as the module's file gives it */
} sb_profile_address;

typedef struct {
    uint64_t caller; /* the return address of the call that acquires; 0 if the entry is free */
    uint64_t contended, wait_ns;
    /* The return addresses on the stack at one such call, innermost first. */
    sb_profile_address frames[SB_PROFILE_FRAMES];
} sb_profile_site;

/* The part of a record that every acquire touches. */
typedef struct {
    _Alignas(SB_CACHE_LINE) const void *mutex;
    uint64_t process; /* tells a child's copy of a mutex from its parent's */
    uint64_t acquires, next_sample, last_sample;
    uint64_t sample_weight;
} sb_profile_counter;

typedef struct {
    sb_profile_address address;
    int32_t pid;
    uint64_t threads; /* a bit for each thread that was seen, modulo 64 */
    int64_t first_seen, last_seen;
    uint64_t contended, wait_ns, longest_wait_ns;
    uint64_t holds, hold_ns; /* the samples, weighted */
    sb_profile_site sites[SB_PROFILE_SITES];
    uint64_t hold_buckets[SB_PROFILE_BUCKETS], wait_buckets[SB_PROFILE_BUCKETS];
} sb_profile_record;

typedef struct {
    sb_tally tally;
    _Atomic uint64_t processes, record_count, module_count; /* the last two may pass their limits */
    atomic_bool omits_quiet_mutexes;
    /* Contended acquires that found no record left. */
    _Atomic uint64_t unlisted_contended, unlisted_wait_ns;
    struct {
        atomic_bool is_ready;
        char path[SB_PROFILE_PATH_SIZE];
    } modules[SB_PROFILE_MODULES];
    sb_profile_counter counters[SB_PROFILE_RECORDS];
    sb_profile_record records[SB_PROFILE_RECORDS];
} sb_profile_file;

static inline unsigned sb_profile_bucket(uint64_t nanoseconds) {
    unsigned shift =
        63 - SB_PROFILE_STEP_BITS - __builtin_clzll(nanoseconds | 1 << SB_PROFILE_STEP_BITS);
    uint64_t bucket = (shift << SB_PROFILE_STEP_BITS) + (nanoseconds >> shift);
    return bucket < SB_PROFILE_BUCKETS ? (unsigned)bucket : SB_PROFILE_BUCKETS - 1;
}

/* The middle of a bucket, in nanoseconds. */
static inline uint64_t sb_profile_bucket_middle(unsigned bucket) {
    unsigned octave = bucket >> SB_PROFILE_STEP_BITS, shift = octave ? octave - 1 : 0;
    uint64_t start = (uint64_t)(bucket - (shift << SB_PROFILE_STEP_BITS)) << shift;
    return start + (UINT64_C(1) << shift) / 2;
}

#endif
