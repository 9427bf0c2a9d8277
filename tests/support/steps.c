#include "tests/support/steps.h"

static _Thread_local uint64_t steps;

void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void) {
    steps++;
}

uint64_t steps_taken(void) {
    return steps;
}
