/* Stretches of time, each of one thread. Once sorted, they tell what a thread did at any moment. */
#ifndef SB_WORKLOADS_INTERVALS_H
#define SB_WORKLOADS_INTERVALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    pid_t thread;
    int kind;             /* the list's owner gives it a meaning */
    int64_t since, until; /* as sb_now(); `until` is not part of it */
} sb_interval;

/* All zeros is an empty list. The intervals of one thread must not overlap. */
typedef struct {
    sb_interval *items;
    size_t count, capacity;
    bool is_incomplete; /* memory ran out */
} sb_intervals;

/* Leaves out an interval of no length. It allocates, so call it outside the window. */
void sb_intervals_add(sb_intervals *list, sb_interval interval);

/* By thread, and then by time. */
void sb_intervals_sort(sb_intervals *list);

/* The interval of a sorted list that holds that moment, or NULL. Lowers `*until` to the time at
 * which the answer changes, if that is earlier. */
const sb_interval *sb_intervals_at(const sb_intervals *list, pid_t thread, int64_t time,
                                   int64_t *until);

void sb_intervals_free(sb_intervals *list);

#endif
