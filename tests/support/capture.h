/* What this process and its children write to standard error. */
#ifndef SB_TESTS_CAPTURE_H
#define SB_TESTS_CAPTURE_H

#include "tests/support/test.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    int file, original;
} capture;

static inline capture capture_errors(void) {
    capture self = {memfd_create("errors", 0), dup(STDERR_FILENO)};
    assert_int_equal(dup2(self.file, STDERR_FILENO), STDERR_FILENO);
    return self;
}

/* The text lasts until the next call. */
static inline const char *end_capture(capture self) {
    static char text[1 << 16];
    dup2(self.original, STDERR_FILENO);
    ssize_t size = pread(self.file, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    close(self.file);
    close(self.original);
    return text;
}

#endif
