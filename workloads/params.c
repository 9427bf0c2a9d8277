#include "workloads/params.h"

#include <stealbench/wait.h>
#include <string.h>

const sb_param sb_param_wait = {
    .name = "wait",
    .help = "what a waiting thread does",
    .fallback = "adaptive",
    SB_CHOICES([SB_WAIT_ADAPTIVE] = "adaptive", [SB_WAIT_SPIN] = "spin", [SB_WAIT_PAUSE] = "pause",
               [SB_WAIT_YIELD] = "yield", [SB_WAIT_PARK] = "park")};

const sb_param sb_param_duration = {.name = "duration",
                                    .help = "length of the timed window",
                                    .kind = SB_PARAM_DURATION,
                                    .fallback = "200ms",
                                    .min = 1e6,
                                    .max = 3600e9};

bool sb_key_is_among(const char *key, const char *const *names) {
    for (; *names; names++)
        if (strcmp(key, *names) == 0)
            return true;
    return false;
}
