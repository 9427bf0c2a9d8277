#include "workloads/command/keys.h"

#include "workloads/command/printed.h"
#include "workloads/command/process_tree.h"
#include "workloads/loaded_plugin.h"
#include "workloads/params.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT(key, text)                                                                            \
    &(const sb_param) {                                                                            \
        .name = (key), .help = (text), .kind = SB_PARAM_TEXT, .fallback = ""                       \
    }
#define CHOICE(key, text, usual, ...)                                                              \
    &(const sb_param) {                                                                            \
        .name = (key), .help = (text), .fallback = (usual), SB_CHOICES(__VA_ARGS__),               \
    }

const sb_param *const sb_command_params[] = {
    TEXT("program", "the program and its arguments; on the command line they follow --"),
    &sb_param_program_lock,
    &sb_param_wait,
    &(const sb_param){.name = "threads",
                      .help = "replaces {threads}, and is how many CPUs a placement supplies",
                      .kind = SB_PARAM_INTEGER,
                      .fallback = "cpus",
                      .min = 1,
                      .max = SB_MAX_THREADS},
    CHOICE("placement", "the CPUs that the whole program is confined to", "none", "none", "cores",
           "siblings", "smt-off"),
    &(const sb_param){.name = "env",
                      .help = "variables for the program, as NAME=value NAME=value, or none",
                      .kind = SB_PARAM_TEXT,
                      .fallback = "none",
                      .is_list = true},
    TEXT("input", "a file for the program's standard input, which is otherwise empty"),
    TEXT("prepare", "a command that runs before each trial, untimed"),
    CHOICE("output", "discard it, show it, or check that every arm prints the same", "discard",
           "discard", "show", "same"),
    TEXT("load", "makes the program a server: the command that is timed against it"),
    &(const sb_param){.name = "port",
                      .help = "the server is ready once this TCP port listens; 0 for none",
                      .kind = SB_PARAM_INTEGER,
                      .fallback = "0",
                      .max = UINT16_MAX},
    TEXT("ready", "the server is ready once this command succeeds"),
    TEXT("ops_pattern", "finds the number of operations in the timed command's output"),
    TEXT("rate_pattern", "finds the operations a second there"),
    TEXT("p50_pattern", "finds the median latency there"),
    TEXT("p99_pattern", "finds the 99th percentile there"),
    TEXT("p999_pattern", "finds the 99.9th percentile there"),
    CHOICE("latency_unit", "of a latency that is printed without one; auto is its heading's, or ms",
           "auto", "ns", "us", "ms", "s", "auto"),
    NULL};

static const char *const word_keys[] = {"prepare", "program", "ready", "load", "env"};
enum { COMMAND_KEYS = 4, WORD_KEYS = sizeof word_keys / sizeof *word_keys };

static const char *split(const sb_trial *trial, const char *key, sb_words *words) {
    const char *text = sb_trial_text(trial, key);
    bool is_none = strcmp(key, "env") == 0 && strcmp(text, "none") == 0;
    return sb_words_split(words, is_none ? "" : text, (unsigned)sb_trial_integer(trial, "threads"));
}

const sb_words *sb_command_words(const sb_trial *trial, const char *key) {
    static sb_words words[WORD_KEYS];
    size_t index = 0;
    while (index + 1 < WORD_KEYS && strcmp(word_keys[index], key) != 0)
        index++;
    split(trial, key, &words[index]);
    return &words[index];
}

bool sb_command_uses_threads(const sb_trial *trial) {
    for (size_t i = 0; i < WORD_KEYS; i++)
        if (strstr(sb_trial_text(trial, word_keys[i]), "{threads}"))
            return true;
    return false;
}

sb_interposer_choice sb_command_interposer(const sb_trial *trial) {
    return (sb_interposer_choice){.lock = sb_trial_choice(trial, "lock"),
                                  .wait = sb_trial_choice(trial, "wait"),
                                  .plugin = sb_loaded_plugin_path()};
}

