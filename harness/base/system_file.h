/* The small text files of /sys and /proc. Any of them may be missing. */
#ifndef SB_HARNESS_SYSTEM_FILE_H
#define SB_HARNESS_SYSTEM_FILE_H

#include "harness/base/text.h"

/* Up to its first NUL, without the white space around it; empty if it cannot be read. */
const char *sb_file_text(const char *path);

/* The number that it starts with, or NAN. */
double sb_file_number(const char *path);

#endif
