/* The timeline, in the JSON of Chrome's trace events, which Perfetto opens. It is written as the
 * program runs. Without an open timeline, these do nothing. */
#ifndef SB_HARNESS_CONTENTION_PERFETTO_H
#define SB_HARNESS_CONTENTION_PERFETTO_H

#include "harness/contention/watch.h"

enum { SB_PERFETTO_MOST_WAITS = 1000000 };

/* Both return false with errno set. */
bool sb_perfetto_open(sb_watch *watch, const char *path);
bool sb_perfetto_close(sb_watch *watch);

/* The thread's latest wait. `waker` may be NULL. */
void sb_perfetto_wait(sb_watch *watch, const sb_watched_thread *thread, int64_t length,
                      const sb_watched_thread *waker);

/* How many CPUs were busy in this interval. */
void sb_perfetto_cpus(sb_watch *watch, double busy);

/* Names a thread's track. Closing does it for those that still have an entry. */
void sb_perfetto_thread(sb_watch *watch, const sb_watched_thread *thread);

#endif
