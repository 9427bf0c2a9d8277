#include "workloads/loaded_plugin.h"

#include "locks/preload/plugin_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const sb_plugin *plugin;
static char path[PATH_MAX];

const char *sb_plugin_load(const char *file) {
    static char complaint[PATH_MAX + SB_NOTE_SIZE];
    if (plugin)
        return "only one plug-in can be loaded; it may hold both a lock and a workload";
    if (!realpath(file, path)) {
        snprintf(complaint, sizeof complaint, "cannot find the plug-in '%s': %s", file,
                 strerror(errno));
        return complaint;
    }
    plugin = sb_plugin_open(file, complaint, sizeof complaint);
    return plugin ? NULL : complaint;
}

const sb_plugin *sb_loaded_plugin(void) {
    return plugin;
}

const char *sb_loaded_plugin_path(void) {
    return plugin ? path : NULL;
}
