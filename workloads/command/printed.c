#include "workloads/command/printed.h"

#include "workloads/text_value.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { CHUNK = 1 << 16, SEARCHED_BYTES = 1 << 20, DIGEST_BITS = 49, QUOTED_BYTES = 48 };

int64_t sb_printed_digest(int file) {
    static char bytes[CHUNK];
    uint64_t digest = 0;
    ssize_t count;
    for (off_t at = 0; (count = pread(file, bytes, sizeof bytes, at)) > 0; at += count)
        digest = sb_digest(digest, bytes, (size_t)count);
    return (int64_t)((digest ^ digest >> DIGEST_BITS) & ((UINT64_C(1) << DIGEST_BITS) - 1));
}

bool sb_printed_contains(int file, const char *text) {
    static char bytes[CHUNK];
    ssize_t count = pread(file, bytes, sizeof bytes, 0);
    return count > 0 && memmem(bytes, (size_t)count, text, strlen(text));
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
    for (const char *at = pattern; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (at[1] == 'd')
            return "has \\d, which means a plain d in an extended regular expression; write [0-9]";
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

/* Drops a terminal's colours and other commands. The rarer spaces and the apostrophe that some
 * languages put between thousands become plain ones. */
static void make_plain(char *text) {
    static const char *const marks[][2] = {
        {"\u00a0", " "}, {"\u202f", " "}, {"\u2009", " "}, {"\u2019", "'"}};
    char *out = text;
    for (const char *at = text; *at; at++) {
        if (*at == '\033') {
            at += at[1] == '[';
            while (at[1] >= ' ' && at[1] < '@')
                at++;
            at += at[1] >= '@';
            continue;
        }
        char plain = *at;
        for (size_t i = 0; i < sizeof marks / sizeof *marks && !isascii(plain); i++)
            if (strncmp(at, marks[i][0], strlen(marks[i][0])) == 0) {
                at += strlen(marks[i][0]) - 1;
                plain = *marks[i][1];
            }
        *out++ = plain;
    }
    *out = '\0';
}

const char *sb_printed_number(int file, const sb_number_query *query, double *number) {
    static char text[SEARCHED_BYTES], complaint[SB_NOTE_SIZE];
    regex_t compiled;
    if (regcomp(&compiled, query->pattern, REG_EXTENDED) != 0)
        return "is no extended regular expression";
    bool is_cut = read_end(file, text, sizeof text);
    make_plain(text);
    const char *start = NULL, *end = NULL;
    for (char *line = is_cut ? strchrnul(text, '\n') : text; *line;) {
        char *line_end = strchrnul(line, '\n'), last = *line_end;
        regmatch_t groups[2];
        *line_end = '\0';
        if (regexec(&compiled, line, 2, groups, 0) == 0 && groups[1].rm_so >= 0) {
            start = line + groups[1].rm_so;
            end = line + groups[1].rm_eo;
        }
        *line_end = last;
        line = line_end + (last != '\0');
    }
    regfree(&compiled);
    const char *fault = start ? sb_number_read(query, text, start, end, number) : NULL;
    if (!fault)
        return NULL;
    const char *from = start;
    while (from > text && from[-1] != '\n' && start - from < QUOTED_BYTES / 3)
        from--;
    snprintf(complaint, sizeof complaint, "finds '%.*s' in '%.*s', which %s",
             (int)MIN(end - start, QUOTED_BYTES), start,
             (int)MIN(strcspn(from, "\n"), QUOTED_BYTES), from, fault);
    return complaint;
}
