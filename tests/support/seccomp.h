/* A kernel that refuses a system call. For use inside run_in_child: a filter cannot be undone. */
#ifndef SB_TESTS_SECCOMP_H
#define SB_TESTS_SECCOMP_H

enum { EXIT_NO_SECCOMP = 77 };

/* For this thread and those that it starts. Exits with EXIT_NO_SECCOMP if it cannot. */
void forbid_membarrier(void);

#endif
