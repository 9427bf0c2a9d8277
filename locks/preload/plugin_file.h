/* Loads a plug-in. The interposer and the stealbench program both use this. */
#ifndef SB_LOCKS_PRELOAD_PLUGIN_FILE_H
#define SB_LOCKS_PRELOAD_PLUGIN_FILE_H

#include <stealbench/plugin.h>

/* Checks the plug-in's version, and its lock if it has one. Returns NULL after writing a complaint
 * that names the file. The file is never unloaded. */
const sb_plugin *sb_plugin_open(const char *path, char *complaint, size_t size);

#endif
