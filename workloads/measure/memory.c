#include "workloads/measure/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The rest of the first line that starts with `label`. */
static bool read_field(const char *path, const char *label, char rest[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    char line[PATH_MAX];
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    fclose(file);
    if (found)
        snprintf(rest, PATH_MAX, "%.*s", (int)strcspn(line + strlen(label), "\n"),
                 line + strlen(label));
    return found;
}

static int64_t read_bytes(const char *path, const char *label, int64_t unit) {
    char text[PATH_MAX], *end;
    if (!read_field(path, label, text))
        return -1;
    int64_t count = strtoll(text, &end, 10);
    return end == text ? -1 : count * unit;
}

int64_t sb_memory_held(void) {
    /* Not VmRSS, which leaves out what each CPU has counted lately. */
    int64_t resident = read_bytes("/proc/self/smaps_rollup", "Rss:", 1024);
    int64_t tables = read_bytes("/proc/self/status", "VmPTE:", 1024);
    return resident < 0 || tables < 0 ? -1 : resident + tables;
}

int64_t sb_memory_available(void) {
    int64_t least = read_bytes("/proc/meminfo", "MemAvailable:", 1024);
    char group[PATH_MAX], path[2 * PATH_MAX];
    if (!read_field("/proc/self/cgroup", "0::", group))
        return least;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        int64_t limit = read_bytes(path, "", 1);
        if (limit >= 0 && (least < 0 || limit < least))
            least = limit;
    }
    return least;
}
