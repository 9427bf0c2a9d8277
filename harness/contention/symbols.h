/* Names addresses in a program's files, from their symbols and debugging information. */
#ifndef SB_HARNESS_CONTENTION_SYMBOLS_H
#define SB_HARNESS_CONTENTION_SYMBOLS_H

#include "harness/base/text.h"

#include <stdint.h>

typedef struct {
    const char *module;
    uint64_t offset;
    const char *function, *file; /* NULL if unknown */
    int line;
} sb_frame;

typedef SB_LIST(sb_frame) sb_frames;

/* Appends the call that returns to `offset` in the file `module`. A call inside inlined functions
 * gives one frame for each of them, innermost first. */
void sb_frames_append(sb_frames *frames, const char *module, uint64_t offset);

/* "name" or "name+40" for an address inside a variable, or else NULL. */
const char *sb_variable_at(const char *module, uint64_t offset);

/* The same, but "queues[1].lock" if the file tells the types. It searches the whole file. */
const char *sb_member_at(const char *module, uint64_t offset);

/* "function (file.c:25)", or as much of that as is known. */
const char *sb_frame_text(const sb_frame *frame);

#endif
