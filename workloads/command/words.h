/* Splits a command into words. Quotes and backslashes work as in a shell; nothing is expanded. */
#ifndef SB_WORKLOADS_COMMAND_WORDS_H
#define SB_WORKLOADS_COMMAND_WORDS_H

#include <stddef.h>

/* All zeroes is an empty one. */
typedef struct {
    char **items; /* ends with NULL; one allocation holds them and their bytes */
    size_t count;
} sb_words;

/* Replaces each "{threads}" with that number. Returns NULL, or what is wrong with the text. */
const char *sb_words_split(sb_words *words, const char *text, unsigned threads);

#endif
