/*
 * Events are opened singly: a group fails as a whole when it is too large, and cannot span the PMUs
 * of a hybrid CPU. There a generic event is opened once on each PMU, and the parts are summed.
 */
#include "harness/counters.h"

#include "harness/note.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PMUS = 8, PMU_TYPE_SHIFT = 32 };

/* No PMU has this type, so opening it gives ENOENT. */
static const uint32_t unknown_type = INT32_MAX;

typedef struct {
    int fds[MAX_PMUS];
    unsigned fd_count;
    int error; /* an errno, or 0 */
    sb_counter_reading start, stop;
} counter;

struct sb_counters {
    const sb_events *events;
    bool user_only;
    uint32_t pmus[MAX_PMUS]; /* the type of each kind of core's PMU */
    unsigned pmu_count;
    counter list[SB_MAX_EVENTS];
};

static int encode(sb_event *event) {
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    if (pfm_initialize() != PFM_SUCCESS ||
        pfm_get_os_event_encoding(event->name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
            PFM_SUCCESS)
        return -ENOENT;
    event->type = attr.type;
    event->config = attr.config;
    event->config1 = attr.config1;
    event->config2 = attr.config2;
    event->exclude_user = attr.exclude_user;
    event->exclude_kernel = attr.exclude_kernel;
    return 0;
}

int sb_events_add(sb_events *events, const char *name, const char *column) {
    if (events->count == SB_MAX_EVENTS)
        return -E2BIG;
    sb_event *event = &events->list[events->count];
    *event = (sb_event){.type = unknown_type};
    if (snprintf(event->name, sizeof event->name, "%s", name) >= SB_EVENT_NAME_SIZE ||
        snprintf(event->column, sizeof event->column, "%s", column) >= SB_EVENT_NAME_SIZE)
        return -ENAMETOOLONG;
    int error = encode(event);
    events->count += error == 0;
    return error;
}

int sb_events_default(sb_events *events) {
    /* The kernel's generic events, which libpfm4 knows even on a CPU newer than itself. */
    static const char *const defaults[][2] = {
        {"perf::PERF_COUNT_HW_CPU_CYCLES", "cycles"},
        {"perf::PERF_COUNT_HW_INSTRUCTIONS", "instructions"},
        {"perf::PERF_COUNT_HW_CACHE_REFERENCES", "cache_references"},
        {"perf::PERF_COUNT_HW_CACHE_MISSES", "cache_misses"},
        {"perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS", "l1d_misses"},
        {"perf::PERF_COUNT_HW_BRANCH_MISSES", "branch_misses"}};
    events->count = 0;
    for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
        if (sb_events_add(events, defaults[i][0], defaults[i][1]) != 0)
            events->count++; /* keeps its column, with unknown_type */
    return 0;
}

static bool read_number(const char *path, long *number) {
    char text[32];
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = fgets(text, sizeof text, file) != NULL;
    fclose(file);
    if (found)
        *number = strtol(text, NULL, 10);
    return found;
}

/* A PMU that serves only some cores lists them in `cpus`. */
static void find_core_pmus(sb_counters *counters) {
    glob_t found;
    if (glob("/sys/bus/event_source/devices/*/cpus", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc && counters->pmu_count < MAX_PMUS; i++) {
        char path[PATH_MAX];
        long type;
        int folder = (int)(strlen(found.gl_pathv[i]) - strlen("cpus"));
        snprintf(path, sizeof path, "%.*stype", folder, found.gl_pathv[i]);
        if (read_number(path, &type))
            counters->pmus[counters->pmu_count++] = (uint32_t)type;
    }
    globfree(&found);
}

static bool is_refusal(int error) {
    return error == EACCES || error == EPERM;
}

static void open_on_pmu(sb_counters *counters, unsigned index, uint64_t pmu) {
    const sb_event *event = &counters->events->list[index];
    counter *target = &counters->list[index];
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = event->type,
                                   .config = event->config | pmu << PMU_TYPE_SHIFT,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .inherit = 1,
                                   .exclude_user = event->exclude_user,
                                   .exclude_kernel = event->exclude_kernel || counters->user_only,
                                   .exclude_hv = event->exclude_kernel || counters->user_only};
    attr.config1 = event->config1;
    attr.config2 = event->config2;
    int fd = perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 && is_refusal(errno) && !attr.exclude_kernel) {
        /* The refusal may be only of kernel mode, and may hide that there is no such counter. */
        counters->user_only = true;
        attr.exclude_kernel = attr.exclude_hv = 1;
        fd = perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    }
    if (fd >= 0)
        target->fds[target->fd_count++] = fd;
    target->error = target->fd_count ? 0 : errno;
}

