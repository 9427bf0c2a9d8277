/* Text built up from items, such as a row's `note`. What does not fit is cut off. */
#ifndef SB_HARNESS_NOTE_H
#define SB_HARNESS_NOTE_H

#include <stddef.h>

/* Appends an item, after `separator` unless it is the first. An empty item changes nothing. */
void sb_append_item(char *text, size_t size, const char *separator, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* `note` is an array. */
#define SB_NOTE(note, ...) sb_append_item(note, sizeof(note), "; ", __VA_ARGS__)

#endif
