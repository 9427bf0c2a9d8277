#include "pool/vthread/priority.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.12 on, a waking thread displaces one that has asked for longer slices. */
enum { DEFAULT_SLICE = 0, SHORTEST_SLICE_NS = 100000, LONGEST_SLICE_NS = 100000000 };

/* The kernel's struct sched_attr, which only recent C libraries declare. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
} attributes;

static bool read_attributes(pid_t thread, attributes *current) {
    *current = (attributes){0};
    return syscall(SYS_sched_getattr, thread, current, sizeof *current, 0) == 0;
}

static void change(pid_t thread, uint32_t policy, uint64_t slice) {
    attributes wanted;
    if (!read_attributes(thread, &wanted))
        return;
    wanted.policy = policy;
    wanted.slice = slice;
    syscall(SYS_sched_setattr, thread, &wanted, 0);
}

bool sb_priority_is_ordinary(void) {
    return sched_getscheduler(0) == SCHED_OTHER;
}

void sb_priority_favour(void) {
    change(0, SCHED_OTHER, SHORTEST_SLICE_NS);
}

void sb_priority_demote(pid_t thread) {
    change(thread, SCHED_BATCH, LONGEST_SLICE_NS);
}

void sb_priority_restore(pid_t thread) {
    change(thread, SCHED_OTHER, DEFAULT_SLICE);
}

/* Any change of the slice will do. */
void sb_priority_renew_demotion(pid_t thread) {
    attributes current;
    if (!read_attributes(thread, &current) || current.policy != SCHED_BATCH)
        return;
    current.slice = LONGEST_SLICE_NS - (current.slice == LONGEST_SLICE_NS);
    syscall(SYS_sched_setattr, thread, &current, 0);
}
