/* cmocka with the headers that it needs first. Its assertions belong on the test's own thread. */
#ifndef SB_TESTS_TEST_H
#define SB_TESTS_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof(__typeof__(*(array))))
#define TEST(name) static void name(void **unused __attribute__((unused)))

#endif
