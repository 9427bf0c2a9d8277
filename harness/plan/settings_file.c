/*
 * Reads an experiment file through inih. The line reader keeps three things from it: headings,
 * because inih shortens them and drops empty sections; continued values, because it takes every
 * indented line for one; and the text of a value, because how long that may be and what starts a
 * comment in it depend on how a distribution has compiled inih.
 */
#include "harness/plan/settings.h"

#include "workloads/workload.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *path;
    const char *rest; /* of the file's text */
    unsigned line, entries;
    sb_source *source;
    sb_section *section;
    sb_setting *latest; /* in this section */
    const char *value;  /* of the line that inih is parsing */
    size_t indent, latest_indent;
    sb_error error;
} reader;

static const char *place_of(const reader *in) {
    return sb_format("%s:%u", in->path, in->line);
}

static bool is_prose(const char *name) {
    static const char *const names[] = {"title", "advice", "claim", "decides",
                                        "tests", "term",   NULL};
    return sb_strings_find(sb_strings_of(names), sb_trimmed(name, strcspn(name, "."))) >= 0;
}

static bool is_text_key(const char *name) {
    const char *key = sb_lowered(sb_trimmed(name, strcspn(name, ".")));
    for (const sb_workload *const *workload = sb_workloads; *workload; workload++) {
        int index = sb_param_index(*workload, key);
        if (index >= 0 && (*workload)->params[index]->kind == SB_PARAM_TEXT)
            return true;
    }
    return false;
}

/* In a command or a pattern only a '#' that begins a word starts a comment, as in a shell. */
static const char *text_without_comment(const char *value) {
    const char *at = value;
    while (*at && !(*at == '#' && (at == value || isspace((unsigned char)at[-1])))) {
        const char *close = sb_closing_quote(at);
        at = (close ? close : at) + 1;
    }
    return sb_trimmed(value, (size_t)(at - value));
}

/* In prose only a mark with a space on both sides starts a comment: "lock #1; or not" stays. */
static const char *without_comment(const char *name, const char *value) {
    if (is_text_key(name))
        return text_without_comment(value);
    bool prose = is_prose(name);
    const char *at = value;
    for (; *at; at++)
        if (!prose && *at == '=' && sb_closing_quote(at + 1))
            at = sb_closing_quote(at + 1);
        else if ((*at == '#' || *at == ';') &&
                 (prose ? at > value && isspace((unsigned char)at[-1]) &&
                              isspace((unsigned char)at[1])
                        : *at == '#' || at == value || isspace((unsigned char)at[-1])))
            break;
    return sb_trimmed(value, (size_t)(at - value));
}

static bool open_section(reader *in, const char *line) {
    const char *close = strrchr(without_comment("", line), ']');
    if (!close || close[1])
        return SB_FAIL(&in->error, "expected [name], not '%s'", sb_excerpt(line));
    const char *name = sb_lowered(sb_trimmed(line + 1, strcspn(line + 1, "]")));
    if (!sb_name_check("the section name", name, &in->error))
        return false;
    bool is_defaults = strcmp(name, "experiment") == 0;
    const char *earlier = is_defaults ? in->source->defaults.place : NULL;
    for (size_t i = 0; i < in->source->sections.count; i++)
        if (strcmp(in->source->sections.items[i]->name, name) == 0)
            earlier = in->source->sections.items[i]->place;
    if (earlier)
        return SB_FAIL(&in->error, "section [%s] appears twice (first at %s)", name, earlier);
    in->section = is_defaults ? &in->source->defaults : sb_arena_alloc(1, sizeof *in->section);
    in->section->name = name;
    in->section->place = place_of(in);
    in->latest = NULL;
    if (!is_defaults)
        SB_APPEND(in->source->sections, in->section);
    return true;
}

static bool continues_value(const reader *in, const char *line) {
    if (!in->latest)
        return false;
    const char *after_name = line + strcspn(line, " \t=");
    bool deeper = in->indent > in->latest_indent;
    if (after_name[strspn(after_name, " \t")] == '=')
        return deeper &&
               (sb_setting_repeats(in->latest->name) || strcmp(in->latest->name, "baseline") == 0);
    size_t length = strlen(in->latest->value);
    return deeper || (length > 0 && in->latest->value[length - 1] == ',');
}

static bool continue_value(reader *in, const char *line) {
    sb_setting *setting = in->latest;
    setting->value = sb_format("%s%s%s", setting->value, *setting->value ? " " : "",
                               without_comment(setting->name, line));
    return strlen(setting->value) <= SB_MAX_LINE_BYTES ||
           SB_FAIL(&in->error, "the value is longer than %d bytes", SB_MAX_LINE_BYTES);
}

