#include "workloads/command/words.h"

#include <ctype.h>
#include <string.h>

static const char placeholder[] = "{threads}";

/* No number of threads is longer than the placeholder, so the words fit where the text does. */
const char *sb_words_split(sb_words *words, const char *text, unsigned threads) {
    char *end = words->bytes, quote = '\0';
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

void sb_words_print(const sb_words *words, FILE *out) {
    for (char *const *word = words->items; *word; word++) {
        bool plain = **word != '\0';
        for (const char *at = *word; *at; at++)
            plain = plain && (isalnum((unsigned char)*at) || strchr("_-+=,./:", *at));
        fputs(plain ? " " : " '", out);
        for (const char *at = *word; *at; at++)
            if (*at == '\'')
                fputs("'\\''", out);
            else
                fputc(*at, out);
        fputs(plain ? "" : "'", out);
    }
}
