/* Fits a plug-in's workload to the contract of workload.h. */
#ifndef SB_WORKLOADS_PLUGIN_WORKLOAD_H
#define SB_WORKLOADS_PLUGIN_WORKLOAD_H

#include "workloads/loaded_plugin.h"

/* `source` has at most SB_PLUGIN_MAX_KEYS keys. There is room for one such workload. */
const sb_workload *sb_plugin_workload_adapt(const sb_plugin_workload *source);

#endif
