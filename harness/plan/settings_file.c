/* Reads an experiment file. No INI library fits: what starts a comment depends on the key, since
 * values may be prose or commands, and an indented line may begin a new setting. */
#include "harness/plan/settings.h"

#include "workloads/workload.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    const char *path;
    const char *rest; /* of the file's text */
    unsigned line, entries;
    sb_source *source;
    sb_section *section;
    sb_setting *latest; /* in this section */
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

/* Other INI dialects put values in quotes. */
static const char *unquoted(const char *value) {
    const char *close = *value == '"' ? strchr(value + 1, '"') : NULL;
    return close && !close[1] ? sb_trimmed(value + 1, (size_t)(close - value - 1)) : value;
}

static bool take_setting(reader *in, const char *line) {
    size_t name_end = strcspn(line, "=:");
    if (name_end == 0 || !line[name_end])
        return SB_FAIL(&in->error, "expected name = value, not '%s'", sb_excerpt(line));
    const char *name = sb_trimmed(line, name_end), *rest = line + name_end + 1;
    const char *value = unquoted(without_comment(name, sb_trimmed(rest, strlen(rest))));
    if (!sb_section_add(in->section, name, value, place_of(in), &in->error))
        return false;
    in->latest = in->section->settings.items[in->section->settings.count - 1];
    in->latest->general = in->section == &in->source->defaults;
    in->latest_indent = in->indent;
    return true;
}

static bool take_line(reader *in, const char *line) {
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
    return continues_value(in, line) ? continue_value(in, line) : take_setting(in, line);
}

/* Trimmed. */
static const char *next_line(reader *in) {
    size_t length = strcspn(in->rest, "\r\n");
    const char *line = sb_trimmed(in->rest, length);
    in->indent = strspn(in->rest, " \t");
    in->rest += length;
    in->rest += *in->rest == '\r';
    in->rest += *in->rest == '\n';
    in->line++;
    return line;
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
    while (*in.rest)
        if (!take_line(&in, next_line(&in)))
            return SB_FAIL(error, "%s: %s", place_of(&in), in.error.message);
    source->defaults.place = source->defaults.place ? source->defaults.place : path;
    return true;
}
