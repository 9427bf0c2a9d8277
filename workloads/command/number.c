#include "workloads/command/number.h"

#include "workloads/command/units.h"

#include <ctype.h>
#include <langinfo.h>
#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMBER = 64 };

static const char digits[] = "0123456789";

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_among(char c, const char *set) {
    return c && strchr(set, c);
}

/* A comma, a colon or a space between digits may as well part two numbers. It does if the pattern
 * says so. */
static bool parts_numbers_before(const char *pattern, char separator) {
    for (const char *at = pattern; *at && *at != '('; at += 1 + (*at == '\\' && at[1]))
        if (separator == ' ' ? is_digit(*at) : *at == separator)
            return true;
    return false;
}

static bool parts_numbers_after(const char *pattern, char separator) {
    const char after_group[] = {')', separator, '\0'};
    return strstr(pattern, after_group) || (separator == ',' && strstr(pattern, ",("));
}

/* Whether the digits that end before `at` could be the first group of thousands. */
static bool is_short_integer(const char *text, const char *at) {
    const char *first = at;
    while (first > text && is_digit(first[-1]))
        first--;
    return at - first <= 3 &&
           (first == text || !(isalpha((unsigned char)first[-1]) || first[-1] == '.'));
}

static bool begins_earlier(const char *pattern, const char *text, const char *start) {
    char before[3] = ""; /* nearest first */
    for (int i = 0; i < 3 && start - i > text; i++)
        before[i] = start[-1 - i];
    if (is_digit(before[0]))
        return true;
    if (is_among(before[0], "+-") && is_among(before[1], "eE") && is_digit(before[2]))
        return true;
    if (!is_digit(before[1])) /* a sign, or a point without a zero */
        return is_among(before[0], "-.") && (!before[1] || is_among(before[1], " \t\n=:("));
    if (before[0] == ' ' && (strspn(start, digits) != 3 || !is_short_integer(text, start - 1)))
        return false;
    return is_among(before[0], ",: ")
               ? !parts_numbers_before(pattern, before[0])
               : is_among(before[0], ".'_") || isalpha((unsigned char)before[0]);
}

static bool goes_on(const char *pattern, const char *text, const char *after) {
    if (*after == ' ' && (strspn(after + 1, digits) != 3 || !is_short_integer(text, after)))
        return false;
    return is_among(*after, ",: ") && is_digit(after[1]) && !parts_numbers_after(pattern, *after);
}

static bool users_decimal_mark_is_comma(void) {
    locale_t locale = newlocale(LC_NUMERIC_MASK, "", (locale_t)0);
    if (!locale)
        return false;
    bool is_comma = *nl_langinfo_l(RADIXCHAR, locale) == ',';
    freelocale(locale);
    return is_comma;
}

/* Leaves what strtod reads of "1,234.5", "1.234,5", "0,5" or "1 234". */
static const char *drop_separators(char *number) {
    char *mark = NULL, *out = number;
    for (char *at = number; (at = strpbrk(at, ".,")); at++)
        mark = at;
    if (mark && strchr(number, *mark) != mark)
        mark = NULL;
    if (mark && *mark == ',' && strspn(number, digits) == (size_t)(mark - number) &&
        mark - number <= 3 && *number != '0' && strspn(mark + 1, digits) == 3) {
        if (users_decimal_mark_is_comma())
            return "has a comma that may mark decimals or thousands (set LC_ALL=C)";
        mark = NULL;
    }
    for (const char *at = number; *at; at++)
        if (at == mark || !is_among(*at, ".,'_ "))
            *out++ = (char)(at == mark ? '.' : *at);
        else if (strspn(at + 1, digits) != 3)
            return "is not one number";
    *out = '\0';
    return NULL;
}

/* It follows a number beyond the group's `end`, wherever there can be no doubt. */
static const char *end_of_number(const char *at, const char *end) {
    while (is_digit(*at) || (is_among(*at, at + 1 < end ? ".'_, " : ".'_") && is_digit(at[1])))
        at++;
    if (!is_among(*at, "eE"))
        return at;
    const char *exponent = at + 1 + is_among(at[1], "+-");
    return is_digit(*exponent) ? exponent + strspn(exponent, digits) : at;
}

const char *sb_number_read(const sb_number_query *query, const char *text, const char *start,
                           const char *end, double *number) {
    start += strspn(start, " \t+");
    const char *after = end_of_number(start, end);
    char plain[LONGEST_NUMBER] = "";
    if (start >= end || after == start || after - start >= LONGEST_NUMBER)
        return "is no number";
    if (begins_earlier(query->pattern, text, start) || goes_on(query->pattern, text, after))
        return "may be only a part of a number (put all of it into the parentheses)";
    memcpy(plain, start, (size_t)(after - start));
    const char *fault = drop_separators(plain);
    if (fault)
        return fault;
    *number = strtod(plain, NULL);
    fault = query->kind == SB_NUMBER_LATENCY
                ? sb_scale_latency(text, start, after, query->unit_ns, number)
                : sb_scale_amount(text, start, after, query->kind == SB_NUMBER_RATE, number);
    return fault || isfinite(*number) ? fault : "is too large";
}
