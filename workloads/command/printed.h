/* Reads what a job has printed into a file: a digest, numbers by pattern, and the last words. */
#ifndef SB_WORKLOADS_COMMAND_PRINTED_H
#define SB_WORKLOADS_COMMAND_PRINTED_H

#include "workloads/workload.h"

/* It has at most 15 digits, which a spreadsheet keeps. */
int64_t sb_printed_digest(int file);

/* Writes the end of the file as one line of printable ASCII. A run folder may be published, so an
 * absolute path keeps only its last part, unless it is in one of the trial's keys. */
void sb_printed_end(int file, const sb_trial *trial, char *text, size_t size);

/* NULL, or what is wrong with a POSIX extended pattern that must have a group for a number. */
const char *sb_pattern_check(const char *pattern);

/* The number in the first group, on the last line that matches; otherwise NAN. With a `unit_ns`, it
 * is a time in that unit or in the one that follows it in the line, and is returned in ns. */
double sb_printed_number(int file, const char *pattern, double unit_ns);

#endif
