/*
 * Writes indented JSON to a stream. `key` is the member's name inside an object, and NULL inside an
 * array and for the outermost value. The caller checks the stream for a failed write.
 *
 *     sb_json json = {.out = file};
 *     sb_json_begin_object(&json, NULL);
 *     sb_json_integer(&json, "format", 1);
 *     sb_json_end_object(&json);
 */
#ifndef SB_HARNESS_JSON_H
#define SB_HARNESS_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    unsigned depth;
    bool has_members; /* the innermost open object or array */
} sb_json;

void sb_json_begin_object(sb_json *json, const char *key);
void sb_json_end_object(sb_json *json);
void sb_json_begin_array(sb_json *json, const char *key);
void sb_json_end_array(sb_json *json);

void sb_json_string(sb_json *json, const char *key, const char *value); /* NULL is null */
void sb_json_integer(sb_json *json, const char *key, int64_t value);
void sb_json_unsigned(sb_json *json, const char *key, uint64_t value);
void sb_json_real(sb_json *json, const char *key, double value); /* NAN and infinities are null */
void sb_json_bool(sb_json *json, const char *key, bool value);
void sb_json_null(sb_json *json, const char *key);

#endif
