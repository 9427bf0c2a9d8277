#include "harness/plan/settings.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_NAME = 100 };

bool sb_setting_repeats(const char *name) {
    return strcmp(name, "arm") == 0 || strcmp(name, "cell") == 0 || strcmp(name, "expect") == 0 ||
           strcmp(name, "tests") == 0 || strcmp(name, "require") == 0 || strcmp(name, "term") == 0;
}

static bool is_twice(sb_settings settings, const sb_setting *fresh, sb_error *error) {
    for (size_t i = 0; i < settings.count && !sb_setting_repeats(fresh->name); i++) {
        const sb_setting *old = settings.items[i];
        if (old->profile == fresh->profile && strcmp(old->name, fresh->name) == 0) {
            error->message = sb_format("'%s' is set twice%s; if it takes several values, they go "
                                       "in one list, with commas",
                                       sb_excerpt(fresh->name),
                                       old->place ? sb_format(" (first at %s)", old->place) : "");
            return true;
        }
    }
    return false;
}

bool sb_section_add(sb_section *section, const char *name, const char *value, const char *place,
                    sb_error *error) {
    char *lower = sb_lowered(name), *dot = strchr(lower, '.');
    sb_setting *setting = sb_arena_alloc(1, sizeof *setting);
    *setting = (sb_setting){.name = lower, .value = value, .place = place};
    if (dot && place) {
        *dot = '\0';
        setting->profile = sb_profile_find(dot + 1, error);
        if (!setting->profile)
            return false;
    }
    if (is_twice(section->settings, setting, error))
        return false;
    SB_APPEND(section->settings, setting);
    return true;
}

static bool has(const sb_section *section, const char *name, const sb_profile *profile) {
    for (size_t i = 0; i < section->settings.count; i++)
        if (section->settings.items[i]->profile == profile &&
            strcmp(section->settings.items[i]->name, name) == 0)
            return true;
    return false;
}

static void add_in_force(sb_settings *in_force, const sb_section *section,
                         const sb_profile *profile) {
    sb_settings earlier = *in_force;
    for (size_t i = 0; i < section->settings.count; i++) {
        sb_setting *setting = section->settings.items[i];
        bool applies =
            setting->profile ? setting->profile == profile : !has(section, setting->name, profile);
        if (applies && !sb_settings_find(earlier, setting->name))
            SB_APPEND(*in_force, setting);
    }
}

sb_settings sb_settings_in_force(const sb_section *defaults, const sb_section *section,
                                 const sb_profile *profile) {
    sb_settings in_force = {0};
    add_in_force(&in_force, section, profile);
    add_in_force(&in_force, defaults, profile);
    return in_force;
}

sb_setting *sb_settings_find(sb_settings settings, const char *name) {
    for (size_t i = 0; i < settings.count; i++)
        if (strcmp(settings.items[i]->name, name) == 0)
            return settings.items[i];
    return NULL;
}

const char *sb_settings_text(sb_settings settings, const char *name, const char *fallback) {
    const sb_setting *setting = sb_settings_find(settings, name);
    return setting ? setting->value : fallback;
}

/* Where the key starts that stands before `equals`, looking no further back than `text`. */
static const char *key_start(const char *text, const char *equals) {
    const char *at = equals;
    while (at > text && isspace((unsigned char)at[-1]))
        at--;
    while (at > text && !isspace((unsigned char)at[-1]) && at[-1] != ',')
        at--;
    return at;
}

/* Returns where the value that starts at `text` ends. `*value` is NULL unless there is exactly one.
 * An '=' in its first word belongs to it, as in env=NAME=value. */
static const char *read_value(const char *text, const char **value) {
    const char *close = sb_closing_quote(text);
    if (close) {
        *value = sb_format("%.*s", (int)(close - text - 1), text + 1);
        return close + 1 + strspn(close + 1, " \t,");
    }
    const char *next = strchr(text, '=');
    while (next && key_start(text, next) == text)
        next = strchr(next + 1, '=');
    const char *end = next ? key_start(text, next) : strchr(text, '\0');
    sb_strings values = sb_split(sb_trimmed(text, (size_t)(end - text)), ",");
    *value = values.count == 1 ? values.items[0] : NULL;
    return end;
}

bool sb_assignments_parse(const char *text, sb_settings *assignments, sb_error *error) {
    sb_section parsed = {0};
    for (const char *at = sb_trimmed(text, strlen(text)); *at;) {
        const char *equals = strchr(at, '='), *value;
        if (!equals || equals == at || key_start(at, equals) != at)
            return SB_FAIL(error, "expected key=value, not '%s'", sb_excerpt(at));
        const char *key = sb_trimmed(at, (size_t)(equals - at));
        at = read_value(equals + 1, &value);
        if (!value)
            return SB_FAIL(error, "%s takes exactly one value here", sb_excerpt(key));
        if (!sb_section_add(&parsed, key, value, NULL, error))
            return false;
    }
    *assignments = parsed.settings;
    return true;
}

bool sb_name_check(const char *what, const char *name, sb_error *error) {
    if (!*name || strlen(name) > LONGEST_NAME)
        return SB_FAIL(error, "%s '%s' must have 1 to %d bytes", what, sb_excerpt(name),
                       LONGEST_NAME);
    if (strchr("=+-@", *name))
        return SB_FAIL(error, "%s '%s' must not start with '%c', as a spreadsheet's formula does",
                       what, name, *name);
    for (const char *at = name; *at; at++)
        if (iscntrl((unsigned char)*at))
            return SB_FAIL(error, "%s '%s' holds a control character", what, name);
    return true;
}
