/* The program's threads, as /proc shows them in any language. */
#include "harness/base/text.h"
#include "harness/contention/perfetto.h"
#include "harness/contention/watch.h"
#include "workloads/command/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LINE_SIZE = 96, MERGED_KINDS = 256 };

/* An entry begins with its id, so it can be compared with a bare one. */
static int by_id(const void *left, const void *right) {
    return *(const pid_t *)left - *(const pid_t *)right;
}

static void forget_id(sb_watch *watch, sb_watched_thread *thread) {
    tdelete(thread, &watch->threads_by_id, by_id);
    thread->is_gone = thread->has_ended = true;
}

static void merge(sb_watched_thread *into, const sb_watched_thread *from) {
    into->merged += from->merged + 1;
    into->merged_life_ns += from->merged_life_ns + from->last_seen - from->born;
    into->running_ns += from->running_ns;
    into->runnable_ns += from->runnable_ns;
    into->shared_running_ns += from->shared_running_ns;
    into->shared_runnable_ns += from->shared_runnable_ns;
    into->alone_ns += from->alone_ns;
    into->alone_saving_ns += from->alone_saving_ns;
    into->claimed_ns += from->claimed_ns;
}

/* Frees the entries of threads that are gone, but for one of each name and start function. */
static void merge_the_gone(sb_watch *watch) {
    sb_watched_thread *kept[MERGED_KINDS];
    size_t kinds = 0;
    for (sb_watched_thread *each = watch->threads; each < watch->threads + SB_WATCH_THREADS;
         each++) {
        if (!each->is_gone)
            continue;
        size_t i = 0;
        while (i < kinds &&
               (kept[i]->start != each->start || strcmp(kept[i]->name, each->name) != 0))
            i++;
        if (i == kinds && kinds < MERGED_KINDS) {
            kept[kinds++] = each;
            continue;
        }
        if (i == MERGED_KINDS)
            sb_watch_name_thread(kept[--i], "(others)");
        sb_perfetto_thread(watch, each);
        merge(kept[i], each);
        *each = (sb_watched_thread){0};
    }
    for (size_t i = 0; i < SB_COUNT(watch->objects); i++)
        watch->objects[i].wake = watch->objects[i].arrival = (sb_wake){0};
}

static sb_watched_thread *free_entry(sb_watch *watch) {
    if (watch->thread_count < SB_WATCH_THREADS)
        return &watch->threads[watch->thread_count++];
    while (watch->next_free < SB_WATCH_THREADS && watch->threads[watch->next_free].tid)
        watch->next_free++;
    return watch->next_free < SB_WATCH_THREADS ? &watch->threads[watch->next_free] : NULL;
}

sb_watched_thread *sb_watch_thread(sb_watch *watch, pid_t pid, pid_t tid, int64_t time) {
    sb_watched_thread **found = (sb_watched_thread **)tfind(&tid, &watch->threads_by_id, by_id);
    if (found)
        return *found;
    sb_watched_thread *thread = free_entry(watch);
    if (!thread) {
        watch->omits_threads = true;
        return NULL;
    }
    *thread = (sb_watched_thread){
        .tid = tid, .pid = pid, .born = time, .last_seen = time, .working_since = time};
    tsearch(thread, &watch->threads_by_id, by_id);
    watch->threads_since_merge++;
    return thread;
}

void sb_watch_name_thread(sb_watched_thread *thread, const char *name) {
    snprintf(thread->name, sizeof thread->name, "%.*s", (int)sizeof thread->name - 1, name);
    bool is_utf8 = sb_is_utf8(thread->name); /* the kernel may have cut a character in two */
    for (unsigned char *at = (unsigned char *)thread->name; *at; at++)
        if (*at < ' ' || (*at > '~' && !is_utf8))
            *at = '?';
}

/* Without its last character, a newline. sb_file_text would keep the memory of every reading. */
static bool read_line(DIR *threads, const char *id, const char *name, char line[LINE_SIZE]) {
    snprintf(line, LINE_SIZE, "%.16s/%s", id, name);
    int file = openat(dirfd(threads), line, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, line, LINE_SIZE);
    close(file);
    if (length > 0)
        line[length - 1] = '\0';
    return length > 0;
}

static void read_process(void *context, pid_t process) {
    sb_watch *watch = context;
    char line[LINE_SIZE];
    snprintf(line, sizeof line, "/proc/%d/task", process);
    DIR *threads = opendir(line);
    if (!threads)
        return;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (!tid || !read_line(threads, entry->d_name, "schedstat", line))
            continue;
        sb_watched_thread *thread = sb_watch_thread(watch, process, tid, watch->interval_began);
        if (!thread)
            continue;
        char *rest;
        int64_t running = strtoll(line, &rest, 10);
        thread->runnable_ns = strtoll(rest, NULL, 10);
        thread->last_seen = thread->has_ended ? thread->last_seen : sb_now();
        thread->is_listed = true;
        if (running <= thread->running_ns && *thread->name)
            continue;
        thread->running_ns = running > thread->running_ns ? running : thread->running_ns;
        if (read_line(threads, entry->d_name, "comm", line))
            sb_watch_name_thread(thread, line);
    }
    closedir(threads);
}

void sb_watch_read_threads(sb_watch *watch) {
    sb_tree_visit(read_process, watch);
    /* A thread that /proc no longer lists has written all its events. They have been read too,
     * unless they lie behind one that another thread has not finished. */
    int64_t listed_at = sb_now();
    sb_watch_read_events(watch);
    for (sb_watched_thread *each = watch->threads; each < watch->threads + watch->thread_count;
         each++) {
        bool may_be_new = each->last_seen > watch->interval_began && !each->has_ended;
        if (each->tid && !each->is_gone && !each->is_listed && !may_be_new &&
            !watch->stalled_since) {
            sb_watch_cut_wait_off(watch, each, listed_at);
            forget_id(watch, each);
        }
        each->is_listed = false;
    }
    if (watch->threads_since_merge > SB_WATCH_THREADS / 4) {
        merge_the_gone(watch);
        watch->threads_since_merge = watch->next_free = 0;
    }
}
