#include "harness/study/identity.h"

#include "harness/base/system_file.h"
#include "harness/plan/comparison.h"
#include "workloads/loaded_plugin.h"
#include "workloads/peers/locations.h"
#include "workloads/peers/registry.h"

#include <glob.h>
#include <inttypes.h>
#include <nettle/sha1.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *kind, *name, *value;
} fact;

typedef SB_LIST(fact) facts;

static void hash_text(struct sha1_ctx *hash, const char *text) {
    sha1_update(hash, strlen(text) + 1, (const uint8_t *)text);
}

/* A missing file adds nothing. */
static void hash_file(struct sha1_ctx *hash, const char *path) {
    uint8_t bytes[1 << 14];
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    while (!feof(file) && !ferror(file))
        sha1_update(hash, fread(bytes, 1, sizeof bytes, file), bytes);
    fclose(file);
}

static struct sha1_ctx new_hash(void) {
    struct sha1_ctx hash;
    sha1_init(&hash);
    return hash;
}

static const char *digest(struct sha1_ctx *hash) {
    uint64_t first;
    sha1_digest(hash, sizeof first, (uint8_t *)&first);
    return sb_format("%016" PRIx64, first);
}

/* Salted, so that two run folders do not show that they come from one host. */
static const char *host_digest(const sb_study *study) {
    struct sha1_ctx hash = new_hash();
    hash_text(&hash, study->run.started);
    hash_text(&hash, sb_file_text("/etc/machine-id"));
    return digest(&hash);
}

static const char *program_digest(void) {
    struct sha1_ctx hash = new_hash();
    hash_file(&hash, "/proc/self/exe");
    return digest(&hash);
}

static const char *plugin_digest(void) {
    if (!sb_loaded_plugin())
        return "none";
    struct sha1_ctx hash = new_hash();
    hash_file(&hash, sb_loaded_plugin_path());
    return digest(&hash);
}

static const char *peers_digest(void) {
    char path[PATH_MAX];
    const char *folder = sb_peers_folder(path);
    struct sha1_ctx hash = new_hash();
    const sb_peer_program *program;
    for (size_t i = 0; (program = sb_peer_program_at(i)); i++) {
        hash_file(&hash, sb_format("%s/%s", folder, program->file));
        if (!program->other_files)
            continue;
        glob_t others = {0};
        glob(sb_format("%s/%s", folder, program->other_files), 0, NULL, &others);
        for (size_t j = 0; j < others.gl_pathc; j++)
            hash_file(&hash, others.gl_pathv[j]);
        globfree(&others);
    }
    return digest(&hash);
}

/* What is measured, and how precisely. Titles and claims may be reworded. */
static void hash_comparison(struct sha1_ctx *hash, const sb_comparison *comparison) {
    hash_text(hash, sb_format("%s %zu %u %zu %s %s", comparison->name, comparison->index,
                              comparison->reps, comparison->baseline, comparison->metric,
                              comparison->better));
    hash_text(hash, sb_format("%d %d %g", comparison->until_precise, comparison->sliced,
                              comparison->margin));
    for (size_t i = 0; i < comparison->requirements.count; i++)
        hash_text(hash, comparison->requirements.items[i].text);
    for (size_t i = 0; i < comparison->expectations.count; i++)
        hash_text(hash, comparison->expectations.items[i].text);
    for (size_t cell = 0; cell < comparison->cell_count; cell++)
        for (size_t arm = 0; arm < comparison->arms.count; arm++) {
            sb_trial trial = sb_comparison_trial(comparison, cell, arm);
            hash_text(hash, comparison->arms.items[arm].label);
            hash_text(hash, trial.workload->name);
            sha1_update(hash, sizeof trial.values, (const uint8_t *)trial.values);
        }
}

static const char *experiment_digest(const sb_experiment *experiment) {
    struct sha1_ctx hash = new_hash();
    for (size_t i = 0; i < experiment->comparisons.count; i++)
        hash_comparison(&hash, experiment->comparisons.items[i]);
    return digest(&hash);
}

