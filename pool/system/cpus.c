/* How many CPUs the process may really use: its affinity, which includes cpusets, and its quota. */
#include "pool/system/environment.h"

#include <stealbench/pool.h>
#include <stealbench/unstable.h>

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool lists_cpu(char *names) {
    for (const char *name; (name = strsep(&names, ",\n"));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

/* Lines are ID:CONTROLLERS:PATH. A version 1 `cpu` controller wins over the unified hierarchy. */
static bool find_group(const char *cgroup_file, char group[PATH_MAX], bool *is_v1) {
    FILE *file = fopen(cgroup_file, "re");
    if (!file)
        return false;
    group[0] = '\0';
    *is_v1 = false;
    for (char line[PATH_MAX]; !*is_v1 && fgets(line, sizeof line, file);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        if (rest && (!*controllers || (*is_v1 = lists_cpu(controllers))))
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n"));
    }
    fclose(file);
    return group[0] != '\0';
}

/* Lines are ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS. A container often sees its
 * own group as ROOT. Returns the length of the mount point within `folder`, or 0 if this is not it.
 */
static size_t folder_in_mount(char *line, const char *group, bool is_v1, char folder[PATH_MAX]) {
    char *kind = strstr(line, " - ");
    if (!kind || (is_v1 ? strncmp(kind, " - cgroup ", 10) != 0 || !lists_cpu(strrchr(kind, ' ') + 1)
                        : strncmp(kind, " - cgroup2 ", 11) != 0))
        return 0;
    for (int skipped = 0; skipped < 3; skipped++)
        strsep(&line, " ");
    const char *root = strsep(&line, " "), *mount_point = strsep(&line, " ");
    if (!mount_point)
        return 0;
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(group, root, hidden) != 0 || (group[hidden] != '/' && group[hidden] != '\0'))
        return 0;
    int length = snprintf(folder, PATH_MAX, "%s%s", mount_point, group + hidden);
    return length < PATH_MAX ? strlen(mount_point) : 0;
}

static size_t find_folder(const char *mountinfo_file, const char *group, bool is_v1,
                          char folder[PATH_MAX]) {
    FILE *file = fopen(mountinfo_file, "re");
    if (!file)
        return 0;
    size_t top = 0;
    for (char line[PATH_MAX]; !top && fgets(line, sizeof line, file);)
        top = folder_in_mount(line, group, is_v1, folder);
    fclose(file);
    return top;
}

/* The number in that column of a one-line file; 0 for "max" or a missing file. */
static double read_number(const char *folder, const char *name, int column) {
    char path[PATH_MAX + 32], text[64] = "", *rest = text;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    if (!fgets(text, sizeof text, file))
        text[0] = '\0';
    fclose(file);
    while (column-- > 0)
        strsep(&rest, " ");
    return rest ? (double)strtoll(rest, NULL, 10) : 0;
}

double sb_cgroup_cpu_quota(const char *cgroup_file, const char *mountinfo_file,
                           char source[PATH_MAX]) {
    char group[PATH_MAX], folder[PATH_MAX];
    bool is_v1;
    if (!find_group(cgroup_file, group, &is_v1))
        return 0;
    size_t top = find_folder(mountinfo_file, group, is_v1, folder);
    double tightest = 0;
    while (top) {
        double quota = read_number(folder, is_v1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
        double period = read_number(folder, is_v1 ? "cpu.cfs_period_us" : "cpu.max", !is_v1);
        if (quota > 0 && period > 0 && (tightest == 0 || quota / period < tightest)) {
            tightest = quota / period;
            memcpy(source, folder, PATH_MAX);
        }
        char *last_slash = strrchr(folder + top, '/');
        if (!last_slash)
            break;
        *last_slash = '\0';
    }
    return tightest;
}

unsigned sb_usable_cpus(void) {
    /* The process's affinity, since the caller may be a thread that is pinned to one CPU. */
    cpu_set_t allowed[SB_MOST_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(getpid(), sizeof allowed, allowed) != 0)
        return 1;
    unsigned cpus = (unsigned)CPU_COUNT_S(sizeof allowed, allowed);
    char source[PATH_MAX];
    double quota = sb_cgroup_cpu_quota("/proc/self/cgroup", "/proc/self/mountinfo", source);
    if (quota <= 0 || quota >= cpus)
        return cpus;
    return (unsigned)quota + (quota > (unsigned)quota);
}
