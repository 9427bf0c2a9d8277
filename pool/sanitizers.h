/* Which sanitizer this build has. gcc and clang tell it differently. */
#ifndef SB_POOL_SANITIZERS_H
#define SB_POOL_SANITIZERS_H

#ifdef __has_feature
#define SB_HAS_FEATURE(name) __has_feature(name)
#else
#define SB_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || SB_HAS_FEATURE(address_sanitizer)
#define SB_UNDER_ASAN 1
#else
#define SB_UNDER_ASAN 0
#endif

#if defined(__SANITIZE_THREAD__) || SB_HAS_FEATURE(thread_sanitizer)
#define SB_UNDER_TSAN 1
#else
#define SB_UNDER_TSAN 0
#endif

#endif
