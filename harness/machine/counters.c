/*
 * Events are opened singly: a group fails as a whole when it is too large, and cannot span the PMUs
 * of a hybrid CPU. There a generic event is opened once on each PMU, and the parts are summed.
 */
#include "harness/machine/counters.h"

#include "harness/base/note.h"
#include "harness/base/system_file.h"

#include <errno.h>
#include <glob.h>
#include <hwloc.h>
#include <math.h>
#include <perfmon/pfmlib_perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PMU_TYPE_SHIFT = 32, MOST_NAMED_BYTES = 128, START_AND_END_NS = 2000000 };

/* No PMU has this type, so opening it gives ENOENT. */
static const uint32_t unknown_type = INT32_MAX;

typedef struct {
    int fds[SB_MAX_PMUS];
    unsigned fd_count;
    bool on_one_kind; /* of a hybrid CPU's cores */
    int error;        /* an errno, or 0 */
    sb_counter_reading start, stop;
} counter;

struct sb_counters {
    const sb_events *events;
    bool user_only, from_exec;
    double paranoid; /* kernel.perf_event_paranoid */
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

sb_cache_events sb_local_cache_events(void) {
    return sb_cache_events_of(sb_file_text("/proc/cpuinfo"), sysconf(_SC_LEVEL3_CACHE_SIZE) > 0);
}

void sb_events_default(sb_events *events) {
    sb_cache_events caches = sb_local_cache_events();
    const char *const usual[SB_USUAL_EVENTS][2] = {
        {"perf::PERF_COUNT_HW_CPU_CYCLES", "cycles"},
        {"perf::PERF_COUNT_HW_INSTRUCTIONS", "instructions"},
        {"perf::PERF_COUNT_HW_CACHE_REFERENCES", "cache_references"},
        {"perf::PERF_COUNT_HW_CACHE_MISSES", "cache_misses"},
        {"perf::PERF_COUNT_HW_CACHE_L1D:READ:MISS", "l1d_misses"},
        {"perf::PERF_COUNT_HW_BRANCH_MISSES", "branch_misses"},
        {caches.l2_misses, "l2_misses"},
        {caches.llc_misses, "llc_misses"}};
    events->count = 0;
    events->switched_off = false;
    for (size_t i = 0; i < SB_USUAL_EVENTS; i++) {
        if (sb_events_add(events, usual[i][0], usual[i][1]) != 0)
            events->count++; /* keeps its column, with unknown_type */
        events->list[i].on_demand = i >= SB_ALWAYS_OPEN_EVENTS;
    }
}

void sb_events_demand(sb_events *events, const char *metric) {
    for (sb_event *each = events->list; each < events->list + events->count; each++)
        if (strncmp(metric, each->column, strlen(each->column)) == 0)
            each->on_demand = false;
}

static bool serves(const char *cpu_list, int cpu) {
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    bool found = set && hwloc_bitmap_list_sscanf(set, cpu_list) == 0 &&
                 hwloc_bitmap_isset(set, (unsigned)cpu);
    hwloc_bitmap_free(set);
    return found;
}

/* A PMU that serves only some cores lists them in `cpus`. */
sb_core_pmus sb_core_pmus_find(const char *devices, int cpu) {
    sb_core_pmus pmus = {.local = PERF_TYPE_RAW};
    glob_t found;
    if (glob(sb_format("%s/*/cpus", devices), 0, NULL, &found) != 0)
        return pmus;
    for (size_t i = 0; i < found.gl_pathc && pmus.count < SB_MAX_PMUS; i++) {
        const char *path = found.gl_pathv[i];
        double type =
            sb_file_number(sb_format("%.*stype", (int)(strlen(path) - strlen("cpus")), path));
        if (isnan(type))
            continue;
        pmus.types[pmus.count++] = (uint32_t)type;
        if (serves(sb_file_text(path), cpu))
            pmus.local = (uint32_t)type;
    }
    globfree(&found);
    return pmus;
}

static bool is_generic(const sb_event *event) {
    return event->type == PERF_TYPE_HARDWARE || event->type == PERF_TYPE_HW_CACHE;
}

static bool is_raw_code(const char *name) {
    return name[0] == 'r' && !name[1 + strspn(name + 1, "0123456789abcdefABCDEFx")];
}

unsigned sb_event_parts(const sb_event *event, const sb_core_pmus *pmus,
                        sb_event parts[SB_MAX_PMUS]) {
    parts[0] = *event;
    /* The kernel would give a raw code to its first PMU, whose cores may not be in use. */
    if (pmus->count > 1 && is_raw_code(event->name))
        parts[0].type = pmus->local;
    if (pmus->count <= 1 || !is_generic(event))
        return 1;
    for (unsigned i = 0; i < pmus->count; i++) {
        parts[i] = *event;
        parts[i].config |= (uint64_t)pmus->types[i] << PMU_TYPE_SHIFT;
    }
    return pmus->count;
}

static bool is_refusal(int error) {
    return error == EACCES || error == EPERM;
}

/* Apple's driver demands exclude_guest, and drivers that can exclude nothing refuse it. */
static int open_event(struct perf_event_attr attr) {
    attr.exclude_guest = 1;
    int fd = perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    attr.exclude_guest = 0;
    return fd < 0 && errno == EINVAL ? perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) : fd;
}

