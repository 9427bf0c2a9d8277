#include "workloads/peers/locations.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sb_installed_path(const char *folder, const char *name, char path[PATH_MAX]) {
    char executable[PATH_MAX];
    if (!realpath("/proc/self/exe", executable))
        return false;
    *strrchr(executable, '/') = '\0';
    return snprintf(path, PATH_MAX, "%s/%s/%s", executable, folder, name) < PATH_MAX &&
           access(path, F_OK) == 0;
}

static bool is_installed(void) {
    char path[PATH_MAX];
    return sb_installed_path(SB_DATA_FROM_BIN, "workloads", path);
}

const char *sb_peer_module_path(const char *built, char path[PATH_MAX]) {
    return sb_installed_path(SB_MODULES_FROM_BIN, basename(built), path) ? path : built;
}

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* The prefix may be read-only. A peer speaks the protocol of one version. */
const char *sb_peers_folder(char path[PATH_MAX]) {
    const char *chosen = variable("STEALBENCH_PEERS");
    if (chosen || !is_installed())
        return chosen ? chosen : SB_PEERS_FOLDER;
    const char *data = variable("XDG_DATA_HOME"), *home = variable("HOME");
    if (data)
        snprintf(path, PATH_MAX, "%s/stealbench/peers-" SB_VERSION, data);
    else
        snprintf(path, PATH_MAX, "%s/.local/share/stealbench/peers-" SB_VERSION, home ? home : "");
    return path;
}

const char *sb_peers_command(void) {
    return is_installed() ? "stealbench peers" : "make peers";
}
