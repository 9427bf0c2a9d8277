#include "pool/vthread/priority.h"

#include "pool/tuning.h"

#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* From Linux 6.12 on, a waking thread displaces one that has asked for longer slices. */
enum { DEFAULT_SLICE = 0, SHORTEST_SLICE_NS = 100000, LONGEST_SLICE_NS = 100000000 };

/* The kernel's flag that keeps new threads and processes from inheriting the slice. */
enum { RESET_ON_FORK = 1 };

/* The kernel's struct sched_attr, which only recent C libraries declare. */
typedef struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
} attributes;

/* False also if the user has given the thread another policy. */
static bool read_attributes(pid_t thread, attributes *current) {
    *current = (attributes){0};
    return syscall(SYS_sched_getattr, thread, current, sizeof *current, 0) == 0 &&
           current->policy == SCHED_OTHER;
}

static bool write_attributes(pid_t thread, attributes wanted, uint64_t slice, uint64_t flags) {
    wanted.slice = slice;
    wanted.flags = flags;
    return syscall(SYS_sched_setattr, thread, &wanted, 0) == 0;
}

static void set_slice(pid_t thread, uint64_t slice) {
    attributes current;
    if (read_attributes(thread, &current))
        write_attributes(thread, current, slice, RESET_ON_FORK);
}

void sb_priority_favour(void) {
    set_slice(0, SHORTEST_SLICE_NS);
}

/* A thread that yields forfeits the rest of its slice. With the longest, it would starve beside any
 * busy process. */
void sb_priority_demote(pid_t thread, bool will_yield) {
    set_slice(thread, will_yield ? SB_NUDGED_SLICE_NS : LONGEST_SLICE_NS);
}

/* Clearing the flag takes privilege. Without that it has no other effect, as it resets only what
 * takes privilege too. */
void sb_priority_restore(pid_t thread) {
    attributes current;
    if (read_attributes(thread, &current) && !write_attributes(thread, current, DEFAULT_SLICE, 0))
        write_attributes(thread, current, DEFAULT_SLICE, RESET_ON_FORK);
}

/* Any change of the slice will do. */
void sb_priority_renew_demotion(pid_t thread) {
    attributes current;
    if (read_attributes(thread, &current) && current.slice >= LONGEST_SLICE_NS - 1)
        write_attributes(thread, current, LONGEST_SLICE_NS - (current.slice == LONGEST_SLICE_NS),
                         RESET_ON_FORK);
}
