/* Reads the number that a pattern has found in a program's output, with its separators and unit. */
#ifndef SB_WORKLOADS_COMMAND_NUMBER_H
#define SB_WORKLOADS_COMMAND_NUMBER_H

typedef enum {
    SB_NUMBER_COUNT,
    SB_NUMBER_RATE,   /* read as so many a second */
    SB_NUMBER_LATENCY /* read in nanoseconds */
} sb_number_kind;

typedef struct {
    sb_number_kind kind;
    const char *pattern;
    double unit_ns; /* of a latency that is printed without one; 0 if the user gave none */
} sb_number_query;

/* The pattern's group covers `start` to `end`, within the lines of `text`. Returns NULL, or why the
 * number cannot be read for sure. */
const char *sb_number_read(const sb_number_query *query, const char *text, const char *start,
                           const char *end, double *number);

#endif
