#include "workloads/command/units.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum { HEADING_REACH = 1000, PUNCTUATION_LEAD_BYTE = 0xe2 };

static const double second_ns = 1e9, minute_ns = 60e9;

typedef struct {
    const char *at;
    size_t length;
    bool is_attached; /* to the number */
} word;

static word word_at(const char *at) {
    const unsigned char *end = (const unsigned char *)at;
    while (isalpha(*end) || (*end >= 0x80 && *end != PUNCTUATION_LEAD_BYTE))
        end++;
    return (word){at, (size_t)((const char *)end - at), false};
}

/* Spaces part the `names`. The case of a single letter matters: M is no minute. */
static bool is_one_of(word each, const char *names) {
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] != '\0'))
        if (length == each.length &&
            (length == 1 ? *names == *each.at : strncasecmp(names, each.at, length) == 0))
            return true;
    return false;
}

/* 0 if it is no unit of time. */
static double nanoseconds_in(word unit) {
    static const struct {
        const char *names;
        double ns;
    } units[] = {
        {"ps", 1e-3},
        {"ns nsec nsecs nanos nanosecond nanoseconds", 1},
        {"us \u00b5s \u03bcs usec usecs \u00b5sec \u03bcsec micros microsecond microseconds", 1e3},
        {"ms msec msecs millis millisecond milliseconds", 1e6},
        {"s sec secs second seconds", 1e9},
        {"m min mins minute minutes", 60e9},
        {"h hr hrs hour hours", 3600e9},
        {"d day days", 86400e9}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (is_one_of(unit, units[i].names))
            return units[i].ns;
    return 0;
}

/* In "1.5 +/- 0.1 ms", "1/2/3 ms" and "1-2 ms", the unit comes after the last figure. */
static const char *skip_companions(const char *after) {
    for (;;) {
        size_t gap = strspn(after, " +-/\u00b1");
        if ((*after != '-' && strcspn(after, "/\u00b1") >= gap) ||
            !isdigit((unsigned char)after[gap]))
            return after;
        after += gap + strspn(after + gap, "0123456789.");
    }
}

/* Empty if there is none, or if it names the next figure, as in "1.5 p99 3" or "1.5 min: 1". */
static word word_after(const char *after) {
    const char *at = after + strspn(after, " \t");
    bool is_bracketed = *at == '[' || *at == '(';
    word next = word_at(at + is_bracketed);
    next.is_attached = next.at == after;
    double unit_ns = nanoseconds_in(next);
    const char *end = next.at + next.length, *mark = next.at + strcspn(next.at, " \t\n:=,");
    mark += strspn(mark, " ");
    bool is_label = isdigit((unsigned char)*end) || *end == '_' || *mark == '=' ||
                    (*mark == ':' && (unit_ns == 0 || unit_ns >= minute_ns));
    if (!next.is_attached && (is_label || (is_bracketed && unit_ns == 0)))
        next.length = 0;
    return next;
}

static bool number_follows(word each) {
    const char *end = each.at + each.length;
    return isdigit((unsigned char)end[strspn(end, " \t")]);
}

/* Seconds count only in the number's own line, since most outputs give their whole time in them. */
static double unit_of_heading(const char *text, const char *start) {
    double longest_ns = second_ns;
    for (const char *at = start - 1; at > text && start - at < HEADING_REACH; at--) {
        word each = word_at(at + 1);
        bool is_plural = each.length == 1 && *at == '(' && isalpha((unsigned char)at[-1]);
        double unit_ns = strchr("([_", *at) && !is_plural ? nanoseconds_in(each) : 0;
        if (unit_ns >= 1 && unit_ns <= longest_ns)
            return unit_ns;
        longest_ns = *at == '\n' ? 1e6 : longest_ns;
    }
    return 1e6;
}

const char *sb_scale_latency(const char *text, const char *start, const char *after, double unit_ns,
                             double *number) {
    word unit = word_after(skip_companions(after));
    double own_ns = nanoseconds_in(unit);
    if (*after == '%')
        return "is a percentage";
    if (own_ns > 0 && number_follows(unit) &&
        (isdigit((unsigned char)unit.at[unit.length]) ||
         (own_ns >= minute_ns && *number == floor(*number))))
        return "may be a time in several units";
    if (own_ns == 0 && unit.length && unit.is_attached)
        return "has an unknown unit";
    if (own_ns == 0 && unit.length && unit_ns == 0 && !number_follows(unit))
        return "has an unknown unit (if that word is no unit, set latency_unit)";
    *number *= own_ns > 0 ? own_ns : unit_ns > 0 ? unit_ns : unit_of_heading(text, start);
    return NULL;
}

/* 0 if it cannot be told. A word that stands apart may be any noun. */
static double multiplier_of(word suffix) {
    static const char things[] =
        "B b bit bits byte bytes bps op ops iops flops ips it req reqs rps "
        "qps tps pps msg msgs elem items events rows lines Hz H";
    static const char prefixes[] = "KMGT", *const names[] = {"thousand", "million", "billion"};
    if (suffix.is_attached && is_one_of(suffix, "B b") && suffix.at[1] != '/')
        return 0; /* billions or bytes */
    if (suffix.length == 0 || is_one_of(suffix, things))
        return 1;
    for (int i = 0; i < 3; i++)
        if (is_one_of(suffix, names[i]))
            return pow(1000, i + 1);
    const char *prefix = strchr(prefixes, toupper((unsigned char)*suffix.at));
    word rest = {suffix.at + 1, suffix.length - 1, false};
    bool is_binary = rest.length && *rest.at == 'i' && !is_one_of(rest, things);
    rest = (word){rest.at + is_binary, rest.length - is_binary, false};
    if (!prefix || (rest.length && !is_one_of(rest, things)))
        return !suffix.is_attached;
    bool is_clear = *suffix.at == *prefix || *suffix.at == 'k';
    return is_clear ? pow(is_binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 0;
}

/* The unit of "/min", "per minute" or "rpm" before `end`, or 0. */
static double period_within(const char *at, const char *end) {
    for (; at < end; at += word_at(at).length ? word_at(at).length : 1) {
        if (is_one_of(word_at(at), "rpm qpm opm tpm tpmC nopm"))
            return minute_ns;
        if (is_one_of(word_at(at), "rps qps tps"))
            return second_ns;
        size_t length = *at == '/' ? 1 : strncasecmp(at, "per ", 4) == 0 ? 4 : 0;
        if (length && nanoseconds_in(word_at(at + length)) > 0)
            return nanoseconds_in(word_at(at + length));
    }
    return 0;
}

/* It stands after the number, unless that is the next figure's name, or else before it. */
static double period_of_rate(const char *text, const char *start, const char *after) {
    const char *end = after + strcspn(after, "0123456789,;:=\n"), *label = start;
    while (label > text && !strchr("0123456789\n", label[-1]))
        label--;
    double period_ns = *end == ':' || *end == '=' ? 0 : period_within(after, end);
    period_ns = period_ns > 0 ? period_ns : period_within(label, start);
    return period_ns > 0 ? period_ns : second_ns;
}

const char *sb_scale_amount(const char *text, const char *start, const char *after, bool is_rate,
                            double *number) {
    const char *last = is_rate ? skip_companions(after) : after;
    word suffix = word_after(last);
    double multiplier = multiplier_of(suffix);
    if (*after == '%' || nanoseconds_in(suffix) > 0)
        return *after == '%' ? "is a percentage" : "is a time";
    if (multiplier == 0)
        return "has an unknown suffix";
    if (!is_rate && multiplier == 1 && *number != floor(*number))
        return "is no whole number";
    *number *= multiplier * (is_rate ? second_ns / period_of_rate(text, start, last) : 1);
    return NULL;
}
