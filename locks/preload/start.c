/* Chooses the lock that the environment names. */
#include "locks/preload/monitor.h"
#include "locks/preload/plugin_file.h"
#include "locks/preload/preload.h"

#include <limits.h>
#include <string.h>

void *(*sb_next_dlopen)(const char *, int);
void *(*sb_next_dlmopen)(long, const char *, int);

__attribute__((weak)) void __tsan_init(void);

static sb_wait_policy wait_policy(const char *name) {
    static const char *const names[] = {[SB_WAIT_ADAPTIVE] = "adaptive",
                                        [SB_WAIT_SPIN] = "spin",
                                        [SB_WAIT_PAUSE] = "pause",
                                        [SB_WAIT_YIELD] = "yield",
                                        [SB_WAIT_PARK] = "park"};
    for (sb_wait_policy policy = SB_WAIT_ADAPTIVE; policy <= SB_WAIT_PARK; policy++)
        if (!*name || strcmp(name, names[policy]) == 0)
            return policy;
    sb_preload_fail("unknown " SB_PRELOAD_WAIT ": ", name);
}

const sb_preload_calls *sb_preload_start(void) {
    const char *lock = sb_preload_variable(SB_PRELOAD_LOCK);
    bool replaces = strcmp(lock, "passthrough") != 0;
    /* A library between us and glibc could pass a call on to the redirected symbol, that is, us. */
    sb_glibc_find(replaces ? sb_glibc_symbol : sb_next_symbol);
    sb_next_dlopen = sb_next_symbol("dlopen");
    sb_next_dlmopen = sb_next_symbol("dlmopen");
    sb_layout_learn();
    sb_preload_tally = sb_map_tally(sizeof(sb_tally));
    if (!replaces)
        return &sb_glibc;
    if (__tsan_init)
        sb_preload_fail("the program is built with ThreadSanitizer, which would not see our locks",
                        ". Use lock=native.");
    sb_preload_wait = wait_policy(sb_preload_variable(SB_PRELOAD_WAIT));
    sb_monitors_start(*lock ? lock : "mutex");
    sb_conditions_start();
    sb_glibc_redirect();
    return &sb_replaced;
}

/* The plug-in is loaded here and not by the first call, because dlopen needs malloc. */
__attribute__((constructor)) static void start(void) {
    sb_preload_mode();
    if (strcmp(sb_preload_variable(SB_PRELOAD_LOCK), "plugin") != 0)
        return;
    const char *path = sb_preload_variable(SB_PRELOAD_PLUGIN);
    char complaint[PATH_MAX + 256];
    const sb_plugin *plugin = sb_plugin_open(path, complaint, sizeof complaint);
    if (!plugin)
        sb_preload_fail(complaint, "");
    if (!plugin->lock)
        sb_preload_fail("this plug-in has no lock: ", path);
    sb_monitors_use_plugin(plugin->lock);
}
