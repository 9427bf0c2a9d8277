#include "harness/base/csv_reader.h"

/* The record's line feed, or NULL. A doubled quote leaves the quotes and enters them again. */
static const char *find_line_end(const char *at, const char *end) {
    for (bool quoted = false; at < end; at++) {
        quoted ^= *at == '"';
        if (*at == '\n' && !quoted)
            return at;
    }
    return NULL;
}

/* The arena frees nothing, so all records share one buffer. */
static void make_room(sb_csv_reader *reader, size_t length) {
    if (length < reader->room)
        return;
    reader->room = 2 * length + 1;
    reader->bytes = sb_arena_alloc(reader->room, 1);
    reader->cells.items = (const char **)sb_arena_alloc(reader->room, sizeof(const char *));
}

bool sb_csv_read(sb_csv_reader *reader) {
    const char *start = reader->at, *line_end = find_line_end(start, reader->end);
    if (!line_end)
        return false;
    const char *end = line_end - (line_end > start && line_end[-1] == '\r');
    make_room(reader, (size_t)(end - start));
    char *out = reader->bytes;
    reader->cells.items[0] = out;
    reader->cells.count = 1;
    bool quoted = false;
    for (const char *at = start; at < end; at++) {
        if (*at == '"' && quoted && at[1] == '"') {
            *out++ = *at++;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (*at == ',' && !quoted) {
            *out++ = '\0';
            reader->cells.items[reader->cells.count++] = out;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    reader->at = line_end + 1;
    return true;
}
