#include "harness/machine/smt_switch.h"

#include "harness/base/system_file.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#define CPU_FOLDER "/sys/devices/system/cpu"

static const char control[] = CPU_FOLDER "/smt/control";

static struct {
    pid_t owner, restorer; /* 0 unless taken over */
    int lifeline;          /* the restorer acts once every copy of this is closed */
    bool was_on;
    sb_strings offline; /* the `online` files that said 0 */
} held;

static int write_setting(const char *path, const char *text) {
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int error = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);
    return error;
}

static int switch_to(bool on) {
    int error = write_setting(control, on ? "on" : "off");
    /* "on" also starts the CPUs that somebody took offline by hand. */
    for (size_t i = 0; on == held.was_on && i < held.offline.count && !error; i++)
        error = write_setting(held.offline.items[i], "0");
    return error;
}

int sb_smt_set(bool on) {
    int error = switch_to(on);
    if (error)
        fprintf(stderr, "stealbench: the kernel did not switch SMT %s: %s\n", on ? "on" : "off",
                strerror(-error));
    return error;
}

static bool put_back(void) {
    if (sb_smt_set(held.was_on) == 0)
        return true;
    fprintf(stderr, "  To restore it: echo %s | sudo tee %s\n", held.was_on ? "on" : "off",
            control);
    return false;
}

/* In a session of its own, so that a kill of the caller's group or terminal leaves it alive. */
static _Noreturn void restore_when_orphaned(int lifeline) {
    char nothing;
    setsid();
    _exit(read(lifeline, &nothing, 1) == 0 && put_back() ? 0 : 1);
}

static void restore_at_exit(void) {
    sb_smt_restore();
}

static bool start_restorer(sb_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return SB_FAIL(error, "--toggle-smt: cannot make a pipe: %s", strerror(errno));
    sigset_t all, old;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    pid_t restorer = fork();
    if (restorer == 0) {
        close(ends[1]);
        restore_when_orphaned(ends[0]);
    }
    int failure = errno;
    sigprocmask(SIG_SETMASK, &old, NULL);
    close(ends[0]);
    if (restorer < 0) {
        close(ends[1]);
        return SB_FAIL(error, "--toggle-smt: cannot start a process: %s", strerror(failure));
    }
    held.owner = getpid();
    held.restorer = restorer;
    held.lifeline = ends[1];
    atexit(restore_at_exit);
    return true;
}

bool sb_smt_restore(void) {
    if (held.owner != getpid())
        return true;
    held.owner = 0;
    bool restored = put_back();
    kill(held.restorer, SIGKILL);
    waitpid(held.restorer, NULL, 0);
    close(held.lifeline);
    return restored;
}

bool sb_cpu_is_offline(int cpu) {
    return sb_file_number(sb_format(CPU_FOLDER "/cpu%d/online", cpu)) == 0;
}

static sb_strings offline_files(void) {
    sb_strings files = {0};
    glob_t found;
    if (glob(CPU_FOLDER "/cpu[0-9]*/online", 0, NULL, &found) != 0)
        return files;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (sb_file_number(found.gl_pathv[i]) == 0)
            SB_APPEND(files, sb_format("%s", found.gl_pathv[i]));
    globfree(&found);
    return files;
}

bool sb_smt_is_off(void) {
    return strcmp(sb_file_text(control), "off") == 0;
}

/* Rounded up, because only some cores of a hybrid CPU have siblings. */
unsigned sb_smt_threads_per_core(void) {
    size_t online = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    return (unsigned)(1 + (offline_files().count + online - 1) / online);
}

/* A line of /proc/cgroups is a controller, its hierarchy (0 for version 2), and how many groups. */
static bool has_version_1_cpusets(void) {
    const char *line = strstr(sb_file_text("/proc/cgroups"), "\ncpuset\t");
    if (!line)
        return false;
    char *rest;
    long hierarchy = strtol(line + strlen("\ncpuset\t"), &rest, 10);
    return hierarchy != 0 && strtol(rest, NULL, 10) > 1;
}

static const char *obstacle(const char *setting) {
    if (geteuid() != 0)
        return "it needs root; run it with sudo, or leave it out to measure with siblings idle";
    if (strcmp(setting, "forceoff") == 0)
        return "SMT is forced off until the next boot, as by the kernel's option nosmt=force";
    if (strcmp(setting, "notsupported") == 0)
        return "this machine has no SMT, or its firmware or hypervisor hides it";
    if (strcmp(setting, "on") != 0 && strcmp(setting, "off") != 0)
        return sb_format("this kernel has no on/off switch for SMT: %s %s", control,
                         *setting ? sb_format("says '%s'", setting) : "is missing");
    if (access(control, W_OK) != 0)
        return sb_format("cannot write %s: %s; in a container, run it on the host", control,
                         strerror(errno));
    if (has_version_1_cpusets())
        return "this machine has cgroup v1 cpusets, which lose a CPU for good once it goes offline";
    return NULL;
}

bool sb_smt_take_over(sb_error *error) {
    const char *reason = obstacle(sb_file_text(control));
    /* Two studies would each take the other's passing state for the one to restore. The lock lasts
     * until this process and its restorer are gone. */
    int lock = reason ? -1 : open(control, O_RDONLY | O_CLOEXEC);
    if (!reason && flock(lock, LOCK_EX | LOCK_NB) != 0)
        reason = "another stealbench is switching SMT";
    if (reason)
        return SB_FAIL(error, "--toggle-smt: %s", reason);
    held.was_on = strcmp(sb_file_text(control), "on") == 0;
    held.offline = offline_files();
    if (!start_restorer(error))
        return false;
    int failure = held.was_on ? 0 : switch_to(true);
    return !failure ||
           SB_FAIL(error, "--toggle-smt: the kernel did not switch SMT on: %s", strerror(-failure));
}
