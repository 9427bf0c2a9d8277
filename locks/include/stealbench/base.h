/* What every public header shares. Errors are returned as -errno. */
#ifndef STEALBENCH_BASE_H
#define STEALBENCH_BASE_H

#include <stealbench/moving_errno.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SB_API extern "C" __attribute__((visibility("default")))
#else
#define SB_API __attribute__((visibility("default")))
#endif

/* For inline code that runs a task: an exception that leaves a task ends the program. */
#ifdef __cplusplus
#define SB_NOEXCEPT_ noexcept
#else
#define SB_NOEXCEPT_
#endif

#define SB_CACHE_LINE 64

/* A deadline is an absolute time on the clock of sb_now(). This one never passes. */
#define SB_FOREVER INT64_MAX

/* Nanoseconds on the monotonic clock. */
SB_API int64_t sb_now(void);

/* The deadline that lies `nanoseconds` from now, saturating at SB_FOREVER. */
SB_API int64_t sb_after(int64_t nanoseconds);

#endif
