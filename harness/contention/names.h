/* What the report calls the places, objects and threads of a program. */
#ifndef SB_HARNESS_CONTENTION_NAMES_H
#define SB_HARNESS_CONTENTION_NAMES_H

#include "harness/contention/symbols.h"
#include "harness/contention/watch.h"

/* Innermost first, without the wrappers of C++ and Rust and without the C library. */
sb_frames sb_place_frames(const sb_watch *watch, uint16_t place);

/* "mutex", "rwlock" and so on, as in the JSON. */
const char *sb_wait_kind_name(sb_wait_kind kind);

/* A variable's name, or such as "the mutex made in open_store (store.c:12)". */
const char *sb_mutex_name(const sb_watch *watch, const sb_mutex_record *record);
const char *sb_suspect_name(const sb_watch *watch, sb_suspect *suspect);

/* The function that a thread was started with, or NULL. */
const char *sb_thread_function(const sb_watch *watch, const sb_watched_thread *thread);

/* The name that the program gave it, or else that function, or else its id. */
const char *sb_thread_label(const sb_watch *watch, const sb_watched_thread *thread);

#endif
