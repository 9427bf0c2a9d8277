/* Strings and lists of them, held in the arena, and the messages that refuse bad input. */
#ifndef SB_HARNESS_TEXT_H
#define SB_HARNESS_TEXT_H

#include "harness/base/arena.h"

#include <stdbool.h>

#define SB_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

enum { SB_NUMBER_SIZE = 64 };

typedef SB_LIST(const char *) sb_strings;

char *sb_format(const char *format, ...) SB_PRINTF(1);
/* The first `length` bytes of `text`, without the white space around them. */
char *sb_trimmed(const char *text, size_t length);
char *sb_lowered(const char *text);
/* One word for a shell. */
const char *sb_shell_quoted(const char *text);
/* Each of them so, with spaces between. */
const char *sb_shell_line(sb_strings words);
/* With three digits and a unit, such as "1.25 ms". */
const char *sb_duration_text(double nanoseconds);
/* With as few digits as read back to the same number. Returns `buffer`. */
const char *sb_real_spell(double number, char buffer[SB_NUMBER_SIZE]);
/* Cut short for a message. */
const char *sb_excerpt(const char *text);
bool sb_is_utf8(const char *text);
/* With \xNN for each byte that is no part of a UTF-8 character. */
const char *sb_as_utf8(const char *text);
/* If `text` begins with a quotation mark: the one that closes it, as in a shell. Otherwise NULL. */
const char *sb_closing_quote(const char *text);

/* The trimmed parts between any of `separators`, without the empty ones. */
sb_strings sb_split(const char *text, const char *separators);
char *sb_join(sb_strings strings, const char *separator);
/* From an array that ends with NULL, or is NULL. */
sb_strings sb_strings_of(const char *const *array);
/* Ignores letter case. -1 if it is not there. */
int sb_strings_find(sb_strings strings, const char *text);
/* Appends `text` unless it is there, and returns its index. */
size_t sb_strings_add(sb_strings *strings, const char *text);

/* The index of the candidate that `typed` most likely means, or -1 if none is near. */
int sb_nearest(const char *typed, sb_strings candidates);

/* A function that takes an sb_error returns false or NULL after it has set the message. */
typedef struct {
    const char *message;
} sb_error;

#define SB_FAIL(error, ...) ((error)->message = sb_format(__VA_ARGS__), false)

/* "unknown WHAT 'TYPED'", the nearest valid name, and the valid ones. */
const char *sb_unknown(const char *what, const char *typed, sb_strings valid);
#define SB_FAIL_UNKNOWN(error, what, typed, valid)                                                 \
    ((error)->message = sb_unknown(what, typed, valid), false)

/* Puts "PLACE: " before the message, unless `place` is NULL. */
static inline bool sb_fail_at(sb_error *error, const char *place) {
    return place ? SB_FAIL(error, "%s: %s", place, error->message) : false;
}

#endif
