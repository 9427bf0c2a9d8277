/* The answer of `contention` as JSON, with the figures of every mutex. */
#include "harness/contention/causes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MUTEXES_LISTED = 1000 };

typedef struct {
    const sb_mutex_record *record;
    const sb_watched_mutex *seen;
} listed_mutex;

static void write_frames(sb_json *json, sb_frames frames) {
    sb_json_begin_array(json, "frames");
    for (const sb_frame *frame = frames.items; frame != frames.items + frames.count; frame++) {
        sb_json_begin_object(json, NULL);
        sb_json_string(json, "function", frame->function);
        sb_json_string(json, "file", frame->file);
        sb_json_real(json, "line", frame->file ? (double)frame->line : NAN);
        sb_json_string(json, "module", frame->module);
        sb_json_unsigned(json, "offset", frame->offset);
        sb_json_end_object(json);
    }
    sb_json_end_array(json);
}

static void write_cause(sb_json *json, const sb_cause *cause) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "kind", cause->kind);
    sb_json_string(json, "object", cause->object);
    sb_json_string(json, "culprit", cause->culprit);
    sb_json_real(json, "gain", round(100 * cause->gain) / 100);
    sb_json_real(json, "share", round(100 * cause->share) / 100);
    sb_json_real(json, "tid", cause->thread ? (double)cause->thread->tid : NAN);
    write_frames(json, cause->frames);
    sb_json_end_object(json);
}

static void write_thread(sb_json *json, const sb_watch *watch, const sb_thread_times *times) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", times->thread->name);
    sb_json_string(json, "function", sb_thread_function(watch, times->thread));
    sb_json_integer(json, "pid", times->thread->pid);
    sb_json_integer(json, "tid", times->thread->tid);
    sb_json_integer(json, "count", times->thread->merged + 1);
    sb_json_integer(json, "running_ns", times->running_ns);
    sb_json_integer(json, "runnable_ns", times->runnable_ns);
    sb_json_integer(json, "blocked_ns", times->blocked_ns);
    sb_json_end_object(json);
}

static int descending(uint64_t left, uint64_t right) {
    return (left < right) - (left > right);
}

static int by_site_wait(const void *left, const void *right) {
    return descending(((const sb_share *)left)->ns, ((const sb_share *)right)->ns);
}

static int by_wait_then_acquires(const void *a, const void *b) {
    const listed_mutex *left = a, *right = b;
    int order = descending(left->seen->wait_ns, right->seen->wait_ns);
    return order ? order : descending(left->record->acquires, right->record->acquires);
}

/* A mutex that nobody waited for has one site, its first use. */
static void write_sites(sb_json *json, const sb_watch *watch, listed_mutex mutex) {
    sb_share sites[SB_WATCH_SHARES];
    memcpy(sites, mutex.seen->sites, sizeof sites);
    qsort(sites, SB_WATCH_SHARES, sizeof *sites, by_site_wait);
    if (sites[0].count == 0)
        sites[0].place = mutex.record->first_use;
    sb_json_begin_array(json, "sites");
    for (size_t i = 0; i < SB_WATCH_SHARES && (i == 0 || sites[i].count); i++) {
        sb_json_begin_object(json, NULL);
        sb_json_unsigned(json, "contended", sites[i].count);
        sb_json_unsigned(json, "wait_ns", sites[i].ns);
        write_frames(json, sb_place_frames(watch, sites[i].place));
        sb_json_end_object(json);
    }
    sb_json_end_array(json);
}

static void write_percentile(sb_json *json, const char *key, const sb_histogram *histogram,
                             unsigned per_mille) {
    if (histogram->samples)
        sb_json_unsigned(json, key, sb_histogram_percentile(histogram, per_mille));
    else
        sb_json_null(json, key);
}

static void write_mutex(sb_json *json, const sb_watch *watch, listed_mutex mutex) {
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", sb_mutex_name(watch, mutex.record));
    sb_json_integer(json, "pid", mutex.record->pid);
    sb_json_unsigned(json, "acquires", mutex.record->acquires);
    sb_json_unsigned(json, "contended", mutex.seen->waits.samples);
    sb_json_unsigned(json, "wait_ns", mutex.seen->wait_ns);
    write_percentile(json, "wait_p50_ns", &mutex.seen->waits, 500);
    write_percentile(json, "wait_p99_ns", &mutex.seen->waits, 990);
    write_percentile(json, "wait_max_ns", &mutex.seen->waits, 1000);
    write_percentile(json, "hold_p50_ns", &mutex.seen->holds, 500);
    write_percentile(json, "hold_p99_ns", &mutex.seen->holds, 990);
    write_sites(json, watch, mutex);
    sb_json_end_object(json);
}

static void write_mutexes(sb_json *json, const sb_watch *watch) {
    const sb_profile_file *file = watch->file;
    SB_LIST(listed_mutex) mutexes = {0};
    uint64_t acquires = 0;
    for (size_t i = 0; i < file->record_count && i < SB_PROFILE_RECORDS; i++) {
        acquires += file->records[i].acquires;
        SB_APPEND(mutexes, ((listed_mutex){&file->records[i], &watch->mutexes[i]}));
    }
    if (mutexes.count)
        qsort(mutexes.items, mutexes.count, sizeof *mutexes.items, by_wait_then_acquires);
    sb_json_unsigned(json, "mutexes", mutexes.count);
    sb_json_bool(json, "omits_quiet_mutexes", file->omits_quiet_mutexes);
    sb_json_unsigned(json, "acquires", acquires);
    sb_json_unsigned(json, "contended", watch->mutex_waits);
    sb_json_unsigned(json, "wait_ns", watch->mutex_wait_ns);
    sb_json_unsigned(json, "left_to_glibc", file->tally.left_to_glibc);
    sb_json_begin_array(json, "locks");
    for (size_t i = 0; i < mutexes.count && i < MUTEXES_LISTED; i++)
        write_mutex(json, watch, mutexes.items[i]);
    sb_json_end_array(json);
}

void sb_diagnosis_print_json(const sb_watch *watch, const sb_diagnosis *diagnosis, int exit_status,
                             FILE *out) {
    sb_json json = {.out = out};
    sb_json_begin_object(&json, NULL);
    sb_json_integer(&json, "exit_status", exit_status);
    sb_json_integer(&json, "wall_ns", diagnosis->wall_ns);
    sb_json_integer(&json, "cpu_ns", watch->cpu_ns);
    sb_json_integer(&json, "cpus", watch->cpus);
    sb_json_real(&json, "cpus_used", round(100 * diagnosis->cpus_used) / 100);
    sb_json_string(&json, "ranked_by", diagnosis->has_end ? "end" : "idle_cpus");
    sb_json_string(&json, "waits_unseen", watch->unseen);
    sb_json_unsigned(&json, "events_lost", watch->file->events_lost);
    sb_json_begin_array(&json, "causes");
    for (size_t i = 0; i < diagnosis->causes.count; i++)
        write_cause(&json, &diagnosis->causes.items[i]);
    sb_json_end_array(&json);
    sb_json_begin_array(&json, "threads");
    for (size_t i = 0; i < diagnosis->threads.count; i++)
        write_thread(&json, watch, &diagnosis->threads.items[i]);
    sb_json_end_array(&json);
    write_mutexes(&json, watch);
    sb_json_end_object(&json);
}
