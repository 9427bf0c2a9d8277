#include "harness/contention/names.h"

#include <inttypes.h>
#include <string.h>

static const char *module_path(const sb_watch *watch, sb_profile_address address) {
    const char *path = address.module - 1 < SB_PROFILE_MODULES
                           ? watch->file->modules[address.module - 1].path
                           : NULL;
    return path && memchr(path, '\0', SB_PROFILE_PATH_SIZE) ? path : NULL;
}

static bool starts_with(const char *text, const char *start) {
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* Such as std::mutex::lock, which says nothing about the program. */
static bool is_wrapper(const sb_frame *frame) {
    const char *module = basename(frame->module), *file = frame->file;
    if (starts_with(module, "libc.so") || starts_with(module, "libstdc++.so") ||
        starts_with(module, "libgomp"))
        return true;
    if (file)
        return strstr(file, "/include/c++/") || strstr(file, "/bits/") || strstr(file, "/rustc/") ||
               starts_with(file, "library/");
    if (starts_with(frame->function, "_R"))
        return strstr(frame->function, "_3std") || strstr(frame->function, "_4core");
    return starts_with(frame->function, "std::") || starts_with(frame->function, "core::") ||
           starts_with(frame->function, "__gthread_") || starts_with(frame->function, "_start");
}

sb_frames sb_place_frames(const sb_watch *watch, uint16_t place) {
    sb_frames all = {0}, own = {0};
    for (size_t i = 0; i < SB_PROFILE_FRAMES; i++) {
        sb_profile_address address = watch->file->places[place % SB_PROFILE_PLACES].frames[i];
        const char *module = module_path(watch, address);
        if (module)
            sb_frames_append(&all, module, address.offset);
    }
    for (size_t i = 0; i < all.count; i++)
        if (!is_wrapper(&all.items[i]))
            SB_APPEND(own, all.items[i]);
    return own;
}

const char *sb_wait_kind_name(sb_wait_kind kind) {
    static const char *const names[] = {[SB_ON_MUTEX] = "mutex",
                                        [SB_ON_RWLOCK] = "rwlock",
                                        [SB_ON_SPIN_LOCK] = "spin",
                                        [SB_ON_BARRIER] = "barrier",
                                        [SB_ON_CONDITION] = "condition",
                                        [SB_ON_SEMAPHORE] = "semaphore",
                                        [SB_ON_FUTEX] = "futex",
                                        [SB_ON_JOIN] = "join",
                                        [SB_ON_OPENMP_BARRIER] = "barrier",
                                        [SB_ON_OPENMP_WORK] = "idle"};
    return names[kind];
}

static const char *object_name(const sb_watch *watch, sb_wait_kind kind, uint16_t origin,
                               const char *(*variable_at)(const char *, uint64_t)) {
    const sb_place *place = &watch->file->places[origin % SB_PROFILE_PLACES];
    const char *noun = kind == SB_ON_SPIN_LOCK ? "spin lock" : sb_wait_kind_name(kind);
    const char *module = module_path(watch, place->frames[0]);
    if (module && place->role == SB_PLACE_IS_SYMBOL) {
        uint64_t offset = place->frames[0].offset;
        const char *name = variable_at(module, offset);
        if (!name)
            name = sb_format("%s+0x%" PRIx64, basename(module), offset);
        return kind == SB_ON_OPENMP_BARRIER ? sb_format("the OpenMP barrier of %s", name) : name;
    }
    sb_frames frames = sb_place_frames(watch, origin);
    if (frames.count == 0)
        return sb_format("an unnamed %s", noun);
    return sb_format(place->role == SB_PLACE_MAKES ? "the %s made in %s"
                                                   : "the %s first used in %s",
                     noun, sb_frame_text(&frames.items[0]));
}

const char *sb_mutex_name(const sb_watch *watch, const sb_mutex_record *record) {
    return object_name(watch, SB_ON_MUTEX, record->origin, sb_variable_at);
}

const char *sb_suspect_name(const sb_watch *watch, sb_suspect *suspect) {
    if (!suspect->name)
        suspect->name = object_name(watch, suspect->kind, suspect->origin, sb_member_at);
    return suspect->name;
}

/* The program's outermost function in a stack of calls, unless the stack was cut short. */
static const char *outermost_function(const sb_watch *watch, uint16_t place) {
    if (watch->file->places[place].frames[SB_PROFILE_FRAMES - 1].module)
        return NULL;
    sb_frames frames = sb_place_frames(watch, place);
    const sb_frame *frame = frames.count ? &frames.items[frames.count - 1] : NULL;
    if (frame && frame->function && frame->file && strstr(frame->function, "operator()"))
        return sb_format("%s:%d", basename(frame->file), frame->line);
    return frame ? frame->function : NULL;
}

/* Every std::thread starts in the same function of the C++ library. */
const char *sb_thread_function(const sb_watch *watch, const sb_watched_thread *thread) {
    sb_profile_address start = watch->file->places[thread->start].frames[0];
    sb_frame frame = {.module = module_path(watch, start)};
    frame.function = frame.module ? sb_variable_at(frame.module, start.offset) : NULL;
    if (frame.function && !is_wrapper(&frame))
        return frame.function;
    static const char *known[SB_PROFILE_PLACES];
    if (frame.module && !known[thread->first_place])
        known[thread->first_place] = outermost_function(watch, thread->first_place);
    return frame.module ? known[thread->first_place] : NULL;
}

const char *sb_thread_label(const sb_watch *watch, const sb_watched_thread *thread) {
    if (thread->tid == thread->pid)
        return sb_format("main (%s)", thread->name);
    bool has_own_name = *thread->name;
    for (size_t i = 0; i < watch->thread_count && has_own_name; i++)
        if (watch->threads[i].tid == thread->pid)
            has_own_name = strcmp(watch->threads[i].name, thread->name) != 0;
    const char *label = has_own_name ? thread->name : sb_thread_function(watch, thread);
    return label ? label : sb_format("%d (%s)", thread->tid, thread->name);
}
