/* Progress on standard error: a bar on a terminal, and elsewhere a line after each fifth. */
#ifndef SB_HARNESS_PROGRESS_H
#define SB_HARNESS_PROGRESS_H

#include "harness/base/text.h"

#include <stdint.h>

typedef struct {
    int64_t started, shown;
    int parts_shown;
    bool terminal, drawn;
} sb_progress;

void sb_progress_start(sb_progress *progress);
void sb_progress_show(sb_progress *progress, size_t trials, double left_ns, const char *label);
/* Call before printing anything else. */
void sb_progress_erase(sb_progress *progress);

/* "45 s", "3 min 20 s" or "2 h 05 min". */
const char *sb_time_span(double nanoseconds);

#endif
