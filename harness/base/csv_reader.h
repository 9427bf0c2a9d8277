/* Reads RFC 4180 records, with CRLF or LF at their ends. */
#ifndef SB_HARNESS_CSV_READER_H
#define SB_HARNESS_CSV_READER_H

#include "harness/base/text.h"

/* Set `at` and `end`; the rest starts as zeroes. */
typedef struct {
    const char *at, *end; /* what is left of the text */
    sb_strings cells;     /* of the latest record, until the next is read */
    char *bytes;
    size_t room; /* in both */
} sb_csv_reader;

/* False, with `at` unmoved, if no whole record is left: only its line end proves one whole. */
bool sb_csv_read(sb_csv_reader *reader);

#endif
