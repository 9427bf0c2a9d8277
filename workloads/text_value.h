/*
 * The value of a text key is a digest of the text, and each process has a table of the texts that
 * it has seen. So values can be copied, compared and hashed as numbers are, and the same text has
 * the same value in a resumed study. The empty text is 0. Only one thread may add to the table.
 */
#ifndef SB_WORKLOADS_TEXT_VALUE_H
#define SB_WORKLOADS_TEXT_VALUE_H

#include "workloads/workload.h"

/* Keeps a copy of `text` until the process ends. */
sb_value sb_text_value(const char *text);

/* `value` came from sb_text_value in this process. */
const char *sb_text_of(sb_value value);

/* Continues a digest, which starts as 0, over more bytes. It protects against accidents only. */
uint64_t sb_digest(uint64_t digest, const void *bytes, size_t size);

#endif
