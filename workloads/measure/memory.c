#include "workloads/measure/memory.h"

#include "workloads/measure/kernel_file.h"

#include <string.h>

int64_t sb_memory_held(void) {
    /* Not VmRSS, which leaves out what each CPU has counted lately. */
    int64_t resident = sb_kernel_number("Rss:", "/proc/self/smaps_rollup");
    int64_t tables = sb_kernel_number("VmPTE:", "/proc/self/status");
    return resident < 0 || tables < 0 ? -1 : (resident + tables) * 1024;
}

int64_t sb_memory_available(void) {
    int64_t kib = sb_kernel_number("MemAvailable:", "/proc/meminfo"),
            least = kib < 0 ? -1 : kib * 1024;
    char group[PATH_MAX];
    if (!sb_kernel_field("/proc/self/cgroup", "0::", group))
        return least;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        int64_t limit = sb_kernel_number("", "/sys/fs/cgroup%s/memory.max", group);
        if (limit >= 0 && (least < 0 || limit < least))
            least = limit;
    }
    return least;
}
