#include "harness/program/candidates.h"

#include "harness/plan/comparison.h"
#include "harness/program/launch.h"
#include "workloads/command/keys.h"
#include "workloads/loaded_plugin.h"
#include "workloads/params.h"

#include <stdlib.h>
#include <string.h>

enum { KEYS = SB_PART_ENV + 1, MOST_LISTED = 256 };

static const char *const keys[KEYS + 1] = {"lock", "wait", "threads", "placement", "env"};

static bool same(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static const char *value_of(const sb_parts *parts, sb_part key) {
    if (key != SB_PART_ENV)
        return parts->of[key];
    sb_strings variables = {0};
    for (sb_part part = SB_PART_ENV; part < SB_PARTS; part++)
        if (*parts->of[part] && !same(parts->of[part], "none"))
            SB_APPEND(variables, parts->of[part]);
    return variables.count ? sb_join(variables, " ") : "none";
}

static const char *assignment(const sb_parts *parts, sb_part key) {
    return sb_format("%s=%s", keys[key], value_of(parts, key));
}

static bool make_spec(const sb_candidates *self, const sb_parts *parts, sb_trial_spec *spec,
                      sb_error *error) {
    sb_strings assignments = {0};
    for (sb_part key = 0; key <= SB_PART_ENV; key++)
        SB_APPEND(assignments, assignment(parts, key));
    for (size_t i = 0; i < self->fixed.count; i++)
        SB_APPEND(assignments, self->fixed.items[i]);
    *spec = self->blank;
    return sb_program_spec(assignments, self->context, spec, error);
}

static bool have_same_values(const sb_parts *a, const sb_parts *b) {
    for (sb_part part = 0; part < SB_PARTS; part++)
        if (!same(a->of[part], b->of[part]))
            return false;
    return true;
}

sb_candidate *sb_candidates_find(sb_candidates *self, sb_parts parts, sb_error *error) {
    /* A part without effect gets its usual value, so that no setting is there twice. */
    if (!sb_interposer_uses_wait(parts.of[SB_PART_LOCK]))
        parts.of[SB_PART_WAIT] = sb_param_wait.fallback;
    if (self->usual && !self->takes_threads && same(parts.of[SB_PART_PLACEMENT], "none"))
        parts.of[SB_PART_THREADS] = self->usual->parts.of[SB_PART_THREADS];
    for (size_t i = 0; i < self->all.count; i++)
        if (have_same_values(&self->all.items[i]->parts, &parts))
            return self->all.items[i];
    sb_candidate *candidate = sb_arena_alloc(1, sizeof *candidate);
    candidate->parts = parts;
    if (!make_spec(self, &parts, &candidate->spec, error))
        return NULL;
    SB_APPEND(self->all, candidate);
    return candidate;
}

/* The program as it is, but for one part and, unless `next` is NULL, the part after that. */
static bool add(sb_candidates *self, sb_part part, const char *value, const char *next,
                sb_error *error) {
    sb_parts parts = self->usual->parts;
    parts.of[part] = value;
    if (next)
        parts.of[part + 1] = next;
    return sb_candidates_find(self, parts, error) &&
           (self->all.count <= MOST_LISTED ||
            SB_FAIL(error, "the limit is %d settings; give fewer values", MOST_LISTED));
}

/* The values of a list, each spelt in the one way. */
static bool read_values(const sb_candidates *self, sb_part key, const char *text,
                        sb_strings *values, sb_error *error) {
    const sb_workload *command = sb_workload_find(self->context->workloads, "command", error);
    const sb_param *param = command->params[sb_param_index(command, keys[key])];
    sb_strings typed = {0};
    if (key == SB_PART_ENV) {
        *values = sb_value_split_text(param, text);
        return true;
    }
    if (!sb_value_split(param->name, text, &typed, error) ||
        !sb_value_expand_sweeps(param, self->context->machine, self->context->profile->sweep_points,
                                &typed, error))
        return false;
    for (size_t i = 0; i < typed.count; i++) {
        sb_value value;
        if (!sb_value_parse(param, typed.items[i], self->context->machine, &value, error))
            return false;
        sb_strings_add(values, sb_value_text(param, value));
    }
    return true;
}

static bool add_locks(sb_candidates *self, sb_strings locks, sb_strings waits, sb_error *error) {
    for (size_t wait = 0; wait < waits.count; wait++)
        for (size_t lock = 0; lock < locks.count; lock++)
            if (!add(self, SB_PART_LOCK, locks.items[lock], waits.items[wait], error))
                return false;
    return true;
}

/* Whether that leaves some CPUs out, and the machine has the CPUs for it. */
static bool confines(const sb_candidates *self, const char *name, const char *threads) {
    int cpus[SB_MAX_THREADS];
    sb_placement placement;
    unsigned wanted = (unsigned)strtoul(threads, NULL, 10);
    return sb_placement_parse(name, &placement) && wanted < self->context->machine->all_cpus &&
           (placement != SB_PLACE_SIBLINGS || wanted > 1) &&
           sb_topology_place(self->blank.topology, placement, wanted, cpus) == wanted;
}

static bool add_cpus(sb_candidates *self, sb_strings placements, sb_error *error) {
    for (size_t i = 0; i < placements.count * self->threads.count; i++) {
        const char *placement = placements.items[i / self->threads.count];
        const char *threads = self->threads.items[i % self->threads.count];
        if ((same(placement, "none") || confines(self, placement, threads)) &&
            !add(self, SB_PART_THREADS, threads, placement, error))
            return false;
    }
    return true;
}

static bool read_arguments(sb_candidates *self, sb_strings arguments, const char *lists[KEYS],
                           sb_error *error) {
    for (size_t i = 0; i < arguments.count; i++) {
        const char *equals = strchr(arguments.items[i], '=');
        int key = sb_strings_find(sb_strings_of(keys), sb_assignment_key(arguments.items[i]));
        if (key < 0 || !equals)
            SB_APPEND(self->fixed, arguments.items[i]);
        else if (lists[key])
            return SB_FAIL(error, "%s is given twice", keys[key]);
        else
            lists[key] = equals + 1;
    }
    return true;
}

/* Locks that serve waiters in order, and waits that never sleep, are tried only if they are listed.
 * They can win on an idle machine, and then be a hundred times slower beside one busy process. */
static const char *usual_list(const sb_candidates *self, sb_part key) {
    bool has_plugin = sb_loaded_plugin() && sb_loaded_plugin()->lock;
    const char *const lists[KEYS] = {
        has_plugin ? "native,plugin,mutex,barging" : "native,mutex,barging", "adaptive,park",
        sb_format("%u,cores,cpus/2,cpus/4,1,2*cpus", self->context->machine->all_cpus),
        "none,cores,siblings", "none"};
    return lists[key];
}

bool sb_candidates_make(sb_candidates *self, sb_strings arguments, sb_error *error) {
    const char *lists[KEYS] = {0};
    sb_strings values[KEYS] = {0};
    sb_parts usual = {{[SB_PART_OMP_THREADS] = "", [SB_PART_OMP_WAIT] = ""}};
    if (!read_arguments(self, arguments, lists, error))
        return false;
    for (sb_part key = 0; key <= SB_PART_ENV; key++) {
        if (!read_values(self, key, lists[key] ? lists[key] : usual_list(self, key), &values[key],
                         error))
            return false;
        if (values[key].count == 0)
            return SB_FAIL(error, "%s has no value", keys[key]);
        usual.of[key] = values[key].items[0];
    }
    self->usual = sb_candidates_find(self, usual, error);
    if (!self->usual)
        return false;
    sb_trial trial = sb_spec_trial(&self->usual->spec);
    self->takes_threads = sb_command_uses_threads(&trial);
    self->threads = values[SB_PART_THREADS];
    /* A program whose locks are out of reach can still be tuned in the other ways. */
    if (!add_locks(self, values[SB_PART_LOCK], values[SB_PART_WAIT], error)) {
        if (lists[SB_PART_LOCK])
            return false;
        SB_APPEND(self->notes, sb_format("No other lock was tried: %s.", error->message));
    }
    for (size_t i = 1; i < values[SB_PART_ENV].count; i++)
        if (!add(self, SB_PART_ENV, values[SB_PART_ENV].items[i], NULL, error))
            return false;
    return add_cpus(self, values[SB_PART_PLACEMENT], error);
}

bool sb_candidates_ask_for_openmp(const sb_candidates *self, sb_trial_spec *spec, sb_error *error) {
    sb_parts parts = self->usual->parts;
    parts.of[SB_PART_OMP_WAIT] = "OMP_DISPLAY_ENV=true";
    return make_spec(self, &parts, spec, error);
}

static bool is_set_by_user(const sb_candidates *self, const char *variable) {
    for (size_t i = 0; i < self->all.count; i++)
        if (strstr(self->all.items[i]->parts.of[SB_PART_ENV], variable))
            return true;
    return false;
}

/* OMP_WAIT_POLICY=active never sleeps, so it too is tried only if it is listed. */
bool sb_candidates_add_openmp(sb_candidates *self, sb_error *error) {
    bool varies_threads = !is_set_by_user(self, "OMP_NUM_THREADS");
    for (size_t i = !getenv("OMP_NUM_THREADS"); varies_threads && i < self->threads.count; i++)
        if (!add(self, SB_PART_OMP_THREADS, sb_format("OMP_NUM_THREADS=%s", self->threads.items[i]),
                 NULL, error))
            return false;
    return is_set_by_user(self, "OMP_WAIT_POLICY") ||
           add(self, SB_PART_OMP_WAIT, "OMP_WAIT_POLICY=passive", NULL, error);
}

sb_part sb_part_aspect(sb_part part) {
    return part == SB_PART_WAIT ? SB_PART_LOCK : part == SB_PART_PLACEMENT ? SB_PART_THREADS : part;
}

bool sb_candidate_changes(const sb_candidates *self, const sb_candidate *candidate, sb_part part) {
    return !same(candidate->parts.of[part], self->usual->parts.of[part]);
}

const char *sb_candidate_label(const sb_candidates *self, const sb_candidate *candidate) {
    sb_strings words = {0};
    for (sb_part key = 0; key <= SB_PART_ENV; key++)
        if (!same(value_of(&candidate->parts, key), value_of(&self->usual->parts, key)))
            SB_APPEND(words, sb_shell_quoted(assignment(&candidate->parts, key)));
    return words.count ? sb_join(words, " ") : "as it is";
}

const char *sb_candidate_keys(const sb_candidates *self, const sb_candidate *candidate) {
    sb_trial trial = sb_spec_trial(&candidate->spec);
    sb_strings words = {0};
    for (sb_part key = 0; key <= SB_PART_ENV; key++) {
        const sb_param *param = trial.workload->params[sb_param_index(trial.workload, keys[key])];
        if (!same(value_of(&candidate->parts, key), param->fallback) &&
            !sb_command_ignores(&trial, keys[key]))
            SB_APPEND(words, sb_shell_quoted(assignment(&candidate->parts, key)));
    }
    for (size_t i = 0; i < self->fixed.count; i++)
        if (same(sb_assignment_key(self->fixed.items[i]), "input"))
            SB_APPEND(words, sb_shell_quoted(self->fixed.items[i]));
    return sb_join(words, " ");
}
