/* Fields of the small text files in /proc and /sys, which may be missing. Nothing is kept. */
#ifndef SB_WORKLOADS_KERNEL_FILE_H
#define SB_WORKLOADS_KERNEL_FILE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* The rest of the first line that starts with `label`. */
bool sb_kernel_field(const char *path, const char *label, char rest[PATH_MAX]);

/* The number that such a field starts with, or -1. The path is made as by printf. */
int64_t sb_kernel_number(const char *label, const char *path_format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
