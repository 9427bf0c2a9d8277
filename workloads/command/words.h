/* Splits a command into words. Quotes and backslashes work as in a shell; nothing is expanded. */
#ifndef SB_WORKLOADS_COMMAND_WORDS_H
#define SB_WORKLOADS_COMMAND_WORDS_H

#include "workloads/workload.h"

#include <stdio.h>

typedef struct {
    char *items[SB_TEXT_SIZE / 2 + 1]; /* ends with NULL */
    size_t count;
    char bytes[SB_TEXT_SIZE];
} sb_words;

/* Replaces each "{threads}" with that number. Returns NULL, or what is wrong with the text. */
const char *sb_words_split(sb_words *words, const char *text, unsigned threads);

/* Prints each word after a space, so that a shell would read the same words. */
void sb_words_print(const sb_words *words, FILE *out);

#endif
