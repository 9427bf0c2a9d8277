/* Google Benchmark as a front end: its flags, repetitions and reports, over our measurements. */
#ifndef SB_HARNESS_GBENCH_H
#define SB_HARNESS_GBENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    double wall_ns, cpu_ns;
} sb_op_cost;

typedef struct {
    const char *name, *label;
    /* Measures about `ops` operations, or more. After a false, the benchmark is left out of the
     * reports and this is not called again. */
    bool (*measure)(void *context, uint64_t ops, sb_op_cost *cost);
    void *context;
} sb_gbench;

typedef enum {
    SB_GBENCH_DONE,
    SB_GBENCH_EMPTY,     /* every benchmark that ran was left out */
    SB_GBENCH_UNWRITTEN, /* these two have printed why */
    SB_GBENCH_REFUSED
} sb_gbench_outcome;

sb_gbench_outcome sb_gbench_run(const char *const *flags, size_t flag_count,
                                const sb_gbench *benchmarks, size_t count);

void sb_gbench_print_flags(void);

#ifdef __cplusplus
}
#endif

#endif
