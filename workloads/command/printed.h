/* Reads what a job has printed into a file: a digest, numbers by pattern, and the last words. */
#ifndef SB_WORKLOADS_COMMAND_PRINTED_H
#define SB_WORKLOADS_COMMAND_PRINTED_H

#include "workloads/command/number.h"
#include "workloads/workload.h"

/* It has at most 15 digits, which a spreadsheet keeps. */
int64_t sb_printed_digest(int file);

/* Looks only at the first 64 KiB. */
bool sb_printed_contains(int file, const char *text);

/* Writes the end of the file as one line of printable ASCII. A run folder may be published, so an
 * absolute path keeps only its last part, unless it is in one of the trial's keys. */
void sb_printed_end(int file, const sb_trial *trial, char *text, size_t size);

/* NULL, or what is wrong with a POSIX extended pattern that must have a group for a number. */
const char *sb_pattern_check(const char *pattern);

/* Reads the number in the first group, on the last line of the last MiB that matches. Without such
 * a line it leaves `number` as it is. Returns NULL, or what is wrong with the number. */
const char *sb_printed_number(int file, const sb_number_query *query, double *number);

#endif
