#include "workloads/command/interposer.h"

#include "locks/classic/table.h"
#include "locks/preload/plugin_file.h"
#include "workloads/peers/locations.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

const sb_param sb_param_program_lock = {
    .name = "lock",
    .help = "what stands behind the program's pthread mutexes",
    .fallback = "native",
    SB_CHOICES("native", "passthrough", SB_LOCKS(SB_LOCK_NAME, SB_LOCK_OMIT) "plugin")};

bool sb_interposer_uses_wait(const char *lock) {
    const sb_lock_type *type = sb_lock_type_named(lock);
    return type ? type->uses_policy : strcmp(lock, "plugin") == 0;
}

int sb_tally_open(sb_tally_file *tally, size_t size) {
    int descriptor = memfd_create("stealbench-tally", MFD_CLOEXEC);
    if (descriptor < 0)
        return -errno;
    void *counts = ftruncate(descriptor, (off_t)size) == 0
                       ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0)
                       : MAP_FAILED;
    if (counts == MAP_FAILED) {
        int error = errno;
        close(descriptor);
        return -error;
    }
    *tally = (sb_tally_file){.counts = counts, .size = size, .descriptor = descriptor};
    tally->counts->magic = SB_TALLY_MAGIC;
    snprintf(tally->path, sizeof tally->path, "/proc/%d/fd/%d", getpid(), descriptor);
    return 0;
}

void sb_tally_close(sb_tally_file *tally) {
    munmap(tally->counts, tally->size);
    close(tally->descriptor);
}

__attribute__((format(printf, 2, 3))) static bool complain(sb_interposer_variables *result,
                                                           const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->complaint, sizeof result->complaint, format, arguments);
    va_end(arguments);
    return false;
}

/* `rest` is the remainder of a list that colons separate, or NULL. */
static bool add(sb_interposer_variables *result, const char *name, const char *value,
                const char *rest) {
    char **slot = result->variables, *text;
    while (*slot)
        slot++;
    bool has_rest = rest && *rest;
    if (asprintf(&text, "%s=%s%s%s", name, value, has_rest ? ":" : "", has_rest ? rest : "") < 0)
        return complain(result, "out of memory");
    *slot = text;
    return true;
}

static bool add_library(sb_interposer_variables *result, const char *lock) {
    char installed[PATH_MAX], path[PATH_MAX];
    const char *library = sb_peer_module_path(
        strcmp(lock, SB_PRELOAD_PROFILE) == 0 ? SB_PROFILER_FILE : SB_INTERPOSER_FILE, installed);
    if (!realpath(library, path))
        return complain(result, "cannot find the interposer '%s': %s", library, strerror(errno));
    if (!strpbrk(path, " :"))
        return add(result, "LD_PRELOAD", path, getenv("LD_PRELOAD"));
    /* The loader splits LD_PRELOAD at spaces, but not its search path. */
    if (strpbrk(path, ":;"))
        return complain(result, "cannot preload '%s': its path has a colon or a semicolon", path);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    return add(result, "LD_PRELOAD", slash + 1, getenv("LD_PRELOAD")) &&
           add(result, "LD_LIBRARY_PATH", path, getenv("LD_LIBRARY_PATH"));
}

/* Its runtime insists on being the first library, lest another replace malloc. Ours does not. */
static bool allow_address_sanitizer(sb_interposer_variables *result) {
    return add(result, "ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
}

static bool add_plugin(sb_interposer_variables *result, const char *file) {
    if (!file)
        return complain(result, "lock=plugin needs --plugin FILE.so");
    /* The program may change its directory before it starts another. */
    char path[PATH_MAX];
    if (!realpath(file, path))
        return complain(result, "cannot find the plug-in '%s': %s", file, strerror(errno));
    const sb_plugin *plugin = sb_plugin_open(file, result->complaint, sizeof result->complaint);
    if (plugin && !plugin->lock)
        return complain(result, "the plug-in '%s' has no lock", file);
    return plugin && add(result, SB_PRELOAD_PLUGIN, path, NULL);
}

bool sb_interposer_environment(const sb_interposer_choice *choice,
                               sb_interposer_variables *result) {
    *result = (sb_interposer_variables){0};
    if (strcmp(choice->lock, "native") == 0)
        return true;
    bool done = (strcmp(choice->lock, "plugin") != 0 || add_plugin(result, choice->plugin)) &&
                add_library(result, choice->lock) && allow_address_sanitizer(result) &&
                add(result, SB_PRELOAD_LOCK, choice->lock, NULL) &&
                add(result, SB_PRELOAD_WAIT, choice->wait ? choice->wait : "adaptive", NULL) &&
                add(result, SB_PRELOAD_TALLY, choice->tally ? choice->tally->path : "", NULL);
    if (!done)
        sb_interposer_variables_free(result);
    return done;
}

void sb_interposer_variables_free(sb_interposer_variables *variables) {
    for (char **each = variables->variables; *each; each++) {
        free(*each);
        *each = NULL;
    }
}

const char *sb_interposer_missed(const sb_tally_file *tally) {
    if (!tally->counts->was_loaded)
        return "the interposer was never loaded into the program, which may be static or setuid";
    if (tally->counts->took_a_lock)
        return NULL;
    if (tally->counts->left_to_glibc)
        return "the interposer cannot reach the program's locks: its pthread mutexes are all "
               "process-shared, robust or priority mutexes, which stay with glibc";
    return "the interposer cannot reach the program's locks: it never took a pthread mutex. Rust, "
           "Go and OpenMP have locks of their own, and a static program loads no library";
}
