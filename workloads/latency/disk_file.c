#include "workloads/latency/disk_file.h"

#include "workloads/measure/random.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BLOCKS = 128, WORDS = SB_DISK_BLOCK_SIZE / sizeof(uint64_t) };

/* Random, so that no file system can compress or share the blocks. */
static uint64_t content(uint64_t block, uint64_t word) {
    return sb_random_next(&(uint64_t){block * WORDS + word});
}

int sb_disk_file_read(int descriptor, uint64_t random, sb_disk_block *block) {
    uint64_t index = random % BLOCKS;
    ssize_t count = pread(descriptor, block, sizeof *block, (off_t)(index * sizeof *block));
    if (count < 0)
        return -errno;
    bool is_right = count == sizeof *block && block->words[0] == content(index, 0) &&
                    block->words[WORDS - 1] == content(index, WORDS - 1);
    return is_right ? 0 : -EBADMSG;
}

/* Why the file will not do, or NULL. */
static const char *fill_and_try(int descriptor, sb_disk_block *blocks) {
    for (uint64_t i = 0; i < (uint64_t)BLOCKS * WORDS; i++)
        blocks[i / WORDS].words[i % WORDS] = content(i / WORDS, i % WORDS);
    if (fcntl(descriptor, F_SETFL, O_DIRECT) != 0)
        return "its file system has no direct I/O";
    ssize_t count = write(descriptor, blocks, BLOCKS * sizeof *blocks);
    if (count != BLOCKS * sizeof *blocks)
        return strerror(count < 0 ? errno : ENOSPC);
    struct rusage before, after;
    getrusage(RUSAGE_THREAD, &before);
    int error = sb_disk_file_read(descriptor, 1, blocks);
    getrusage(RUSAGE_THREAD, &after);
    if (error)
        return strerror(-error);
    return after.ru_inblock > before.ru_inblock ? NULL : "its reads reach no device";
}

sb_outcome sb_disk_file_open(int *descriptor, sb_trial *trial) {
    sb_disk_block *blocks = aligned_alloc(sizeof *blocks, BLOCKS * sizeof *blocks);
    if (!blocks)
        return sb_trial_note(trial, SB_FAILED, "out of memory");
    const char *folder = getenv("TMPDIR");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/stealbench-XXXXXX", folder && *folder ? folder : "/var/tmp");
    *descriptor = mkostemp(path, O_CLOEXEC);
    const char *why =
        *descriptor < 0 || unlink(path) != 0 ? strerror(errno) : fill_and_try(*descriptor, blocks);
    free(blocks);
    if (!why)
        return SB_OK;
    if (*descriptor >= 0)
        close(*descriptor);
    return sb_trial_note(trial, SB_SKIPPED,
                         "cannot read from a disk in the temporary folder: %s; set TMPDIR", why);
}
