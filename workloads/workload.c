#include "workloads/workload.h"

#include "workloads/text_value.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const sb_param sb_param_threads = {.name = "threads",
                                   .help = "threads that do the work",
                                   .kind = SB_PARAM_INTEGER,
                                   .fallback = "2",
                                   .min = 1,
                                   .max = SB_MAX_THREADS};

const sb_param sb_param_placement = {
    .name = "placement",
    .help = "which CPUs the threads get: none is unpinned, and cores is one thread a core",
    .fallback = "cores",
    SB_CHOICES("none", "cores", "siblings", "smt-off", "one-core", "two-cores", "one-l3",
               "spread-l3", "spread-sockets")};

const sb_param sb_param_memory = {
    .name = "memory",
    .help = "the NUMA node of a page: where it is first touched, one of the placement's, or each "
            "in turn",
    .fallback = "first-touch",
    SB_CHOICES("first-touch", "bind", "interleave")};

static _Noreturn void undeclared(const sb_trial *trial, const char *name) {
    fprintf(stderr, "workload %s uses '%s' without declaring it\n", trial->workload->name, name);
    abort();
}

int sb_param_index(const sb_workload *workload, const char *key) {
    for (int i = 0; workload->params[i]; i++)
        if (strcmp(workload->params[i]->name, key) == 0)
            return i;
    return -1;
}

static int declared_index(const sb_trial *trial, const char *key) {
    int index = sb_param_index(trial->workload, key);
    if (index < 0)
        undeclared(trial, key);
    return index;
}

int64_t sb_trial_integer(const sb_trial *trial, const char *key) {
    return trial->values[declared_index(trial, key)].integer;
}

double sb_trial_real(const sb_trial *trial, const char *key) {
    return trial->values[declared_index(trial, key)].real;
}

const char *sb_trial_choice(const sb_trial *trial, const char *key) {
    int index = declared_index(trial, key);
    return trial->workload->params[index]->choices[trial->values[index].integer];
}

const char *sb_trial_text(const sb_trial *trial, const char *key) {
    return sb_text_of(trial->values[declared_index(trial, key)]);
}

bool sb_trial_is(const sb_trial *trial, const char *key, const char *choice) {
    return strcmp(sb_trial_choice(trial, key), choice) == 0;
}

void *sb_trial_allocate(const sb_trial *trial, size_t size) {
    static void *latest; /* each block links to the one before, so that none counts as a leak */
    char *block = calloc(1, size + 2 * SB_LINE_PAIR);
    if (!block) {
        trial->give_up(trial, "out of memory");
        abort();
    }
    *(void **)block = latest;
    latest = block;
    return block + SB_LINE_PAIR - (uintptr_t)block % SB_LINE_PAIR;
}

static unsigned metric_index(const sb_trial *trial, const char *metric) {
    for (unsigned i = 0; trial->workload->metrics[i]; i++)
        if (strcmp(trial->workload->metrics[i], metric) == 0)
            return i;
    undeclared(trial, metric);
}

void sb_trial_report(sb_trial *trial, const char *metric, double value) {
    trial->metrics[metric_index(trial, metric)] = value;
}

bool sb_trial_has_reported(const sb_trial *trial, const char *metric) {
    return !isnan(trial->metrics[metric_index(trial, metric)]);
}

void sb_trial_report_at_least(sb_trial *trial, const char *metric, double value) {
    sb_trial_report(trial, metric, value);
    trial->lower_bounds |= UINT32_C(1) << metric_index(trial, metric);
}

sb_outcome sb_trial_note(sb_trial *trial, sb_outcome outcome, const char *format, ...) {
    char text[SB_NOTE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    size_t used = strlen(trial->note);
    int room = (int)(sizeof trial->note - used);
    if (snprintf(trial->note + used, (size_t)room, "%s%.*s", used ? "; " : "", room, text) >=
        room - 1) {
        /* A note that was cut must not end in half a UTF-8 character. */
        for (char *last = trial->note + sizeof trial->note - 2; last > trial->note && *last & 0x80;)
            *last-- = '\0';
    }
    return outcome;
}
