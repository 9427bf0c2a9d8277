/* A nameless file whose reads bypass the page cache, and so block until the device answers. */
#ifndef SB_WORKLOADS_DISK_FILE_H
#define SB_WORKLOADS_DISK_FILE_H

#include "workloads/workload.h"

enum { SB_DISK_BLOCK_SIZE = 16 << 10 };

typedef struct {
    _Alignas(SB_DISK_BLOCK_SIZE) uint64_t words[SB_DISK_BLOCK_SIZE / sizeof(uint64_t)];
} sb_disk_block;

/* In $TMPDIR, or else /var/tmp. SB_SKIPPED where no file there reaches a device. Only SB_OK leaves
 * a descriptor to close. */
sb_outcome sb_disk_file_open(int *descriptor, sb_trial *trial);

/* Reads the block that `random` picks. 0 or -errno; -EBADMSG if it is not what was written. */
int sb_disk_file_read(int descriptor, uint64_t random, sb_disk_block *block);

#endif
