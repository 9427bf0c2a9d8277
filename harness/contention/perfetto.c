#include "harness/contention/perfetto.h"

#include "harness/contention/names.h"

bool sb_perfetto_open(sb_watch *watch, const char *path) {
    if (!(watch->timeline.out = fopen(path, "we")))
        return false;
    sb_json_begin_object(&watch->timeline, NULL);
    sb_json_begin_array(&watch->timeline, "traceEvents");
    return true;
}

static sb_json *begin_event(sb_watch *watch, const char *phase, const char *name,
                            const sb_watched_thread *thread, int64_t time) {
    sb_json *json = &watch->timeline;
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "ph", phase);
    sb_json_string(json, "name", name);
    sb_json_integer(json, "pid", thread->pid);
    sb_json_integer(json, "tid", thread->tid);
    sb_json_real(json, "ts", (double)(time - watch->began) / 1000);
    return json;
}

static void end_event(sb_json *json) {
    sb_json_end_object(json); /* its args */
    sb_json_end_object(json);
}

void sb_perfetto_wait(sb_watch *watch, const sb_watched_thread *thread, int64_t length,
                      const sb_watched_thread *waker) {
    if (!watch->timeline.out || watch->timeline_waits++ >= SB_PERFETTO_MOST_WAITS)
        return;
    const char *kind = sb_wait_kind_name(thread->wait.kind);
    const char *name = thread->suspect ? sb_suspect_name(watch, thread->suspect) : kind;
    sb_json *json = begin_event(watch, "X", name, thread, thread->wait.time);
    sb_json_string(json, "cat", kind);
    sb_json_real(json, "dur", (double)length / 1000);
    sb_json_begin_object(json, "args");
    if (waker)
        sb_json_integer(json, "woken_by", waker->tid);
    end_event(json);
}

void sb_perfetto_cpus(sb_watch *watch, double busy) {
    if (!watch->timeline.out)
        return;
    sb_json *json = begin_event(watch, "C", "CPUs", &watch->threads[0], watch->interval_began);
    sb_json_begin_object(json, "args");
    sb_json_real(json, "busy", busy);
    end_event(json);
}

static void name_track(sb_watch *watch, const sb_watched_thread *thread, const char *name) {
    sb_json *json = begin_event(watch, "M", "thread_name", thread, watch->began);
    sb_json_begin_object(json, "args");
    sb_json_string(json, "name", name);
    end_event(json);
}

/* A label would take memory for each of any number of threads. */
void sb_perfetto_thread(sb_watch *watch, const sb_watched_thread *thread) {
    if (watch->timeline.out)
        name_track(watch, thread, thread->name);
}

bool sb_perfetto_close(sb_watch *watch) {
    FILE *file = watch->timeline.out;
    if (!file)
        return true;
    for (size_t i = 0; i < watch->thread_count; i++)
        if (watch->threads[i].tid)
            name_track(watch, &watch->threads[i], sb_thread_label(watch, &watch->threads[i]));
    sb_json_end_array(&watch->timeline);
    sb_json_end_object(&watch->timeline);
    bool was_written = !ferror(file);
    return fclose(file) == 0 && was_written;
}
