/* Stands in front of the C library's <errno.h>. See ../moving_errno.h. */
#pragma GCC system_header
#include_next <errno.h>

#include "../moving_errno.h"
