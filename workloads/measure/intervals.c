#include "workloads/measure/intervals.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_CAPACITY = 256 };

void sb_intervals_add(sb_intervals *list, sb_interval interval) {
    if (interval.until <= interval.since)
        return;
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : FIRST_CAPACITY;
        sb_interval *items = reallocarray(list->items, capacity, sizeof *items);
        if (!items) {
            list->is_incomplete = true;
            return;
        }
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = interval;
}

static int by_thread_and_time(const void *left, const void *right) {
    const sb_interval *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->since > b->since) - (a->since < b->since);
}

void sb_intervals_sort(sb_intervals *list) {
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, by_thread_and_time);
}

const sb_interval *sb_intervals_at(const sb_intervals *list, pid_t thread, int64_t time,
                                   int64_t *until) {
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const sb_interval *each = &list->items[middle];
        if (each->thread < thread || (each->thread == thread && each->until <= time))
            low = middle + 1;
        else
            high = middle;
    }
    if (low == list->count || list->items[low].thread != thread)
        return NULL;
    const sb_interval *next = &list->items[low];
    bool has_begun = next->since <= time;
    *until = MIN(*until, has_begun ? next->until : next->since);
    return has_begun ? next : NULL;
}

void sb_intervals_free(sb_intervals *list) {
    free(list->items);
    *list = (sb_intervals){0};
}
