/*
 * The kernel maps an inherited event only if it is bound to one CPU, so each CPU has its own event
 * and ring. An unprivileged user may lock about 512 KiB a CPU, which a busy trial fills in under a
 * second. A thread of ours therefore sleeps until a ring is half full, and then copies it out.
 */
#include "workloads/measure/switches.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { RING_BYTES = 256 << 10, MAX_RECORDS = 4 << 20, MAX_CPUS = 8192 };

/* PERF_RECORD_SWITCH, with the fields that open_event asks for. */
typedef struct {
    struct perf_event_header header;
    uint32_t process, thread;
    uint64_t time;
} record;

struct sb_switches {
    size_t ring_count, page_size;
    struct perf_event_mmap_page *rings[MAX_CPUS];
    struct pollfd polled[1 + MAX_CPUS]; /* an eventfd that stops the copier, and then the events */
    pthread_mutex_t opening;            /* keeps the copier waiting until every ring is there */
    pthread_t copier;
    bool is_copying, has_lost;
    size_t count;
    record records[MAX_RECORDS]; /* pages that are never touched take no memory */
};

/* A record may wrap around the end of the ring. */
static void read_ring(const unsigned char *data, uint64_t position, void *into, size_t size) {
    size_t offset = position % RING_BYTES;
    size_t first = size < RING_BYTES - offset ? size : RING_BYTES - offset;
    memcpy(into, data + offset, first);
    memcpy((unsigned char *)into + first, data, size - first);
}

static void copy_ring(sb_switches *self, struct perf_event_mmap_page *ring) {
    const unsigned char *data = (unsigned char *)ring + self->page_size;
    /* Acquire pairs with the kernel's barrier between writing a record and moving the head. */
    uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
    /* The kernel reports a loss only with its next record, and there may be none. */
    self->has_lost |= head - ring->data_tail + sizeof(record) >= RING_BYTES;
    record each;
    for (uint64_t at = ring->data_tail; at < head; at += each.header.size) {
        read_ring(data, at, &each.header, sizeof each.header);
        if (each.header.type == PERF_RECORD_LOST || self->count == MAX_RECORDS)
            self->has_lost = true;
        else if (each.header.type == PERF_RECORD_SWITCH)
            read_ring(data, at, &self->records[self->count++], sizeof each);
    }
    /* Release keeps the kernel from overwriting what we have yet to read. */
    __atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

static void *copy_until_stopped(void *argument) {
    sb_switches *self = argument;
    pthread_mutex_lock(&self->opening);
    pthread_mutex_unlock(&self->opening);
    while (!self->polled[0].revents) {
        poll(self->polled, 1 + self->ring_count, -1);
        for (size_t i = 0; i < self->ring_count; i++)
            copy_ring(self, self->rings[i]);
    }
    return NULL;
}

static int open_event(int cpu) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_DUMMY,
                                   .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                   .inherit = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .watermark = 1,
                                   .sample_id_all = 1,
                                   .use_clockid = 1,
                                   .context_switch = 1,
                                   .wakeup_watermark = RING_BYTES / 2,
                                   .clockid = CLOCK_MONOTONIC};
    return (int)syscall(SYS_perf_event_open, &attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Returns why it failed, or NULL. */
static const char *add_ring(sb_switches *self, int cpu) {
    int event = open_event(cpu);
    if (event < 0)
        return errno == EACCES || errno == EPERM
                   ? "perf_event_open is forbidden (see stealbench doctor)"
                   : strerror(errno);
    void *ring =
        mmap(NULL, self->page_size + RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED) {
        close(event);
        return "their buffers exceed perf_event_mlock_kb and ulimit -l";
    }
    self->rings[self->ring_count++] = ring;
    self->polled[self->ring_count] = (struct pollfd){.fd = event, .events = POLLIN};
    return NULL;
}

/* A thread is either placed, or keeps the CPUs of the caller. */
static const char *add_rings(sb_switches *self, const sb_trial *trial) {
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof cpus, cpus) != 0)
        return strerror(errno);
    for (unsigned i = 0; i < trial->cpu_count; i++)
        CPU_SET_S(trial->cpus[i], sizeof cpus, cpus);
    const char *failure = NULL;
    for (int cpu = 0; cpu < MAX_CPUS && !failure; cpu++)
        if (CPU_ISSET_S(cpu, sizeof cpus, cpus))
            failure = add_ring(self, cpu);
    return failure;
}

