#include "harness/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <iconv.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_NAME = 80, MOST_NAMES_SHOWN = 64 };

char *sb_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = sb_arena_alloc(size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

char *sb_trimmed(const char *text, size_t length) {
    for (; length > 0 && isspace((unsigned char)*text); length--)
        text++;
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return sb_format("%.*s", (int)length, text);
}

char *sb_lowered(const char *text) {
    char *copy = sb_format("%s", text);
    for (char *at = copy; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return copy;
}

const char *sb_shell_quoted(const char *text) {
    bool plain = *text != '\0';
    for (const char *at = text; *at; at++)
        plain = plain && (isalnum((unsigned char)*at) || strchr("_-+=,./:", *at));
    if (plain)
        return text;
    char *quoted = sb_arena_alloc(strlen(text) + 1, 4), *end = quoted;
    *end++ = '\'';
    for (; *text; text++)
        end = *text == '\'' ? mempcpy(end, "'\\''", 4) : mempcpy(end, text, 1);
    *end = '\'';
    return quoted;
}

const char *sb_shell_line(sb_strings words) {
    sb_strings quoted = {0};
    for (size_t i = 0; i < words.count; i++)
        SB_APPEND(quoted, sb_shell_quoted(words.items[i]));
    return sb_join(quoted, " ");
}

const char *sb_excerpt(const char *text) {
    if (strlen(text) <= LONGEST_NAME)
        return text;
    int length = LONGEST_NAME;
    while (length > 0 && ((unsigned char)text[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    return sb_format("%.*s...", length, text);
}

/* The length of the part at its start that is UTF-8. */
static size_t utf8_length(const char *text) {
    char *from = (char *)text, scratch[BUFSIZ];
    while (*from && isascii(*from))
        from++;
    size_t left = strlen(from);
    if (left == 0)
        return (size_t)(from - text);
    iconv_t converter = iconv_open("UTF-8", "UTF-8");
    for (bool goes_on = true; goes_on;)
        goes_on = iconv(converter, &from, &left, &(char *){scratch}, &(size_t){sizeof scratch}) ==
                      (size_t)-1 &&
                  errno == E2BIG;
    iconv_close(converter);
    return (size_t)(from - text);
}

bool sb_is_utf8(const char *text) {
    return !text[utf8_length(text)];
}

const char *sb_as_utf8(const char *text) {
    if (sb_is_utf8(text))
        return text;
    char *escaped = sb_arena_alloc(strlen(text) + 1, 4), *end = escaped;
    while (*text) {
        size_t length = utf8_length(text);
        end = mempcpy(end, text, length);
        text += length;
        if (*text)
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*text++);
    }
    return escaped;
}

const char *sb_closing_quote(const char *text) {
    if (*text != '"' && *text != '\'')
        return NULL;
    const char *at = text + 1;
    for (; *at && *at != *text; at++)
        at += *text == '"' && *at == '\\' && at[1];
    return *at ? at : NULL;
}

sb_strings sb_split(const char *text, const char *separators) {
    sb_strings parts = {0};
    while (*text) {
        size_t length = strcspn(text, separators);
        const char *part = sb_trimmed(text, length);
        if (*part)
            SB_APPEND(parts, part);
        text += length + (text[length] != '\0');
    }
    return parts;
}

char *sb_join(sb_strings strings, const char *separator) {
    size_t size = 1;
    for (size_t i = 0; i < strings.count; i++)
        size += strlen(strings.items[i]) + strlen(separator);
    char *joined = sb_arena_alloc(size, 1), *end = joined;
    for (size_t i = 0; i < strings.count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), strings.items[i]);
    return joined;
}

sb_strings sb_strings_of(const char *const *array) {
    sb_strings strings = {0};
    for (; array && *array; array++)
        SB_APPEND(strings, *array);
    return strings;
}

int sb_strings_find(sb_strings strings, const char *text) {
    for (size_t i = 0; i < strings.count; i++)
        if (strcasecmp(strings.items[i], text) == 0)
            return (int)i;
    return -1;
}

size_t sb_strings_add(sb_strings *strings, const char *text) {
    int index = sb_strings_find(*strings, text);
    if (index >= 0)
        return (size_t)index;
    SB_APPEND(*strings, text);
    return strings->count - 1;
}

/* Edits that turn one name into the other; swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b) {
    size_t rows = strnlen(a, LONGEST_NAME), columns = strnlen(b, LONGEST_NAME);
    size_t edits[LONGEST_NAME + 1][LONGEST_NAME + 1];
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                           edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    return edits[rows][columns];
}

int sb_nearest(const char *typed, sb_strings candidates) {
    const char *lower = sb_lowered(typed);
    int nearest = -1;
    size_t least = strlen(typed) / 3 + 2;
    for (size_t i = 0; i < candidates.count; i++) {
        size_t distance = edit_distance(lower, candidates.items[i]);
        if (distance < least && distance < strlen(typed)) {
            least = distance;
            nearest = (int)i;
        }
    }
    return nearest;
}

const char *sb_unknown(const char *what, const char *typed, sb_strings valid) {
    int nearest = sb_nearest(typed, valid);
    /* A name without its end, as p99 for p99_ns, can be many edits away. */
    for (size_t i = 0; nearest < 0 && strlen(typed) >= 3 && i < valid.count; i++)
        if (strncasecmp(valid.items[i], typed, strlen(typed)) == 0)
            nearest = (int)i;
    sb_strings shown = {valid.items, MIN(valid.count, MOST_NAMES_SHOWN)};
    return sb_format("unknown %s '%s'%s\n  valid: %s%s", what, sb_excerpt(typed),
                     nearest >= 0 ? sb_format("; did you mean '%s'?", valid.items[nearest]) : "",
                     valid.count ? sb_join(shown, ", ") : "none",
                     shown.count < valid.count ? ", ..." : "");
}

const char *sb_duration_text(double nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; nanoseconds >= 999.5 && unit + 1 < SB_COUNT(units); unit++)
        nanoseconds /= 1000;
    return sb_format(nanoseconds >= 999.5 ? "%.0f %s" : "%.3g %s", nanoseconds, units[unit]);
}

const char *sb_real_spell(double number, char buffer[SB_NUMBER_SIZE]) {
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(buffer, SB_NUMBER_SIZE, "%.*g", digits, number);
        if (strtod(buffer, NULL) == number)
            break;
    }
    return buffer;
}
