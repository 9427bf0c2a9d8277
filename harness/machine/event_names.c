/* Help with an event name that libpfm4 refuses. */
#include "harness/machine/counters.h"

#include "harness/base/text.h"

#include <perfmon/pfmlib_perf_event.h>
#include <string.h>

static int encoding_error(const char *name) {
    struct perf_event_attr attr = {.size = sizeof attr};
    pfm_perf_encode_arg_t request = {.attr = &attr, .size = sizeof request};
    return pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request);
}

static void add_event(sb_strings *names, const char *prefix, int index) {
    pfm_event_info_t event = {.size = sizeof event};
    if (pfm_get_event_info(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
        return;
    SB_APPEND(*names, sb_lowered(sb_format("%s%s", prefix, event.name)));
    for (int i = 0; i < event.nattrs; i++) {
        pfm_event_attr_info_t mask = {.size = sizeof mask};
        if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) == PFM_SUCCESS &&
            mask.type == PFM_ATTR_UMASK)
            SB_APPEND(*names, sb_lowered(sb_format("%s%s:%s", prefix, event.name, mask.name)));
    }
}

/* Each event of this machine's PMUs, alone and with each of its unit masks, in lower case. */
static sb_strings known_names(bool with_pmu) {
    sb_strings names = {0};
    for (pfm_pmu_t id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) != PFM_SUCCESS || !pmu.is_present)
            continue;
        for (int index = pmu.first_event; index != -1; index = pfm_get_event_next(index))
            add_event(&names, with_pmu ? sb_format("%s::", pmu.name) : "", index);
    }
    return names;
}

static const char *suggestion(const char *name) {
    sb_strings known = known_names(strstr(name, "::") != NULL);
    int nearest = known.count ? sb_nearest(name, known) : -1;
    const char *modifier = strrchr(name, ':');
    if (known.count && nearest < 0 && modifier)
        nearest = sb_nearest(sb_trimmed(name, (size_t)(modifier - name)), known);
    if (nearest < 0 || strcasecmp(name, known.items[nearest]) == 0)
        return "";
    return sb_format("; did you mean '%s'?", known.items[nearest]);
}

const char *sb_event_complaint(const char *name) {
    int error = encoding_error(name);
    const char *problem = error == PFM_ERR_NOTFOUND || error == PFM_SUCCESS
                              ? sb_format("unknown event '%s'", sb_excerpt(name))
                              : sb_format("event '%s': %s", sb_excerpt(name), pfm_strerror(error));
    return sb_format("%s%s\n  valid: a libpfm4 name for this machine, [PMU::]EVENT[:MASK][:u|:k], "
                     "such as page-faults; or r and a raw code in hexadecimal, such as r01c2",
                     problem, suggestion(name));
}
