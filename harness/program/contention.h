/* A program's mutexes, summed up from the interposer's profile (locks/preload/profile.h). */
#ifndef SB_HARNESS_CONTENTION_H
#define SB_HARNESS_CONTENTION_H

#include "harness/program/symbols.h"
#include "locks/preload/profile.h"

#include <stdio.h>

typedef struct {
    uint64_t contended, wait_ns;
    sb_frames frames; /* innermost first, from the first that is no library's wrapper */
} sb_call_site;

typedef struct {
    const char *name;
    uint64_t acquires;
    const sb_profile_record *record;
    SB_LIST(sb_call_site) sites; /* by time waited */
} sb_profiled_mutex;

typedef struct {
    const sb_profile_file *file;
    int64_t wall_ns, cpu_ns;
    uint64_t mutex_count, acquires, contended, wait_ns; /* of all mutexes */
    SB_LIST(sb_profiled_mutex) mutexes;                 /* the first `most`, by time waited */
} sb_contention;

/* The caller sets `file`, `wall_ns` and `cpu_ns`. */
void sb_contention_sum_up(sb_contention *contention, size_t most);

/* In nanoseconds, or NAN if the buckets are empty. */
double sb_buckets_quantile(const uint64_t buckets[SB_PROFILE_BUCKETS], double share);

/* The `stealbench run lock` line that models the hottest mutex, or NULL if none was contended. */
const char *sb_contention_model(const sb_contention *contention);

void sb_contention_print(const sb_contention *contention, FILE *out);
void sb_contention_print_json(const sb_contention *contention, int exit_status, FILE *out);

#endif
