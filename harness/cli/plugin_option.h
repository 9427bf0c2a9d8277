/* --plugin FILE.so */
#ifndef SB_HARNESS_PLUGIN_OPTION_H
#define SB_HARNESS_PLUGIN_OPTION_H

#include "harness/base/text.h"

/* Loads the plug-in. If it has a workload, checks that and adds it to sb_workloads. */
bool sb_plugin_option_apply(const char *file, sb_error *error);

#endif
