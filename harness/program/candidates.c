#include "harness/program/candidates.h"

#include "harness/plan/comparison.h"
#include "harness/program/launch.h"
#include "workloads/command/keys.h"
#include "workloads/loaded_plugin.h"
#include "workloads/params.h"

#include <stdlib.h>
#include <string.h>

enum { LOCK, WAIT, THREADS, PLACEMENT, ENV, VARIED_KEYS };

static const char *const varied_keys[] = {"lock", "wait", "threads", "placement", "env", NULL};

/* Policies that never sleep are left out. They can win on an idle machine, and then be a hundred
 * times slower beside one busy process. */
static const char usual_waits[] = "adaptive,park";

static sb_strings joined(sb_strings first, sb_strings second) {
    sb_strings both = {0};
    for (size_t i = 0; i < first.count + second.count; i++)
        SB_APPEND(both, i < first.count ? first.items[i] : second.items[i - first.count]);
    return both;
}

static sb_strings keys_of(const sb_candidates *self, const sb_strings changes[SB_ASPECT_COUNT]) {
    sb_strings keys = {0};
    for (size_t aspect = 0; aspect < SB_ASPECT_COUNT; aspect++)
        keys = joined(keys, changes[aspect].count ? changes[aspect] : self->usual[aspect]);
    return keys;
}

static bool have_same_values(const sb_candidate *a, const sb_candidate *b) {
    for (size_t i = 0; i < SB_COUNT(a->spec.values); i++)
        if (a->spec.values[i].integer != b->spec.values[i].integer)
            return false;
    return true;
}

static bool add(sb_candidates *self, const sb_strings changes[SB_ASPECT_COUNT], sb_error *error) {
    sb_candidate *candidate = sb_arena_alloc(1, sizeof *candidate);
    memcpy(candidate->changes, changes, sizeof candidate->changes);
    candidate->spec = self->blank;
    if (!sb_program_spec(joined(keys_of(self, changes), self->fixed), self->context,
                         &candidate->spec, error))
        return false;
    for (size_t i = 0; i < self->all.count; i++)
        if (have_same_values(self->all.items[i], candidate))
            return true;
    if (self->all.count == SB_MOST_CANDIDATES)
        return SB_FAIL(error, "the limit is %d settings; give fewer values", SB_MOST_CANDIDATES);
    SB_APPEND(self->all, candidate);
    return true;
}

static bool add_change(sb_candidates *self, size_t aspect, sb_strings change, sb_error *error) {
    sb_strings changes[SB_ASPECT_COUNT] = {0};
    changes[aspect] = change;
    return add(self, changes, error);
}

static sb_strings lock_keys(const char *lock, const char *wait) {
    sb_strings keys = {0};
    SB_APPEND(keys, sb_format("lock=%s", lock));
    if (sb_interposer_uses_wait(lock) && strcmp(wait, sb_param_wait.fallback) != 0)
        SB_APPEND(keys, sb_format("wait=%s", wait));
    return keys;
}

static sb_strings cpu_keys(const char *threads, const char *placement) {
    sb_strings keys = {0};
    SB_APPEND(keys, sb_format("threads=%s", threads));
    if (strcmp(placement, "none") != 0)
        SB_APPEND(keys, sb_format("placement=%s", placement));
    return keys;
}

static sb_strings env_keys(const char *variables) {
    sb_strings keys = {0};
    SB_APPEND(keys, sb_format("env=%s", variables));
    return keys;
}

