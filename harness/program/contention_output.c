/* The report of `contention`, as text and as JSON. */
#include "harness/base/json.h"
#include "harness/program/contention.h"

#include <inttypes.h>
#include <math.h>

enum { SITES_SHOWN = 3 };

static double wait_quantile(const sb_profile_record *record, double share) {
    double nanoseconds = sb_buckets_quantile(record->wait_buckets, share);
    /* The middle of the last bucket may lie beyond its longest member. */
    return nanoseconds > (double)record->longest_wait_ns ? (double)record->longest_wait_ns
                                                         : nanoseconds;
}

static void print_site(const sb_call_site *site, uint64_t mutex_wait_ns, FILE *out) {
    fprintf(out, "   at %s", sb_frame_text(&site->frames.items[0]));
    if (site->frames.count > 1)
        fprintf(out, ", from %s", sb_frame_text(&site->frames.items[1]));
    if (site->wait_ns)
        fprintf(out, ": %.0f%% of the wait", 100 * (double)site->wait_ns / (double)mutex_wait_ns);
    fputc('\n', out);
}

static void print_mutex(size_t rank, const sb_profiled_mutex *mutex, FILE *out) {
    const sb_profile_record *record = mutex->record;
    fprintf(out, "\n%zu. %s: %s\n", rank, mutex->name,
            record->contended ? sb_format("waited %s", sb_duration_text((double)record->wait_ns))
                              : "never waited for");
    fprintf(out, "   %" PRIu64 " acquires, %" PRIu64 " contended (%.1f%%)\n", mutex->acquires,
            record->contended, 100 * (double)record->contended / (double)mutex->acquires);
    if (record->holds)
        fprintf(out, "   held: p50 %s, p99 %s\n",
                sb_duration_text(sb_buckets_quantile(record->hold_buckets, 0.5)),
                sb_duration_text(sb_buckets_quantile(record->hold_buckets, 0.99)));
    if (record->contended)
        fprintf(out, "   wait: p50 %s, p99 %s, longest %s\n",
                sb_duration_text(wait_quantile(record, 0.5)),
                sb_duration_text(wait_quantile(record, 0.99)),
                sb_duration_text((double)record->longest_wait_ns));
    for (size_t i = 0; i < mutex->sites.count && i < SITES_SHOWN; i++)
        if (i == 0 || mutex->sites.items[i].wait_ns)
            print_site(&mutex->sites.items[i], record->wait_ns, out);
}

void sb_contention_print(const sb_contention *contention, FILE *out) {
    const sb_profile_file *file = contention->file;
    fprintf(
        out,
        "The program ran for %s. Its threads together worked for %s, and waited %s for mutexes.\n"
        "Mutexes: %s%" PRIu64 ". Acquires: %" PRIu64 ", of which %" PRIu64
        " were contended, that is, had to wait.\n",
        sb_duration_text((double)contention->wall_ns), sb_duration_text((double)contention->cpu_ns),
        sb_duration_text((double)contention->wait_ns),
        file->omits_quiet_mutexes ? "more than " : "", contention->mutex_count,
        contention->acquires, contention->contended);
    for (size_t i = 0; i < contention->mutexes.count; i++)
        print_mutex(i + 1, &contention->mutexes.items[i], out);
    fputc('\n', out);
    if (contention->mutexes.count < contention->mutex_count)
        fputs("--json lists more mutexes.\n", out);
    if (file->unlisted_contended)
        fprintf(out, "%" PRIu64 " of the waits were for mutexes past the limit of %d.\n",
                file->unlisted_contended, SB_PROFILE_RECORDS);
    if (file->tally.left_to_glibc)
        fprintf(out,
                "%" PRIu64 " more acquires, of process-shared, robust or priority mutexes, "
                "were not examined.\n",
                file->tally.left_to_glibc);
    const char *model = sb_contention_model(contention);
    if (model)
        fprintf(out, "To compare locks on a model of the first:\n%s\n", model);
    else
        fputs("No thread had to wait, so another lock would not help.\n", out);
}

static void write_site(sb_json *json, const sb_call_site *site) {
    sb_json_begin_object(json, NULL);
    sb_json_unsigned(json, "contended", site->contended);
    sb_json_unsigned(json, "wait_ns", site->wait_ns);
    sb_json_begin_array(json, "frames");
    for (size_t i = 0; i < site->frames.count; i++) {
        const sb_frame *frame = &site->frames.items[i];
        sb_json_begin_object(json, NULL);
        sb_json_string(json, "function", frame->function);
        sb_json_string(json, "file", frame->file);
        sb_json_real(json, "line", frame->file ? (double)frame->line : NAN);
        sb_json_string(json, "module", frame->module);
        sb_json_unsigned(json, "offset", frame->offset);
        sb_json_end_object(json);
    }
    sb_json_end_array(json);
    sb_json_end_object(json);
}

/* A count or a time is written in plain digits, never with an exponent. */
static void write_time(sb_json *json, const char *key, double nanoseconds) {
    if (isnan(nanoseconds))
        sb_json_null(json, key);
    else
        sb_json_integer(json, key, llround(nanoseconds));
}

static void write_mutex(sb_json *json, const sb_profiled_mutex *mutex) {
    const sb_profile_record *record = mutex->record;
    sb_json_begin_object(json, NULL);
    sb_json_string(json, "name", mutex->name);
    sb_json_integer(json, "pid", record->pid);
    sb_json_unsigned(json, "acquires", mutex->acquires);
    sb_json_unsigned(json, "contended", record->contended);
    sb_json_unsigned(json, "wait_ns", record->wait_ns);
    write_time(json, "wait_p50_ns", wait_quantile(record, 0.5));
    write_time(json, "wait_p99_ns", wait_quantile(record, 0.99));
    write_time(json, "wait_max_ns", record->contended ? (double)record->longest_wait_ns : NAN);
    write_time(json, "hold_p50_ns", sb_buckets_quantile(record->hold_buckets, 0.5));
    write_time(json, "hold_p99_ns", sb_buckets_quantile(record->hold_buckets, 0.99));
    sb_json_begin_array(json, "sites");
    for (size_t i = 0; i < mutex->sites.count; i++)
        write_site(json, &mutex->sites.items[i]);
    sb_json_end_array(json);
    sb_json_end_object(json);
}

void sb_contention_print_json(const sb_contention *contention, int exit_status, FILE *out) {
    sb_json json = {.out = out};
    sb_json_begin_object(&json, NULL);
    sb_json_integer(&json, "exit_status", exit_status);
    sb_json_integer(&json, "wall_ns", contention->wall_ns);
    sb_json_integer(&json, "cpu_ns", contention->cpu_ns);
    sb_json_unsigned(&json, "mutexes", contention->mutex_count);
    sb_json_bool(&json, "omits_quiet_mutexes", contention->file->omits_quiet_mutexes);
    sb_json_unsigned(&json, "acquires", contention->acquires);
    sb_json_unsigned(&json, "contended", contention->contended);
    sb_json_unsigned(&json, "wait_ns", contention->wait_ns);
    sb_json_unsigned(&json, "left_to_glibc", contention->file->tally.left_to_glibc);
    sb_json_begin_array(&json, "locks");
    for (size_t i = 0; i < contention->mutexes.count; i++)
        write_mutex(&json, &contention->mutexes.items[i]);
    sb_json_end_array(&json);
    sb_json_string(&json, "model", sb_contention_model(contention));
    sb_json_end_object(&json);
}
