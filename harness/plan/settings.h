/*
 * An experiment as it was typed, in a file or on the command line: sections of settings, with
 * nothing yet checked against a workload.
 */
#ifndef SB_HARNESS_SETTINGS_H
#define SB_HARNESS_SETTINGS_H

#include "harness/plan/profile.h"

enum { SB_MAX_FILE_BYTES = 1 << 20, SB_MAX_LINE_BYTES = 1 << 16, SB_MAX_SETTINGS = 4096 };

typedef struct {
    const char *name;          /* in lower case, without the profile */
    const sb_profile *profile; /* of NAME.PROFILE, or NULL */
    const char *value;
    const char *place; /* "FILE:LINE", or NULL on the command line */
    bool general;      /* it stands in [experiment] */

    /* A default need not suit every comparison, nor an expectation every profile. Either is an
     * error only if it suited none. */
    bool suited;
    const char *complaint;
} sb_setting;

typedef SB_LIST(sb_setting *) sb_settings;

typedef struct {
    const char *name;
    const char *place;
    sb_settings settings;
} sb_section;

typedef struct {
    const char *text;    /* the file as it was read */
    sb_section defaults; /* [experiment] */
    SB_LIST(sb_section *) sections;
} sb_source;

bool sb_source_read(const char *path, sb_source *source, sb_error *error);

bool sb_setting_repeats(const char *name);

/* Refuses a name that the section has already, unless it is one that repeats. */
bool sb_section_add(sb_section *section, const char *name, const char *value, const char *place,
                    sb_error *error);

/* What holds under a profile. Each name comes from the first of these that has it: the section's
 * NAME.PROFILE, its NAME, the defaults' NAME.PROFILE, their NAME. */
sb_settings sb_settings_in_force(const sb_section *defaults, const sb_section *section,
                                 const sb_profile *profile);

/* The first of that name, or NULL. */
sb_setting *sb_settings_find(sb_settings settings, const char *name);
const char *sb_settings_text(sb_settings settings, const char *name, const char *fallback);

/* Splits "key=value key=value", whose values may hold spaces, and in quotes anything. */
bool sb_assignments_parse(const char *text, sb_settings *assignments, sb_error *error);

/* Names go into CSV cells as they are, so none may start as a spreadsheet's formula does. */
bool sb_name_check(const char *what, const char *name, sb_error *error);

#endif
