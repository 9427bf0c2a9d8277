#ifndef SB_POOL_CPUS_H
#define SB_POOL_CPUS_H

#include <limits.h>

/* The tightest CPU quota of a process's cgroup and its ancestors, in CPUs; 0 if there is none. The
 * files are its /proc/PID/cgroup and /proc/PID/mountinfo, of either cgroup version. `source` gets
 * the folder of the cgroup that sets the quota. */
double sb_cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file,
                           char source[PATH_MAX]);

#endif
