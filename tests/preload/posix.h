/* What POSIX and glibc promise of mutexes and conditions. These tests know nothing of stealbench.
 */
#ifndef SB_TESTS_PRELOAD_POSIX_H
#define SB_TESTS_PRELOAD_POSIX_H

#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { THREADS = 4 };

/* cmocka's assertions work only on the main thread. */
#define REQUIRE(condition) ((condition) ? (void)0 : give_up(#condition, __FILE__, __LINE__))
_Noreturn void give_up(const char *condition, const char *file, int line);

pthread_t start(void *(*body)(void *), void *argument);
void *join(pthread_t thread);
void run_together(void *(*body)(void *), void *argument); /* on THREADS threads */

struct timespec in_microseconds(clockid_t clock, long count);
bool has_passed(clockid_t clock, struct timespec time);

/* What pthread_mutex_trylock returns on another thread, which unlocks again. */
int try_elsewhere(pthread_mutex_t *mutex);

int test_mutexes(void);
int test_conditions(void);
int test_processes(void);

#endif
