#include "workloads/command/process_tree.h"

#include "workloads/measure/kernel_file.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { PATH_SIZE = 64, LINE_SIZE = 1024, NS_PER_SECOND = 1000000000 };

/* Fields of /proc/PID/stat, as proc(5) numbers them. */
enum { STATE = 3, CHILDREN_USER = 16, CHILDREN_SYSTEM = 17, RESIDENT_PAGES = 24 };

typedef void visitor(void *context, pid_t process);

static DIR *open_threads(pid_t process) {
    char path[PATH_SIZE];
    snprintf(path, sizeof path, "/proc/%d/task", process);
    return opendir(path);
}

/* Opens a file of the next thread that has it. */
static FILE *next_thread_file(DIR *threads, pid_t process, const char *name) {
    for (const struct dirent *entry; (entry = readdir(threads));) {
        char path[PATH_SIZE];
        snprintf(path, sizeof path, "/proc/%d/task/%.16s/%s", process, entry->d_name, name);
        FILE *file = entry->d_name[0] == '.' ? NULL : fopen(path, "re");
        if (file)
            return file;
    }
    return NULL;
}

/* Children come before their parent, whose death would move them elsewhere in the tree. */
static void each_descendant(pid_t process, visitor *visit, void *context) {
    DIR *threads = open_threads(process);
    if (!threads)
        return;
    for (FILE *children; (children = next_thread_file(threads, process, "children"));) {
        for (char number[16]; fscanf(children, "%15s", number) == 1;) {
            pid_t child = (pid_t)strtol(number, NULL, 10);
            each_descendant(child, visit, context);
            visit(context, child);
        }
        fclose(children);
    }
    closedir(threads);
}

static int64_t stat_field(pid_t process, int field) {
    char path[PATH_SIZE], line[LINE_SIZE];
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    const char *at = strrchr(line, ')'); /* the program's name before it may hold anything */
    for (int i = STATE; at && i <= field; i++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

static void add_if_named(int64_t *total, const char *line, const char *name) {
    if (strncmp(line, name, strlen(name)) == 0)
        *total += strtoll(line + strlen(name), NULL, 10);
}

typedef struct {
    int64_t processes, resident_kb, proportional_kb;
} memory;

static void add_resident(void *context, pid_t process) {
    memory *total = context;
    total->processes++;
    total->resident_kb += stat_field(process, RESIDENT_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
}

/* Pss divides each page among the processes that share it. */
static void add_proportional(void *context, pid_t process) {
    add_resident(context, process);
    int64_t kib = sb_kernel_number("Pss:", "/proc/%d/smaps_rollup", process);
    ((memory *)context)->proportional_kb += kib < 0 ? 0 : kib;
}

static void add_usage(void *context, pid_t process) {
    sb_usage *usage = context;
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0)
        usage->cpu_ns += time.tv_sec * NS_PER_SECOND + time.tv_nsec;
    usage->cpu_ns += (stat_field(process, CHILDREN_USER) + stat_field(process, CHILDREN_SYSTEM)) *
                     (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    DIR *threads = open_threads(process);
    if (!threads)
        return;
    for (FILE *status; (status = next_thread_file(threads, process, "status"));) {
        for (char line[LINE_SIZE]; fgets(line, sizeof line, status);) {
            add_if_named(&usage->voluntary, line, "voluntary_ctxt_switches:");
            add_if_named(&usage->involuntary, line, "nonvoluntary_ctxt_switches:");
        }
        fclose(status);
    }
    closedir(threads);
}

typedef struct {
    int number;
    bool was_refused;
} sending;

static void send_signal(void *context, pid_t process) {
    sending *self = context;
    self->was_refused |= kill(process, self->number) != 0 && errno == EPERM;
}

bool sb_tree_is_visible(void) {
    return access("/proc/thread-self/children", R_OK) == 0;
}

sb_usage sb_tree_usage(void) {
    sb_usage usage = {0};
    each_descendant(getpid(), add_usage, &usage);
    return usage;
}

int64_t sb_tree_raise_peak_kb(int64_t peak_kb) {
    memory before = {0}, during = {0}, after = {0};
    each_descendant(getpid(), add_resident, &before);
    if (before.processes < 2 || before.resident_kb <= peak_kb)
        return peak_kb;
    each_descendant(getpid(), add_proportional, &during);
    each_descendant(getpid(), add_resident, &after);
    /* A process that comes or goes meanwhile changes the others' shares, by at most its own size.
     */
    int64_t held_kb = during.proportional_kb - labs(after.resident_kb - during.resident_kb);
    return held_kb > peak_kb ? held_kb : peak_kb;
}

void sb_tree_visit(visitor *visit, void *context) {
    each_descendant(getpid(), visit, context);
}

bool sb_tree_signal(int number) {
    sending self = {.number = number};
    each_descendant(getpid(), send_signal, &self);
    return !self.was_refused;
}