static void open_part(sb_counters *counters, counter *target, const sb_event *event) {
    bool user_only = event->exclude_kernel || (counters->user_only && !event->exclude_user);
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = event->type,
                                   .config = event->config,
                                   .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                  PERF_FORMAT_TOTAL_TIME_RUNNING,
                                   .inherit = 1,
                                   .disabled = counters->from_exec,
                                   .enable_on_exec = counters->from_exec,
                                   .exclude_user = event->exclude_user,
                                   .exclude_kernel = user_only,
                                   .exclude_hv = user_only};
    attr.config1 = event->config1;
    attr.config2 = event->config2;
    int fd = open_event(attr);
    if (fd < 0 && is_refusal(errno) && !user_only && !event->exclude_user) {
        /* The refusal may be only of kernel mode, and may hide that there is no such counter. */
        counters->user_only = true;
        attr.exclude_kernel = attr.exclude_hv = 1;
        fd = open_event(attr);
    }
    if (fd >= 0)
        target->fds[target->fd_count++] = fd;
    target->error = target->fd_count ? 0 : errno;
}

sb_counters *sb_counters_open(const sb_events *events, bool from_exec) {
    sb_counters *counters = calloc(1, sizeof *counters);
    if (!counters)
        return NULL;
    counters->events = events;
    counters->from_exec = from_exec;
    counters->paranoid = sb_file_number("/proc/sys/kernel/perf_event_paranoid");
    sb_core_pmus pmus = sb_core_pmus_find("/sys/bus/event_source/devices", sched_getcpu());
    for (unsigned i = 0; i < events->count; i++) {
        if (events->switched_off || events->list[i].on_demand)
            continue;
        counter *target = &counters->list[i];
        sb_event parts[SB_MAX_PMUS];
        unsigned count = sb_event_parts(&events->list[i], &pmus, parts);
        for (unsigned part = 0; part < count; part++)
            open_part(counters, target, &parts[part]);
        /* An older kernel knows no PMU in `config`. */
        if (count > 1 && target->fd_count == 0)
            open_part(counters, target, &events->list[i]);
        target->on_one_kind = target->fd_count < pmus.count && pmus.count > 1;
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
    for (unsigned i = 0; i < counters->events->count; i++) {
        counter *each = &counters->list[i];
        sb_counter_reading now = take_reading(each);
        /* Moving the start on by what passed since the last stop leaves that time out. */
        each->start.value += now.value - each->stop.value;
        each->start.enabled_ns += now.enabled_ns - each->stop.enabled_ns;
        each->start.running_ns += now.running_ns - each->stop.running_ns;
    }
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

static const char *explain(const sb_counters *counters, unsigned index) {
    if (counters->events->switched_off)
        return "left closed by --no-counters";
    int error = counters->list[index].error;
    int most_allowed = counters->events->list[index].exclude_user ? 1 : 2;
    if (is_refusal(error))
        return counters->paranoid > most_allowed ? "forbidden by kernel.perf_event_paranoid"
                                                 : "perf_event_open is forbidden";
    if (counters->events->list[index].type == unknown_type)
        return "stealbench knows no event that counts this on this CPU";
    if (error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL)
        return "not on this machine";
    return error == ENOSYS ? "no perf_event_open" : strerror(error);
}

/* Each remark once, with the columns that it is about, as far as they leave room for it. */
static void write_note(const sb_events *events, sb_counts *counts) {
    bool said[SB_MAX_EVENTS] = {0};
    unsigned wanted = 0;
    for (unsigned i = 0; i < events->count; i++)
        wanted += !events->list[i].on_demand;
    for (unsigned first = 0; first < events->count; first++) {
        const char *remark = counts->remarks[first];
        if (!remark || said[first])
            continue;
        char columns[SB_COUNTER_NOTE_SIZE] = "";
        unsigned sharing = 0, unnamed = 0;
        for (unsigned i = first; i < events->count; i++) {
            if (counts->remarks[i] != remark)
                continue;
            said[i] = true;
            sharing++;
            if (strlen(columns) < MOST_NAMED_BYTES)
                sb_append_item(columns, sizeof columns, " ", "%s", events->list[i].column);
            else
                unnamed++;
        }
        if (unnamed)
            sb_append_item(columns, sizeof columns, " ", "and %u more", unnamed);
        SB_NOTE(counts->note, "%s: %s", sharing == wanted ? "counters" : columns, remark);
    }
}

/* The kernel takes the counters from a process that executes a file that is setuid or unreadable.
 * The only sign is that they were enabled for less time than the program ran. Some time is always
 * missing, because they also leave out the fork before an exec and the end of an exit. */
static double missed_share(const counter *source, int64_t cpu_ns) {
    int64_t enabled_ns = (int64_t)(source->stop.enabled_ns - source->start.enabled_ns);
    int64_t missed_ns = cpu_ns - enabled_ns - START_AND_END_NS;
    return missed_ns > 0 ? (double)missed_ns / (double)cpu_ns : 0;
}

void sb_counters_read(const sb_counters *counters, int64_t cpu_ns, sb_counts *counts) {
    static const char *const remark_on[] = {[SB_COUNT_SCALED] = "multiplexed and scaled",
                                            [SB_COUNT_NOT_SCHEDULED] = "never got a counter",
                                            [SB_COUNT_STAYS_ZERO] = "opened but stayed 0"};
    const char **remarks = counts->remarks;
    bool any = false, with_kernel = false;
    *counts = (sb_counts){0};
    for (unsigned i = 0; i < counters->events->count; i++) {
        const counter *source = &counters->list[i];
        if (counters->events->list[i].on_demand)
            continue;
        if (source->error || counters->events->switched_off) {
            remarks[i] = explain(counters, i);
            continue;
        }
        double missed = counters->from_exec ? missed_share(source, cpu_ns) : 0;
        if (missed > 0.5) {
            remarks[i] = "missed most of the program, as they do if it is "
                         "setuid or unreadable";
            continue;
        }
        sb_count_quality quality =
            sb_counter_difference(source->start, source->stop, &counts->values[i]);
        remarks[i] = remark_on[quality];
        if (quality == SB_COUNT_SCALED && source->on_one_kind)
            remarks[i] = "multiplexed, or counted on one kind of core only, and scaled";
        if (missed > 0.2)
            remarks[i] = "missed over a fifth of the program's CPU time";
        counts->counted[i] = quality == SB_COUNT_EXACT || quality == SB_COUNT_SCALED;
        any |= counts->counted[i];
        with_kernel |= counts->counted[i] && !counters->events->list[i].exclude_kernel;
    }
    if (any)
        SB_NOTE(counts->scope, "%s", with_kernel && !counters->user_only ? "all" : "user");
    write_note(counters->events, counts);
    if (any && counters->user_only)
        SB_NOTE(counts->note, "user mode only: kernel.perf_event_paranoid is %g",
                counters->paranoid);
}

void sb_counters_close(sb_counters *counters) {
    for (unsigned i = 0; i < counters->events->count; i++)
        for (unsigned part = 0; part < counters->list[i].fd_count; part++)
            close(counters->list[i].fds[part]);
    free(counters);
}
