/* Builds one RFC 4180 record at a time in memory, and writes it whole. */
#ifndef SB_HARNESS_CSV_H
#define SB_HARNESS_CSV_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeroes is an empty record. */
typedef struct {
    char *bytes;
    size_t length, capacity, cells;
} sb_csv;

void sb_csv_clear(sb_csv *csv);

/* Text that a spreadsheet would take for a formula gets an apostrophe before it. */
void sb_csv_text(sb_csv *csv, const char *text);
/* For what is ours and may be a negative number. */
void sb_csv_plain(sb_csv *csv, const char *text);
void sb_csv_integer(sb_csv *csv, int64_t number);
void sb_csv_unsigned(sb_csv *csv, uint64_t number);
/* NAN and infinities are empty cells. */
void sb_csv_real(sb_csv *csv, double number);
void sb_csv_end(sb_csv *csv);

/* One write(), unless that is cut short. Returns 0 or -errno; a file then has none of the record.
 */
int sb_csv_write(const sb_csv *csv, int descriptor);

#endif
