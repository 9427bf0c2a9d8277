#include "harness/program/contention.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double longest_model_ns = 1e9; /* the limit of the keys `cs` and `think` */

static const char *module_path(const sb_profile_file *file, sb_profile_address address) {
    return address.module - 1 < SB_PROFILE_MODULES
               ? sb_format("%.*s", SB_PROFILE_PATH_SIZE, file->modules[address.module - 1].path)
               : NULL;
}

static bool has_several_processes(const sb_profile_file *file) {
    for (size_t i = 1; i < file->record_count && i < SB_PROFILE_RECORDS; i++)
        if (file->records[i].pid && file->records[i].pid != file->records[0].pid)
            return true;
    return false;
}

static const char *name_of(const sb_profile_file *file, const sb_profile_record *record) {
    const char *module = module_path(file, record->address);
    uint64_t offset = record->address.offset;
    const char *variable = module ? sb_variable_at(module, offset) : NULL;
    const char *name = variable ? variable
                       : module ? sb_format("%s+0x%" PRIx64, basename(module), offset)
                                : sb_format("0x%" PRIx64, offset);
    return has_several_processes(file) ? sb_format("%s in process %d", name, record->pid) : name;
}

/* Such as std::mutex::lock, which says nothing about the program. */
static bool is_wrapper(const sb_frame *frame) {
    if (frame->file)
        return strstr(frame->file, "/include/c++/") || strstr(frame->file, "/bits/");
    return frame->function &&
           (strncmp(frame->function, "std::", 5) == 0 || strstr(frame->function, "__gthread_"));
}

static sb_frames frames_of(const sb_profile_file *file, const sb_profile_site *site) {
    sb_frames all = {0}, own = {0};
    for (size_t i = 0; i < SB_PROFILE_FRAMES; i++) {
        const char *module = module_path(file, site->frames[i]);
        if (module)
            sb_frames_append(&all, module, site->frames[i].offset);
    }
    for (size_t i = 0; i < all.count; i++)
        if (own.count || !is_wrapper(&all.items[i]))
            SB_APPEND(own, all.items[i]);
    return own.count ? own : all;
}

static int descending(uint64_t left, uint64_t right) {
    return (left < right) - (left > right);
}

static int by_site_wait(const void *left, const void *right) {
    return descending(((const sb_call_site *)left)->wait_ns,
                      ((const sb_call_site *)right)->wait_ns);
}

static int by_wait_then_acquires(const void *a, const void *b) {
    const sb_profiled_mutex *left = a, *right = b;
    int order = descending(left->record->wait_ns, right->record->wait_ns);
    return order ? order : descending(left->acquires, right->acquires);
}

static void describe(const sb_profile_file *file, sb_profiled_mutex *mutex) {
    mutex->name = name_of(file, mutex->record);
    for (size_t i = 0; i < SB_PROFILE_SITES; i++) {
        const sb_profile_site *site = &mutex->record->sites[i];
        sb_call_site named = {site->contended, site->wait_ns, frames_of(file, site)};
        if (named.frames.count)
            SB_APPEND(mutex->sites, named);
    }
    if (mutex->sites.count)
        qsort(mutex->sites.items, mutex->sites.count, sizeof *mutex->sites.items, by_site_wait);
}

void sb_contention_sum_up(sb_contention *contention, size_t most) {
    const sb_profile_file *file = contention->file;
    contention->contended = file->unlisted_contended;
    contention->wait_ns = file->unlisted_wait_ns;
    for (size_t i = 0; i < file->record_count && i < SB_PROFILE_RECORDS; i++) {
        sb_profiled_mutex mutex = {.acquires = file->counters[i].acquires,
                                   .record = &file->records[i]};
        if (mutex.acquires == 0)
            continue;
        contention->acquires += mutex.acquires;
        contention->contended += mutex.record->contended;
        contention->wait_ns += mutex.record->wait_ns;
        SB_APPEND(contention->mutexes, mutex);
    }
    size_t count = contention->mutex_count = contention->mutexes.count;
    if (count)
        qsort(contention->mutexes.items, count, sizeof(sb_profiled_mutex), by_wait_then_acquires);
    contention->mutexes.count = count < most ? count : most;
    for (size_t i = 0; i < contention->mutexes.count; i++)
        describe(file, &contention->mutexes.items[i]);
}

double sb_buckets_quantile(const uint64_t buckets[SB_PROFILE_BUCKETS], double share) {
    double total = 0, seen = 0;
    for (unsigned i = 0; i < SB_PROFILE_BUCKETS; i++)
        total += (double)buckets[i];
    for (unsigned i = 0; i < SB_PROFILE_BUCKETS && total > 0; i++) {
        seen += (double)buckets[i];
        if (seen >= share * total)
            return (double)sb_profile_bucket_middle(i);
    }
    return NAN;
}

/* The longest hundredth is left out: in those holds, the holder had usually lost its CPU. */
static double usual_hold_ns(const sb_profile_record *record) {
    double longest = sb_buckets_quantile(record->hold_buckets, 0.99), sum = 0, count = 0;
    for (unsigned i = 0; i < SB_PROFILE_BUCKETS; i++) {
        double middle = (double)sb_profile_bucket_middle(i);
        if (middle <= longest) {
            sum += middle * (double)record->hold_buckets[i];
            count += (double)record->hold_buckets[i];
        }
    }
    return count ? sum / count : 0;
}

/* `think` is work, so it is no more than the CPU time that the program had for each acquire. */
const char *sb_contention_model(const sb_contention *contention) {
    if (contention->mutexes.count == 0 || contention->mutexes.items[0].record->contended == 0)
        return NULL;
    const sb_profiled_mutex *hottest = &contention->mutexes.items[0];
    const sb_profile_record *record = hottest->record;
    double threads = fmax(__builtin_popcountll(record->threads), 2), hold = usual_hold_ns(record);
    double not_waiting =
        threads * (double)(record->last_seen - record->first_seen) - (double)record->wait_ns;
    double round = fmin(not_waiting, (double)contention->cpu_ns) / (double)hottest->acquires;
    return sb_format("stealbench run lock impl=pthread,mutex,barging,fair threads=%.0f "
                     "placement=none cs=%.0fns think=%.0fns",
                     threads, fmin(hold, longest_model_ns),
                     fmin(fmax(round - hold, 0), longest_model_ns));
}