/* Deals with a trimmed line, or leaves it in `for_inih`. */
static bool sort_line(reader *in, const char *line, char *for_inih, size_t size) {
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (strlen(line) > SB_MAX_LINE_BYTES)
        return SB_FAIL(&in->error, "the line is longer than %d bytes", SB_MAX_LINE_BYTES);
    if (++in->entries > SB_MAX_SETTINGS)
        return SB_FAIL(&in->error, "the file has more than %d lines of settings", SB_MAX_SETTINGS);
    if (!sb_is_utf8(line))
        return SB_FAIL(&in->error, "the line is not UTF-8; save the file as UTF-8");
    if (*line == '[')
        return open_section(in, line);
    if (continues_value(in, line))
        return continue_value(in, line);
    if (!strpbrk(line + 1, "=:") || strchr("=:", *line))
        return SB_FAIL(&in->error, "expected name = value, not '%s'", sb_excerpt(line));
    size_t name_end = strcspn(line, "=:");
    in->value = sb_trimmed(line + name_end + 1, strlen(line + name_end + 1));
    return (size_t)snprintf(for_inih, size, "%s=\n", sb_trimmed(line, name_end)) < size ||
           SB_FAIL(&in->error, "expected name = value, not '%s'", sb_excerpt(line));
}

static char *next_line(char *buffer, int size, void *stream) {
    reader *in = stream;
    if (!*in->rest || in->error.message)
        return NULL;
    size_t length = strcspn(in->rest, "\r\n");
    const char *line = sb_trimmed(in->rest, length);
    in->indent = strspn(in->rest, " \t");
    in->rest += length;
    in->rest += *in->rest == '\r';
    in->rest += *in->rest == '\n';
    in->line++;
    *buffer = '\0';
    return sort_line(in, line, buffer, (size_t)size) ? buffer : NULL;
}

/* Other INI dialects put values in quotes. */
static const char *unquoted(const char *value) {
    const char *close = *value == '"' ? strchr(value + 1, '"') : NULL;
    return close && !close[1] ? sb_trimmed(value + 1, (size_t)(close - value - 1)) : value;
}

static int take_setting(void *user, const char *section, const char *name, const char *value) {
    (void)section;
    reader *in = user;
    value = unquoted(without_comment(name, in->value));
    if (!sb_section_add(in->section, name, value, place_of(in), &in->error))
        return 0;
    in->latest = in->section->settings.items[in->section->settings.count - 1];
    in->latest->general = in->section == &in->source->defaults;
    in->latest_indent = in->indent;
    return 1;
}

/* Text pasted from a web page has no-break spaces, which look like any other. */
static char *with_plain_spaces(char *text) {
    static const char no_break[] = "\u00a0";
    char *end = text;
    for (const char *at = text; *at;)
        if (strncmp(at, no_break, strlen(no_break)) == 0) {
            *end++ = ' ';
            at += strlen(no_break);
        } else {
            *end++ = *at++;
        }
    *end = '\0';
    return text;
}

static bool read_text(const char *path, const char **text, sb_error *error) {
    static char bytes[SB_MAX_FILE_BYTES + 1];
    FILE *file = fopen(path, "re");
    if (!file)
        return SB_FAIL(error, "%s", strerror(errno));
    size_t size = fread(bytes, 1, sizeof bytes, file);
    int failure = ferror(file) ? errno : 0;
    fclose(file);
    if (failure)
        return SB_FAIL(error, "%s", strerror(failure));
    if (size > SB_MAX_FILE_BYTES)
        return SB_FAIL(error, "the file is larger than %d bytes", SB_MAX_FILE_BYTES);
    if (memchr(bytes, '\0', size))
        return SB_FAIL(error, "the file is UTF-16 or binary; save it as UTF-8 text");
    const char *whole = with_plain_spaces(sb_format("%.*s", (int)size, bytes)), *mark = "\ufeff";
    *text = whole + (strncmp(whole, mark, strlen(mark)) == 0 ? strlen(mark) : 0);
    return true;
}

bool sb_source_read(const char *path, sb_source *source, sb_error *error) {
    *source = (sb_source){0};
    reader in = {.path = path, .source = source, .section = &source->defaults};
    if (!read_text(path, &in.rest, error))
        return sb_fail_at(error, path);
    source->text = in.rest;
    if (ini_parse_stream(next_line, &in, take_setting, &in) == 0 && !in.error.message) {
        source->defaults.place = source->defaults.place ? source->defaults.place : path;
        return true;
    }
    return SB_FAIL(error, "%s: %s", place_of(&in),
                   in.error.message ? in.error.message : "expected name = value");
}
