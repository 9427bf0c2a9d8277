/* A kernel that refuses a system call. For use inside run_in_child: a filter cannot be undone. */
#ifndef SB_TESTS_SECCOMP_H
#define SB_TESTS_SECCOMP_H

#include <stdbool.h>

enum { EXIT_NO_SECCOMP = 77 };

/* For this thread and those that it starts. Exits with EXIT_NO_SECCOMP if it cannot. */
void forbid_membarrier(void);

/* The same threads get EINVAL for MADV_GUARD_INSTALL, as before Linux 6.13. False if it cannot. */
bool refuse_guard_markers(void);

#endif
