/* The plug-in that --plugin named. A process has at most one, and each trial loads it again. */
#ifndef SB_WORKLOADS_LOADED_PLUGIN_H
#define SB_WORKLOADS_LOADED_PLUGIN_H

#include "workloads/workload.h"

#include <stealbench/plugin.h>

/* Returns NULL, or a complaint. Call it while the process has one thread. */
const char *sb_plugin_load(const char *file);

/* Both are NULL without a plug-in. The path is absolute. */
const sb_plugin *sb_loaded_plugin(void);
const char *sb_loaded_plugin_path(void);

#endif
