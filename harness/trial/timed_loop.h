/* Google Benchmark chooses the iteration counts; the clock and everything else stay with us. */
#ifndef SB_HARNESS_TIMED_LOOP_H
#define SB_HARNESS_TIMED_LOOP_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs one window. Returns its nanoseconds, or a negative number to end the loop. */
typedef int64_t sb_window_function(void *context, uint64_t iterations);

/* Has Google Benchmark survey the machine, which can take a second, so that no child has to. */
void sb_timed_loop_prepare(void);

/* Calls `window` on this thread with growing counts, until one call lasts at least three quarters
 * of `window_ns`.  */
void sb_timed_loop(sb_window_function *window, void *context, int64_t window_ns);

#ifdef __cplusplus
}
#endif

#endif
