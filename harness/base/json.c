#include "harness/base/json.h"

#include "harness/base/text.h"

#include <inttypes.h>
#include <math.h>

static void write_quoted(FILE *out, const char *text) {
    fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)sb_as_utf8(text); *at; at++) {
        if (*at == '"' || *at == '\\')
            fprintf(out, "\\%c", *at);
        else if (*at < ' ')
            fprintf(out, "\\u%04x", *at);
        else
            fputc(*at, out);
    }
    fputc('"', out);
}

static void new_line(const sb_json *json) {
    fprintf(json->out, "\n%*s", (int)json->depth * 2, "");
}

static void begin_value(sb_json *json, const char *key) {
    if (json->has_members)
        fputc(',', json->out);
    if (json->depth > 0)
        new_line(json);
    if (key) {
        write_quoted(json->out, key);
        fputs(": ", json->out);
    }
    json->has_members = true;
}

static void begin_container(sb_json *json, const char *key, char bracket) {
    begin_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_members = false;
}

static void end_container(sb_json *json, char bracket) {
    json->depth--;
    if (json->has_members)
        new_line(json);
    fputc(bracket, json->out);
    json->has_members = true;
    if (json->depth == 0)
        fputc('\n', json->out);
}

void sb_json_begin_object(sb_json *json, const char *key) {
    begin_container(json, key, '{');
}

void sb_json_end_object(sb_json *json) {
    end_container(json, '}');
}

void sb_json_begin_array(sb_json *json, const char *key) {
    begin_container(json, key, '[');
}

void sb_json_end_array(sb_json *json) {
    end_container(json, ']');
}

void sb_json_null(sb_json *json, const char *key) {
    begin_value(json, key);
    fputs("null", json->out);
}

void sb_json_string(sb_json *json, const char *key, const char *value) {
    if (!value) {
        sb_json_null(json, key);
        return;
    }
    begin_value(json, key);
    write_quoted(json->out, value);
}

void sb_json_integer(sb_json *json, const char *key, int64_t value) {
    begin_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void sb_json_unsigned(sb_json *json, const char *key, uint64_t value) {
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void sb_json_real(sb_json *json, const char *key, double value) {
    if (!isfinite(value)) {
        sb_json_null(json, key);
        return;
    }
    begin_value(json, key);
    fprintf(json->out, "%.15g", value);
}

void sb_json_bool(sb_json *json, const char *key, bool value) {
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}
