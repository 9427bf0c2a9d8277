#include "locks/preload/plugin_file.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static bool is_complete(const sb_plugin_lock *lock) {
    return lock->name && lock->acquire && lock->try_acquire && lock->release;
}

const sb_plugin *sb_plugin_open(const char *path, char *complaint, size_t size) {
    /* Without a slash, dlopen would search the system's folders for the name. */
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s%s", strchr(path, '/') ? "" : "./", path);
    void *handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    const sb_plugin *plugin = handle ? dlsym(handle, "stealbench_plugin") : NULL;
    if (!handle)
        snprintf(complaint, size, "cannot load the plug-in: %s", dlerror());
    else if (!plugin)
        snprintf(complaint, size, "'%s' is no plug-in: it does not define stealbench_plugin", path);
    else if (plugin->version != SB_PLUGIN_VERSION)
        snprintf(complaint, size,
                 "the plug-in '%s' was built for version %u of <stealbench/plugin.h>, and this "
                 "stealbench needs version %d",
                 path, plugin->version, SB_PLUGIN_VERSION);
    else if (plugin->lock && !is_complete(plugin->lock))
        snprintf(complaint, size,
                 "the lock in the plug-in '%s' needs a name, acquire, try_acquire and release",
                 path);
    else if (plugin->lock && plugin->lock->size > SB_PLUGIN_LOCK_SIZE)
        snprintf(complaint, size, "the lock in the plug-in '%s' has %zu bytes; the limit is %d",
                 path, plugin->lock->size, SB_PLUGIN_LOCK_SIZE);
    else
        return plugin;
    return NULL;
}