__attribute__((format(printf, 1, 2))) static const char *complaint(const char *format, ...) {
    static char text[SB_INTERPOSER_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return text;
}

bool sb_command_has(const sb_trial *trial, const char *key) {
    const char *text = sb_trial_text(trial, key);
    return text[strspn(text, " \t\n\v\f\r")] != '\0';
}

static const char *check_texts(const sb_trial *trial) {
    static sb_words words;
    const char *fault;
    for (size_t i = 0; i < WORD_KEYS; i++)
        if ((fault = split(trial, word_keys[i], &words)))
            return complaint("%s %s", word_keys[i], fault);
    for (char *const *each = sb_command_words(trial, "env")->items; *each; each++) {
        const char *at = *each;
        while (isalpha((unsigned char)*at) || *at == '_' || (at > *each && isdigit(*at)))
            at++;
        if (at == *each || *at != '=')
            return complaint("env: expected NAME=value or none, not '%s'; a value with a comma or "
                             "a space needs quotes",
                             *each);
    }
    for (const sb_param *const *param = sb_command_params; *param; param++) {
        const char *key = (*param)->name;
        if (strstr(key, "_pattern") && *sb_trial_text(trial, key) &&
            (fault = sb_pattern_check(sb_trial_text(trial, key))))
            return complaint("%s %s", key, fault);
    }
    return NULL;
}

static const char *check_combination(const sb_trial *trial) {
    bool has_readiness = sb_command_has(trial, "ready") || sb_trial_integer(trial, "port");
    if (!sb_command_has(trial, "program"))
        return "no program is given: write -- PROGRAM [ARG]..., or in a file program = PROGRAM";
    if (sb_command_has(trial, "load") && !has_readiness)
        return "a server needs port=NUMBER or ready=COMMAND, to tell when its load may start";
    if (!sb_command_has(trial, "load") && has_readiness)
        return "port and ready are for a server, which needs load=COMMAND";
    if (sb_command_has(trial, "ops_pattern") && sb_command_has(trial, "rate_pattern"))
        return "ops_pattern and rate_pattern say the same thing; give one of them";
    return NULL;
}

/* A preparing command may be what makes the file. */
static const char *check_input(const sb_trial *trial) {
    const char *input = sb_trial_text(trial, "input");
    struct stat status;
    if (!*input || sb_command_has(trial, "prepare"))
        return NULL;
    if (stat(input, &status) != 0 || access(input, R_OK) != 0)
        return complaint("input: cannot read '%s': %s", input, strerror(errno));
    if (S_ISDIR(status.st_mode) || S_ISFIFO(status.st_mode))
        return complaint("input: '%s' is no file that every trial can read anew", input);
    return NULL;
}

/* A preparing command may build a program, and `env` may say where to look for one. */
static const char *check_programs(const sb_trial *trial) {
    bool may_appear =
        sb_command_has(trial, "prepare") || strstr(sb_trial_text(trial, "env"), "PATH=");
    for (size_t i = 0; i < (may_appear ? 1 : COMMAND_KEYS); i++) {
        const char *name = sb_command_words(trial, word_keys[i])->items[0];
        if (name && !sb_program_exists(name))
            return complaint("%s: cannot find an executable file '%s'", word_keys[i], name);
    }
    return sb_tree_is_visible() ? NULL
                                : "this kernel's /proc does not list a process's children, so a "
                                  "program could be neither measured nor stopped";
}

static const char *check_lock(const sb_trial *trial) {
    static sb_interposer_variables variables;
    sb_interposer_choice choice = sb_command_interposer(trial);
    if (sb_trial_is(trial, "lock", "native"))
        return NULL;
    if (sb_interposer_obstacle(sb_command_words(trial, "program")->items[0], variables.complaint) ||
        !sb_interposer_environment(&choice, &variables))
        return variables.complaint;
    sb_interposer_variables_free(&variables);
    return NULL;
}

const char *sb_command_check(const sb_trial *trial) {
    const char *fault = check_texts(trial);
    fault = fault ? fault : check_combination(trial);
    fault = fault ? fault : check_input(trial);
    fault = fault ? fault : check_programs(trial);
    return fault ? fault : check_lock(trial);
}

bool sb_command_ignores(const sb_trial *trial, const char *key) {
    if (SB_KEY_IS(key, "wait"))
        return !sb_interposer_uses_wait(sb_trial_choice(trial, "lock"));
    return SB_KEY_IS(key, "threads") && sb_trial_is(trial, "placement", "none") &&
           !sb_command_uses_threads(trial);
}

void sb_command_print(const sb_trial *trial, const char *indent,
                      const char *(*quoted)(const char *)) {
    for (size_t i = 0; i < COMMAND_KEYS; i++) {
        if (!sb_command_has(trial, word_keys[i]))
            continue;
        printf("%s%s:", indent, word_keys[i]);
        if (SB_KEY_IS(word_keys[i], "program"))
            for (char **word = sb_command_words(trial, "env")->items; *word; word++)
                printf(" %s", quoted(*word));
        for (char **word = sb_command_words(trial, word_keys[i])->items; *word; word++)
            printf(" %s", quoted(*word));
        putchar('\n');
    }
}