/* The machine comes first: another one also makes another plan. */
static facts facts_of(const sb_study *study) {
    const sb_topology_facts *machine = sb_topology_describe(study->run.topology);
    sb_strings names = {0};
    for (size_t i = 0; i < study->run.experiments.count; i++)
        SB_APPEND(names, study->run.experiments.items[i]->name);
    const fact general[] = {
        {"machine", "CPU model", machine->cpu_model ? machine->cpu_model : "unknown"},
        {"machine", "CPU list", sb_topology_cpu_list(study->run.topology)},
        {"machine", "topology",
         sb_format("%u cores, caches %" PRIu64 " %" PRIu64 " %" PRIu64 "%s", machine->cores,
                   machine->l1, machine->l2, machine->l3, machine->pretended ? ", pretended" : "")},
        {"machine", "kernel", sb_kernel_version()},
        {"machine", "host's digest", host_digest(study)},
        {"build", "program's digest", program_digest()},
        {"build", "peers' digest", peers_digest()},
        {"build", "plug-in's digest", plugin_digest()},
        {"plan", "profile", study->run.profile->name},
        {"plan", "seed", sb_format("%" PRIu64, study->run.seed)},
        {"plan", "shard",
         study->run.shard_count ? sb_format("%u/%u", study->run.shard_index, study->run.shard_count)
                                : "none"},
        {"plan", "timeout",
         study->timeout_ns ? sb_format("%.15gs", (double)study->timeout_ns / 1e9) : "usual"},
        {"plan", "list of events",
         study->events.switched_off ? "none" : sb_join(study->run.counters, ",")},
        {"plan", "list of experiments", sb_join(names, ", ")},
        {"plan", "number of rounds", sb_format("%u", study->schedule.rounds)}};
    facts all = {0};
    for (size_t i = 0; i < SB_COUNT(general); i++)
        SB_APPEND(all, general[i]);
    for (size_t i = 0; i < names.count; i++)
        SB_APPEND(all, ((fact){"plan", sb_format("digest of experiment '%s'", names.items[i]),
                               experiment_digest(study->run.experiments.items[i])}));
    return all;
}

const char *sb_identity_text(const sb_study *study) {
    facts all = facts_of(study);
    const char *text = sb_format("started = %s\nwork_steps_per_ns = %.17g\n", study->run.started,
                                 study->run.work_steps_per_ns);
    for (size_t i = 0; i < all.count; i++)
        text = sb_format("%s%s = %s\n", text, all.items[i].name, all.items[i].value);
    return text;
}

static const char *value_in(sb_strings lines, const char *name) {
    const char *prefix = sb_format("%s =", name);
    for (size_t i = 0; i < lines.count; i++)
        if (strncmp(lines.items[i], prefix, strlen(prefix)) == 0) {
            const char *value = lines.items[i] + strlen(prefix);
            return sb_trimmed(value, strlen(value));
        }
    return "";
}

bool sb_identity_adopt(sb_study *study, const char *text, bool seed_given, sb_error *error) {
    sb_strings lines = sb_split(text, "\n");
    snprintf(study->run.started, sizeof study->run.started, "%s", value_in(lines, "started"));
    study->run.work_steps_per_ns = strtod(value_in(lines, "work_steps_per_ns"), NULL);
    if (!seed_given)
        study->run.seed = strtoull(value_in(lines, "seed"), NULL, 10);
    if (!(study->run.work_steps_per_ns > 0))
        return SB_FAIL(error, "its resume.txt is damaged");
    facts all = facts_of(study);
    for (const fact *now = all.items; now < all.items + all.count; now++) {
        const char *before = value_in(lines, now->name);
        if (strcmp(before, sb_trimmed(now->value, strlen(now->value))) != 0)
            return SB_FAIL(error,
                           "it was begun with another %s\n  the %s was: %s\n  and is now: %s",
                           now->kind, now->name, before, now->value);
    }
    return true;
}
