#ifndef SB_POOL_CPUS_H
#define SB_POOL_CPUS_H

/* The tightest CPU quota of a process's cgroup and its ancestors, in CPUs; 0 if there is none. The
 * arguments are its /proc/PID/cgroup and /proc/PID/mountinfo. Both cgroup versions are understood.
 */
double sb_cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file);

#endif
