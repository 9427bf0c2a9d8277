#include "harness/base/csv.h"

#include "harness/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void put(sb_csv *csv, char byte) {
    if (csv->length == csv->capacity) {
        csv->bytes = sb_arena_grow(csv->bytes, csv->length, 1);
        csv->capacity = csv->length ? 2 * csv->length : 1;
    }
    csv->bytes[csv->length++] = byte;
}

static void put_cell(sb_csv *csv, const char *text, bool is_formula) {
    bool quoted = strpbrk(text, ",\"\r\n") != NULL;
    if (csv->cells++ > 0)
        put(csv, ',');
    if (quoted)
        put(csv, '"');
    if (is_formula)
        put(csv, '\'');
    for (; *text; text++) {
        if (*text == '"')
            put(csv, '"');
        put(csv, *text);
    }
    if (quoted)
        put(csv, '"');
}

void sb_csv_clear(sb_csv *csv) {
    csv->length = csv->cells = 0;
}

void sb_csv_text(sb_csv *csv, const char *text) {
    put_cell(csv, sb_as_utf8(text), *text && strchr("=+-@\t\r", *text));
}

void sb_csv_plain(sb_csv *csv, const char *text) {
    put_cell(csv, text, false);
}

void sb_csv_integer(sb_csv *csv, int64_t number) {
    char text[SB_NUMBER_SIZE];
    snprintf(text, sizeof text, "%" PRId64, number);
    sb_csv_plain(csv, text);
}

void sb_csv_unsigned(sb_csv *csv, uint64_t number) {
    char text[SB_NUMBER_SIZE];
    snprintf(text, sizeof text, "%" PRIu64, number);
    sb_csv_plain(csv, text);
}

void sb_csv_real(sb_csv *csv, double number) {
    char text[SB_NUMBER_SIZE];
    sb_csv_plain(csv, isfinite(number) ? sb_real_spell(number, text) : "");
}

void sb_csv_end(sb_csv *csv) {
    put(csv, '\r');
    put(csv, '\n');
}

int sb_csv_write(const sb_csv *csv, int descriptor) {
    for (size_t done = 0; done < csv->length;) {
        ssize_t written = write(descriptor, csv->bytes + done, csv->length - done);
        if (written >= 0) {
            done += (size_t)written;
        } else if (errno != EINTR) {
            int failure = errno;
            off_t end = done ? lseek(descriptor, 0, SEEK_CUR) : -1;
            if (end >= 0 && ftruncate(descriptor, end - (off_t)done) != 0)
                perror("stealbench: cannot remove an unfinished row");
            return -failure;
        }
    }
    return 0;
}