/* The values of a list, each spelt in the one way. */
static bool read_values(const sb_candidates *self, size_t key, const char *text, sb_strings *values,
                        sb_error *error) {
    const sb_workload *command = sb_workload_find(self->context->workloads, "command", error);
    const sb_param *param = command->params[sb_param_index(command, varied_keys[key])];
    sb_strings typed = {0};
    if (key == ENV) {
        *values = sb_value_split_text(param, text);
        return values->count > 0 || SB_FAIL(error, "env has no value");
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
            if (!add_change(self, SB_ASPECT_LOCK, lock_keys(locks.items[lock], waits.items[wait]),
                            error))
                return false;
    return true;
}

/* Whether that differs from no placement, and the machine has the CPUs for it. */
static bool confines(const sb_candidates *self, const char *name, const char *threads) {
    int cpus[SB_MAX_THREADS];
    sb_placement placement;
    unsigned wanted = (unsigned)strtoul(threads, NULL, 10);
    return sb_placement_parse(name, &placement) && wanted < self->context->machine->all_cpus &&
           (placement != SB_PLACE_SIBLINGS || wanted > 1) &&
           sb_topology_place(self->blank.topology, placement, wanted, cpus) == wanted;
}

static bool add_cpus(sb_candidates *self, sb_strings counts, sb_strings placements,
                     sb_error *error) {
    sb_trial usual = sb_spec_trial(&self->all.items[0]->spec);
    bool takes_threads = sb_command_uses_threads(&usual);
    if (!takes_threads)
        SB_APPEND(self->notes, "To try other numbers of threads, write {threads} where the program "
                               "takes that number.");
    for (size_t i = 0; i < placements.count * counts.count; i++) {
        const char *placement = placements.items[i / counts.count];
        const char *threads = counts.items[i % counts.count];
        bool differs = strcmp(placement, "none") != 0
                           ? confines(self, placement, threads)
                           : takes_threads || (i % counts.count == 0 &&
                                               !sb_trial_is(&usual, "placement", "none"));
        if (differs && !add_change(self, SB_ASPECT_CPUS, cpu_keys(threads, placement), error))
            return false;
    }
    return true;
}

static bool read_arguments(sb_candidates *self, sb_strings arguments,
                           const char *lists[VARIED_KEYS], sb_error *error) {
    for (size_t i = 0; i < arguments.count; i++) {
        const char *equals = strchr(arguments.items[i], '=');
        int key =
            sb_strings_find(sb_strings_of(varied_keys), sb_assignment_key(arguments.items[i]));
        if (key < 0 || !equals)
            SB_APPEND(self->fixed, arguments.items[i]);
        else if (lists[key])
            return SB_FAIL(error, "%s is given twice", varied_keys[key]);
        else
            lists[key] = equals + 1;
    }
    return true;
}

static void set_usual(sb_candidates *self, const sb_strings values[VARIED_KEYS]) {
    if (strcmp(values[LOCK].items[0], "native") != 0)
        self->usual[SB_ASPECT_LOCK] = lock_keys(values[LOCK].items[0], values[WAIT].items[0]);
    self->usual[SB_ASPECT_CPUS] = cpu_keys(values[THREADS].items[0], values[PLACEMENT].items[0]);
    if (strcmp(values[ENV].items[0], "none") != 0)
        self->usual[SB_ASPECT_ENV] = env_keys(values[ENV].items[0]);
}

bool sb_candidates_make(sb_candidates *self, sb_strings arguments, sb_error *error) {
    const char *lists[VARIED_KEYS] = {0};
    const char *defaults[VARIED_KEYS] = {
        [LOCK] = sb_loaded_plugin() && sb_loaded_plugin()->lock ? "native,plugin,mutex,barging,fair"
                                                                : "native,mutex,barging,fair",
        [WAIT] = usual_waits,
        [THREADS] = sb_format("%u,cores,cpus/2,cpus/4,1,2*cpus", self->context->machine->all_cpus),
        [PLACEMENT] = "none,cores,siblings",
        [ENV] = "none"};
    sb_strings values[VARIED_KEYS] = {0};
    if (!read_arguments(self, arguments, lists, error))
        return false;
    for (size_t key = 0; key < VARIED_KEYS; key++)
        if (!read_values(self, key, lists[key] ? lists[key] : defaults[key], &values[key], error))
            return false;
    set_usual(self, values);
    if (!add(self, (sb_strings[SB_ASPECT_COUNT]){0}, error))
        return false;
    /* A program whose locks are out of reach can still be tuned in the other ways. */
    if (!add_locks(self, values[LOCK], values[WAIT], error)) {
        if (lists[LOCK])
            return false;
        SB_APPEND(self->notes, sb_format("No other lock was tried: %s.", error->message));
    }
    for (size_t i = 1; i < values[ENV].count; i++)
        if (!add_change(self, SB_ASPECT_ENV, env_keys(values[ENV].items[i]), error))
            return false;
    return add_cpus(self, values[THREADS], values[PLACEMENT], error);
}

bool sb_candidates_combine(sb_candidates *self, sb_candidate *const parents[SB_ASPECT_COUNT],
                           sb_error *error) {
    sb_strings changes[SB_ASPECT_COUNT] = {0};
    for (size_t aspect = 0; aspect < SB_ASPECT_COUNT; aspect++)
        if (parents[aspect])
            changes[aspect] = parents[aspect]->changes[aspect];
    return add(self, changes, error);
}

static sb_strings quoted(sb_strings words) {
    sb_strings result = {0};
    for (size_t i = 0; i < words.count; i++)
        SB_APPEND(result, sb_shell_quoted(words.items[i]));
    return result;
}

const char *sb_candidate_label(const sb_candidate *candidate) {
    sb_strings changes = keys_of(&(sb_candidates){0}, candidate->changes);
    return changes.count ? sb_join(quoted(changes), " ") : "as it is";
}

sb_strings sb_candidate_keys(const sb_candidates *self, const sb_candidate *candidate) {
    sb_trial trial = sb_spec_trial(&candidate->spec);
    sb_strings all = joined(keys_of(self, candidate->changes), self->fixed), kept = {0};
    for (size_t i = 0; i < all.count; i++) {
        const char *key = sb_assignment_key(all.items[i]);
        bool is_taken =
            sb_strings_find(sb_strings_of(varied_keys), key) >= 0 || strcmp(key, "input") == 0;
        if (is_taken && !sb_command_ignores(&trial, key))
            SB_APPEND(kept, all.items[i]);
    }
    return quoted(kept);
}
