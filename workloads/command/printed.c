#include "workloads/command/printed.h"

#include "workloads/text_value.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK = 1 << 16, SEARCHED_BYTES = 1 << 20, DIGEST_BITS = 49 };

int64_t sb_printed_digest(int file) {
    static char bytes[CHUNK];
    uint64_t digest = 0;
    ssize_t count;
    for (off_t at = 0; (count = pread(file, bytes, sizeof bytes, at)) > 0; at += count)
        digest = sb_digest(digest, bytes, (size_t)count);
    return (int64_t)((digest ^ digest >> DIGEST_BITS) & ((UINT64_C(1) << DIGEST_BITS) - 1));
}

/* Returns whether the file has more before that. */
static bool read_end(int file, char *text, size_t size) {
    off_t start = lseek(file, 0, SEEK_END) - (off_t)(size - 1);
    ssize_t count = pread(file, text, size - 1, start > 0 ? start : 0);
    for (ssize_t i = 0; i < count; i++)
        if (text[i] == '\0' || text[i] == '\r')
            text[i] = '\n';
    text[count > 0 ? count : 0] = '\0';
    return start > 0;
}

static bool was_typed(const sb_trial *trial, const char *path, size_t length) {
    for (size_t i = 0; trial->workload->params[i]; i++) {
        const char *text =
            trial->workload->params[i]->kind == SB_PARAM_TEXT ? sb_text_of(trial->values[i]) : "";
        if (memmem(text, strlen(text), path, length))
            return true;
    }
    return false;
}

void sb_printed_end(int file, const sb_trial *trial, char *text, size_t size) {
    static const char separators[] = " \t\n'\"`:,;=()[]<>";
    char raw[SB_NOTE_SIZE] = "", *end = text;
    bool is_cut = read_end(file, raw, size < sizeof raw ? size : sizeof raw);
    /* What remains of a word that was cut may be most of a path. */
    for (const char *at = raw + (is_cut ? strcspn(raw, separators) : 0); *at;) {
        size_t length = strcspn(at, separators);
        const char *after = at + (length ? length : 1), *slash = memrchr(at, '/', length);
        if (*at == '/' && slash > at && !was_typed(trial, at, length))
            at = slash + 1;
        for (; at < after; at++)
            if (!isspace((unsigned char)*at))
                *end++ = isprint((unsigned char)*at) ? *at : '?';
            else if (end > text && end[-1] != ' ')
                *end++ = ' ';
    }
    end -= end > text && end[-1] == ' ';
    *end = '\0';
}

const char *sb_pattern_check(const char *pattern) {
    static char complaint[SB_NOTE_SIZE];
    regex_t compiled;
    int error = regcomp(&compiled, pattern, REG_EXTENDED);
    if (error) {
        int used = snprintf(complaint, sizeof complaint, "is no extended regular expression: ");
        regerror(error, &compiled, complaint + used, sizeof complaint - (size_t)used);
        return complaint;
    }
    bool has_group = compiled.re_nsub > 0;
    regfree(&compiled);
    return has_group ? NULL : "needs parentheses around the number, as in 'total: *([0-9.]+)'";
}

static double unit_at(const char *text, double usual_ns) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1},   {"nsec", 1},   {"us", 1e3}, {"usec", 1e3}, {"\u00b5s", 1e3},
                 {"ms", 1e6}, {"msec", 1e6}, {"s", 1e9},  {"sec", 1e9},  {"secs", 1e9}};
    text += strspn(text, " ");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(text, units[i].name, length) == 0 && !isalpha((unsigned char)text[length]))
            return units[i].ns;
    }
    return usual_ns;
}

/* The whole group must be the number, or the number and its unit: "1,234" is not taken for 1. */
static double number_in(const char *line, regmatch_t group, double unit_ns) {
    char text[64], *end;
    int length = (int)(group.rm_eo - group.rm_so);
    if (group.rm_so < 0 || length >= (int)sizeof text)
        return NAN;
    snprintf(text, sizeof text, "%.*s", length, line + group.rm_so);
    double number = strtod(text, &end);
    if (end == text || !isfinite(number) || number < 0 ||
        (end[strspn(end, " ")] && (unit_ns == 0 || unit_at(end, 0) == 0)))
        return NAN;
    return unit_ns > 0 ? number * unit_at(line + group.rm_so + (end - text), unit_ns) : number;
}

double sb_printed_number(int file, const char *pattern, double unit_ns) {
    static char text[SEARCHED_BYTES];
    regex_t compiled;
    if (regcomp(&compiled, pattern, REG_EXTENDED) != 0)
        return NAN;
    read_end(file, text, sizeof text);
    double number = NAN;
    regmatch_t groups[2];
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        if (regexec(&compiled, line, 2, groups, 0) == 0)
            number = number_in(line, groups[1], unit_ns);
    regfree(&compiled);
    return number;
}
