/* The process's one epoll instance, and the thread that sleeps on it. Events are edge-triggered, so
 * a descriptor is registered once and not for each wait. Nothing here parks. */
#ifndef SB_POOL_IO_POLLER_H
#define SB_POOL_IO_POLLER_H

#include <stdint.h>

/* Runs on the poller's thread or on a carrier, perhaps after the descriptor has been removed. */
typedef void sb_poller_handler(uint64_t key, uint32_t events);

/* Does nothing if it runs already. After a failure it holds nothing and may be tried again. */
int sb_poller_start(sb_poller_handler *handler);

/* Watches for input and hang-ups. -EPERM for what epoll cannot watch, such as a regular file. */
int sb_poller_add(int descriptor, uint64_t key);

/* From now on also for room to write, which is reported at once if there is some. */
int sb_poller_watch_output(int descriptor, uint64_t key);

/* Needed before close: a duplicate of the descriptor would keep it registered. */
void sb_poller_remove(int descriptor);

/* For the child of a fork, which has no such thread and must leave its parent's instance alone. */
void sb_poller_forget(void);

#endif
