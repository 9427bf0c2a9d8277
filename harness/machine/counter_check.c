#include "harness/machine/counter_check.h"

#include "harness/base/note.h"
#include "harness/machine/core_clock.h"
#include "workloads/measure/work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 10000000, SCATTERED_BYTES = 16 << 20, SCATTERED_WRITES = 200000 };

/* A step is a shift, an xor, a multiplication and an addition, less what fuses, plus the loop. */
enum { FEWEST_INSTRUCTIONS_A_STEP = 2, MOST_INSTRUCTIONS_A_STEP = 30 };

static void miss_caches_and_branches(void) {
    unsigned char *memory = calloc(SCATTERED_BYTES, 1);
    volatile unsigned char *bytes = memory;
    uint64_t random = 1;
    for (int i = 0; bytes && i < SCATTERED_WRITES; i++) {
        random = sb_work(random, 1);
        if (random >> 63)
            bytes[(random >> 20) % SCATTERED_BYTES]++;
    }
    free(memory);
}

static void check_instructions(sb_counts *counts, unsigned index) {
    uint64_t each_step = counts->values[index] / STEPS;
    if (each_step >= FEWEST_INSTRUCTIONS_A_STEP && each_step <= MOST_INSTRUCTIONS_A_STEP)
        return;
    counts->counted[index] = false;
    counts->remarks[index] = "miscounts a loop of known length";
    SB_NOTE(counts->note, "instructions: %s", counts->remarks[index]);
}

sb_counts sb_counters_check(const sb_events *events) {
    sb_counts counts = {.note = "no memory"};
    sb_counters *counters = events->count ? sb_counters_open(events, false) : NULL;
    if (!counters)
        return counts;
    miss_caches_and_branches();
    sb_counters_start(counters);
    sb_work_keep(sb_work((uintptr_t)counters, STEPS));
    sb_counters_stop(counters);
    sb_counters_read(counters, 0, &counts);
    sb_counters_close(counters);
    for (unsigned i = 0; i < events->count; i++)
        if (counts.counted[i] && strcmp(events->list[i].column, "instructions") == 0)
            check_instructions(&counts, i);
    return counts;
}

double sb_counters_check_clock(const sb_event *cycles) {
    enum { LAPS = STEPS / SB_ADDS_A_LAP };
    sb_events events = {.count = 1, .list = {*cycles}};
    sb_counters *counters = sb_counters_open(&events, false);
    if (!counters)
        return NAN;
    sb_counts counts;
    sb_counters_start(counters);
    sb_add_in_chain(LAPS);
    sb_counters_stop(counters);
    sb_counters_read(counters, 0, &counts);
    sb_counters_close(counters);
    return counts.counted[0] ? (double)counts.values[0] / (LAPS * SB_ADDS_A_LAP) : NAN;
}