/* The copier starts first, so that it does not inherit the events. */
static const char *start(sb_switches *self, const sb_trial *trial) {
    self->page_size = (size_t)sysconf(_SC_PAGESIZE);
    self->polled[0] = (struct pollfd){.fd = eventfd(0, EFD_CLOEXEC), .events = POLLIN};
    if (self->polled[0].fd < 0)
        return strerror(errno);
    pthread_mutex_init(&self->opening, NULL);
    pthread_mutex_lock(&self->opening);
    int error = pthread_create(&self->copier, NULL, copy_until_stopped, self);
    self->is_copying = !error;
    const char *failure = error ? strerror(error) : add_rings(self, trial);
    pthread_mutex_unlock(&self->opening);
    return failure;
}

sb_switches *sb_switches_open(sb_trial *trial) {
    sb_switches *self = calloc(1, sizeof *self);
    const char *failure = self ? start(self, trial) : "out of memory";
    if (!failure)
        return self;
    sb_trial_note(trial, SB_OK, "the causes of the tail are unknown: %s", failure);
    sb_switches_close(self);
    return NULL;
}

static void stop(sb_switches *self) {
    if (!self->is_copying)
        return;
    for (size_t i = 1; i <= self->ring_count; i++)
        ioctl(self->polled[i].fd, PERF_EVENT_IOC_DISABLE, 0);
    eventfd_write(self->polled[0].fd, 1);
    pthread_join(self->copier, NULL);
    self->is_copying = false;
}

static int by_thread_and_time(const void *left, const void *right) {
    const record *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->time > b->time) - (a->time < b->time);
}

static void add_intervals(const sb_switches *self, sb_intervals *off_cpu) {
    const record *first = self->records, *end = first + self->count;
    for (const record *each = first; each < end; each++) {
        pid_t thread = (pid_t)each->thread;
        int64_t time = (int64_t)each->time;
        if (each->header.misc & PERF_RECORD_MISC_SWITCH_OUT) {
            bool is_last = each + 1 == end || each[1].thread != each->thread;
            bool could_run = each->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
            sb_intervals_add(off_cpu,
                             (sb_interval){thread, could_run ? SB_OFF_PREEMPTED : SB_OFF_ASLEEP,
                                           time, is_last ? INT64_MAX : (int64_t)each[1].time});
        } else if (each == first || each[-1].thread != each->thread) {
            sb_intervals_add(off_cpu, (sb_interval){thread, SB_OFF_ASLEEP, 0, time});
        }
    }
}

bool sb_switches_read(sb_switches *self, sb_trial *trial, sb_intervals *off_cpu) {
    if (!self)
        return false;
    stop(self);
    qsort(self->records, self->count, sizeof(record), by_thread_and_time);
    add_intervals(self, off_cpu);
    if (!self->has_lost && !off_cpu->is_incomplete)
        return true;
    sb_intervals_free(off_cpu);
    sb_trial_note(trial, SB_OK, "the causes of the tail are unknown: too many context switches");
    return false;
}

void sb_switches_close(sb_switches *self) {
    if (!self)
        return;
    stop(self);
    for (size_t i = 0; i < self->ring_count; i++) {
        munmap(self->rings[i], self->page_size + RING_BYTES);
        close(self->polled[1 + i].fd);
    }
    if (self->polled[0].fd >= 0)
        close(self->polled[0].fd);
    free(self);
}
