#include "workloads/command/words.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char placeholder[] = "{threads}";

/* No number of threads is longer than the placeholder, so the words fit where the text does. */
const char *sb_words_split(sb_words *words, const char *text, unsigned threads) {
    size_t length = strlen(text), most = length / 2 + 2;
    free((void *)words->items);
    words->items = (char **)malloc(most * sizeof(char *) + length + 1);
    if (!words->items)
        abort();
    char *end = (char *)(words->items + most), quote = '\0';
    bool in_word = false;
    words->count = 0;
    for (const char *at = text; *at; at++) {
        if (!quote && isspace((unsigned char)*at)) {
            if (in_word)
                *end++ = '\0';
            in_word = false;
            continue;
        }
        if (!in_word)
            words->items[words->count++] = end;
        in_word = true;
        if (strncmp(at, placeholder, strlen(placeholder)) == 0) {
            end += snprintf(end, sizeof placeholder, "%u", threads);
            at += strlen(placeholder) - 1;
        } else if (*at == quote) {
            quote = '\0';
        } else if (!quote && (*at == '"' || *at == '\'')) {
            quote = *at;
        } else if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1])))) {
            *end++ = *++at;
        } else if (!quote && strchr("|&;<>`$", *at)) {
            return "has one of | & ; < > ` $ outside quotes, but no shell reads it; quote the "
                   "character, or write sh -c '...'";
        } else {
            *end++ = *at;
        }
    }
    *end = '\0';
    words->items[words->count] = NULL;
    return quote ? "has a quote that is never closed" : NULL;
}
