/* What the locks that are built on the synchronizer need of sync.c, beyond its public calls. */
#ifndef SB_LOCKS_SYNC_WAIT_H
#define SB_LOCKS_SYNC_WAIT_H

#include "locks/sync_queue.h"

/* The slow path of an acquire, after one failed try. */
int sb_sync_contend(sb_sync *sync, sb_sync_mode mode, uint32_t amount, bool interruptible,
                    int64_t deadline);

/* Acquires through a node that another thread has queued, or is about to. The rule must not fail.
 */
void sb_sync_acquire_queued(sb_sync *sync, sb_sync_node *node);

#endif