sb_counters *sb_counters_open(const sb_events *events) {
    sb_counters *counters = calloc(1, sizeof *counters);
    if (!counters)
        return NULL;
    counters->events = events;
    find_core_pmus(counters);
    for (unsigned i = 0; i < events->count; i++) {
        uint32_t type = events->list[i].type;
        if (counters->pmu_count > 1 && (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE))
            for (unsigned pmu = 0; pmu < counters->pmu_count; pmu++)
                open_on_pmu(counters, i, counters->pmus[pmu]);
        if (counters->list[i].fd_count == 0)
            open_on_pmu(counters, i, 0);
    }
    return counters;
}

/* The parts of a hybrid event are enabled together, and each runs only on its own kind of core. */
static sb_counter_reading take_reading(counter *source) {
    sb_counter_reading total = {0};
    for (unsigned i = 0; i < source->fd_count; i++) {
        sb_counter_reading part = {0};
        ssize_t size = read(source->fds[i], &part, sizeof part);
        if (size != (ssize_t)sizeof part)
            source->error = size < 0 ? errno : EIO;
        total.value += part.value;
        total.running_ns += part.running_ns;
        total.enabled_ns = part.enabled_ns;
    }
    return total;
}

/* A reset would clear neither the times nor, on some kernels, the counts of threads that ended. */
void sb_counters_start(sb_counters *counters) {
    for (unsigned i = 0; i < counters->events->count; i++)
        counters->list[i].start = take_reading(&counters->list[i]);
}

void sb_counters_stop(sb_counters *counters) {
    for (unsigned i = 0; i < counters->events->count; i++)
        counters->list[i].stop = take_reading(&counters->list[i]);
}

sb_count_quality sb_counter_difference(sb_counter_reading start, sb_counter_reading stop,
                                       uint64_t *value) {
    double enabled = (double)(stop.enabled_ns - start.enabled_ns);
    double running = (double)(stop.running_ns - start.running_ns);
    if (stop.running_ns == start.running_ns)
        return SB_COUNT_NOT_SCHEDULED;
    if (stop.value == 0)
        return SB_COUNT_STAYS_ZERO;
    *value = stop.value - start.value;
    /* The parts of a hybrid event are read one after another, so their times never quite add up. */
    if (running >= 0.999 * enabled)
        return SB_COUNT_EXACT;
    *value = (uint64_t)((double)*value * enabled / running);
    return SB_COUNT_SCALED;
}

static const char *explain(int error) {
    long paranoid;
    if (is_refusal(error))
        return read_number("/proc/sys/kernel/perf_event_paranoid", &paranoid) && paranoid > 2
                   ? "forbidden by kernel.perf_event_paranoid"
                   : "perf_event_open is forbidden";
    if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL)
        return "not on this machine";
    return error == ENOSYS ? "no perf_event_open" : strerror(error);
}

/* Each remark once, with the columns that it is about. */
static void write_note(const sb_events *events, const char **remarks, sb_counts *counts) {
    for (unsigned first = 0; first < events->count; first++) {
        const char *remark = remarks[first];
        if (!remark)
            continue;
        char columns[SB_COUNTER_NOTE_SIZE] = "";
        unsigned sharing = 0;
        for (unsigned i = first; i < events->count; i++)
            if (remarks[i] == remark) {
                sb_append_item(columns, sizeof columns, " ", "%s", events->list[i].column);
                remarks[i] = NULL;
                sharing++;
            }
        SB_NOTE(counts->note, "%s: %s", sharing == events->count ? "counters" : columns, remark);
    }
}

void sb_counters_read(const sb_counters *counters, sb_counts *counts) {
    static const char *const remark_on[] = {[SB_COUNT_SCALED] = "multiplexed and scaled",
                                            [SB_COUNT_NOT_SCHEDULED] = "never got a counter",
                                            [SB_COUNT_STAYS_ZERO] = "opened but stayed 0"};
    const char *remarks[SB_MAX_EVENTS] = {0};
    bool any = false, with_kernel = false;
    *counts = (sb_counts){0};
    for (unsigned i = 0; i < counters->events->count; i++) {
        const counter *source = &counters->list[i];
        if (source->error) {
            remarks[i] = explain(source->error);
            continue;
        }
        sb_count_quality quality =
            sb_counter_difference(source->start, source->stop, &counts->values[i]);
        remarks[i] = remark_on[quality];
        counts->counted[i] = quality == SB_COUNT_EXACT || quality == SB_COUNT_SCALED;
        any |= counts->counted[i];
        with_kernel |= counts->counted[i] && !counters->events->list[i].exclude_kernel;
    }
    if (any)
        SB_NOTE(counts->scope, "%s", with_kernel && !counters->user_only ? "all" : "user");
    write_note(counters->events, remarks, counts);
}

void sb_counters_close(sb_counters *counters) {
    for (unsigned i = 0; i < counters->events->count; i++)
        for (unsigned part = 0; part < counters->list[i].fd_count; part++)
            close(counters->list[i].fds[part]);
    free(counters);
}
