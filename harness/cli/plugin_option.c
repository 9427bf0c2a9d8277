/* --plugin FILE.so */
#include "harness/cli/options.h"
#include "harness/output/columns.h"
#include "harness/plan/comparison.h"
#include "workloads/metric.h"
#include "workloads/plugin_workload.h"

#include <string.h>

enum { LONGEST_NAME = 40 };

/* Names become keys of experiment files, CSV cells and parts of file names. */
static bool check_name(const char *what, const char *name, sb_error *error) {
    size_t length = name ? strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_") : 0;
    if (length == 0 || length > LONGEST_NAME || name[length] || *name < 'a')
        return SB_FAIL(error,
                       "%s '%s' must be a lower-case letter, then such letters, digits or _, and "
                       "at most %d in all",
                       what, name ? sb_excerpt(name) : "", LONGEST_NAME);
    return true;
}

static bool check_key(const sb_plugin_key *key, sb_strings *taken, sb_error *error) {
    if (!check_name("the key", key->name, error))
        return false;
    if (sb_strings_find(*taken, key->name) >= 0 || sb_metric_find(key->name))
        return SB_FAIL(error, "the key '%s' has the name of a setting, a column or another key",
                       key->name);
    SB_APPEND(*taken, key->name);
    for (const char *const *choice = key->choices; choice && *choice; choice++)
        if (!check_name("the choice", *choice, error))
            return false;
    return key->fallback || SB_FAIL(error, "the key '%s' has no fallback", key->name);
}

static bool check_workload(const sb_plugin_workload *workload, sb_error *error) {
    sb_error unknown;
    if (!check_name("the workload's name", workload->name, error))
        return false;
    if (sb_workload_find(sb_workloads, workload->name, &unknown))
        return SB_FAIL(error, "there is a workload '%s' already", workload->name);
    if (!workload->run)
        return SB_FAIL(error, "the workload '%s' has no function run", workload->name);
    sb_strings taken =
        sb_split(sb_format("threads placement duration %s %s", sb_join(sb_reserved_names(), " "),
                           sb_join(sb_descriptive_columns(), " ")),
                 " ");
    for (size_t i = 0; workload->keys && workload->keys[i].name; i++) {
        if (i == SB_PLUGIN_MAX_KEYS)
            return SB_FAIL(error, "the limit is %d keys", SB_PLUGIN_MAX_KEYS);
        if (!check_key(&workload->keys[i], &taken, error))
            return false;
    }
    return true;
}

bool sb_plugin_option_read(const char *file, sb_options *options, sb_error *error) {
    (void)options;
    error->message = sb_plugin_load(file);
    if (error->message)
        return false;
    const sb_plugin *plugin = sb_loaded_plugin();
    if (!plugin->workload)
        return plugin->lock || SB_FAIL(error, "the plug-in '%s' has no workload and no lock", file);
    if (!check_workload(plugin->workload, error))
        return sb_fail_at(error, file);
    sb_workloads_add(sb_plugin_workload_adapt(plugin->workload));
    return true;
}
