#include "harness/plan/expectation.h"

#include "harness/plan/comparison.h"
#include "harness/plan/metrics.h"

#include <math.h>
#include <string.h>

static const char *const verbs[] = {"beats", "matches", "at", "gains", NULL};

static const sb_param factor = {.name = "factor", .kind = SB_PARAM_REAL, .min = 1e-6, .max = 1e9};

/* An `expect` line on its way to an sb_expectation. */
typedef struct {
    sb_expectation parsed;
    sb_settings where;
    sb_setting *more, *less;
} statement;

static bool word_is(sb_strings words, size_t index, const char *word) {
    return index < words.count && strcasecmp(words.items[index], word) == 0;
}

static size_t word_index(sb_strings words, const char *word) {
    int index = sb_strings_find(words, word);
    return index < 0 ? words.count : (size_t)index;
}

static char *words_between(sb_strings words, size_t first, size_t end) {
    return first < end ? sb_join((sb_strings){words.items + first, end - first}, " ")
                       : sb_format("%s", "");
}

static bool read_factor(char *text, double *number, sb_error *error) {
    size_t length = strlen(text);
    if (length > 0 && (text[length - 1] == 'x' || text[length - 1] == 'X'))
        text[length - 1] = '\0';
    sb_value value;
    if (!sb_value_parse(&factor, text, NULL, &value, error))
        return false;
    *number = value.real;
    return true;
}

static bool read_gains(sb_strings words, statement *line, sb_error *error) {
    size_t than = word_index(words, "than");
    size_t second = than + 1 + word_is(words, than + 1, "with");
    sb_settings more, less;
    if (!sb_assignments_parse(words_between(words, 4, than), &more, error) ||
        !sb_assignments_parse(words_between(words, second, words.count), &less, error))
        return false;
    if (more.count != 1 || less.count != 1 || strcmp(more.items[0]->name, less.items[0]->name) != 0)
        return SB_FAIL(error, "expected 'A gains more with KEY=a than KEY=b', with one KEY");
    line->more = more.items[0];
    line->less = less.items[0];
    return true;
}

static bool read_form(const sb_criteria_reader *in, sb_strings words, statement *line) {
    sb_expectation *parsed = &line->parsed;
    bool beats = word_is(words, 1, "beats"), least = word_is(words, 2, "least");
    if (words.count > 1 && sb_strings_find(sb_strings_of(verbs), words.items[1]) < 0)
        return SB_FAIL_UNKNOWN(in->error, "verb", words.items[1], sb_strings_of(verbs));
    parsed->arm = words.count ? words.items[0] : "";
    if ((beats && (words.count == 3 || word_is(words, 3, "by"))) ||
        (word_is(words, 1, "matches") && word_is(words, 3, "within"))) {
        parsed->kind = beats ? "beats" : "matches";
        parsed->other = words.items[2];
        return words.count == 3 ||
               read_factor(words_between(words, 4, words.count), &parsed->value, in->error);
    }
    if (word_is(words, 1, "at") && (least || word_is(words, 2, "most"))) {
        parsed->kind = least ? "at_least" : "at_most";
        return sb_metric_parse_bound(parsed->metric, words_between(words, 3, words.count),
                                     in->context->machine, &parsed->value, in->error);
    }
    if (word_is(words, 1, "gains") && word_is(words, 2, "more") && word_is(words, 3, "with")) {
        parsed->kind = "gains";
        return read_gains(words, line, in->error);
    }
    return SB_FAIL(in->error,
                   "cannot read '%s'\n  valid: A beats B [by 2x], A matches B within 1.1x, "
                   "A at least N, A at most N, A gains more with KEY=a than KEY=b",
                   sb_excerpt(parsed->text));
}

static bool read_statement(const sb_criteria_reader *in, const char *text, statement *line) {
    line->parsed = (sb_expectation){
        .text = text, .tests = in->tests, .metric = in->comparison->metric, .value = NAN};
    const char *colon = strchr(text, ':');
    if (colon && !sb_metric_parse(in->metrics, sb_trimmed(text, (size_t)(colon - text)),
                                  &line->parsed.metric, in->error))
        return false;
    sb_strings words = sb_split(colon ? colon + 1 : text, " \t");
    size_t where = word_index(words, "where");
    if (where + 1 == words.count)
        return SB_FAIL(in->error, "expected key=value after 'where'");
    if (!sb_assignments_parse(words_between(words, where + 1, words.count), &line->where,
                              in->error))
        return false;
    words.count = where;
    return read_form(in, words, line);
}

/* Arms that are labelled by their values may be named as those were typed: "cores", "5000ns". */
static const char *canonical_label(const sb_criteria_reader *in, const char *typed) {
    sb_keys keys = in->comparison->arm_keys;
    sb_strings parts = sb_split(typed, keys.count > 1 ? "/" : "");
    if (parts.count != keys.count)
        return typed;
    for (size_t i = 0; i < keys.count; i++) {
        int index = sb_key_locate(&keys.items[i], parts.items[i], in->context->machine, in->error);
        if (index < 0)
            return typed;
        parts.items[i] = keys.items[i].spelt.items[index];
    }
    return sb_join(parts, "/");
}

bool sb_arm_resolve(const sb_criteria_reader *in, const char **label) {
    sb_strings labels = sb_comparison_labels(in->comparison);
    int index = sb_strings_find(labels, *label);
    if (index < 0)
        index = sb_strings_find(labels, canonical_label(in, *label));
    if (index < 0)
        return SB_FAIL_UNKNOWN(in->error, "arm", *label, labels);
    *label = labels.items[index];
    return true;
}

/* Sets `value` to the canonical spelling, or to NULL where every cell has it. */
static bool resolve_cell(const sb_criteria_reader *in, const sb_setting *pair, const char **value) {
    const sb_comparison *comparison = in->comparison;
    const sb_key *axis = sb_keys_find(comparison->axes, pair->name);
    const sb_key *key = axis ? axis : sb_keys_find(comparison->fixed, pair->name);
    if (!key) {
        sb_strings valid = {0};
        for (size_t i = 0; i < comparison->axes.count; i++)
            SB_APPEND(valid, comparison->axes.items[i].param->name);
        return SB_FAIL_UNKNOWN(in->error, "key of the cells", pair->name, valid);
    }
    int index = sb_key_locate(key, pair->value, in->context->machine, in->error);
    *value = axis && index >= 0 ? key->spelt.items[index] : NULL;
    return index >= 0;
}

/* With `cell` lines, not every combination of values is a cell. */
static bool selects_a_cell(const sb_comparison *comparison, const sb_expectation *parsed) {
    sb_keys axes = comparison->axes;
    size_t lines = axes.count ? axes.items[0].listed.count : 0;
    for (size_t line = 0; line < lines; line++) {
        bool selected = true;
        for (size_t i = 0; selected && i < parsed->where_keys.count; i++) {
            const sb_key *key = sb_keys_find(axes, parsed->where_keys.items[i]);
            selected = !key->listed.count || strcmp(parsed->where_values.items[i],
                                                    key->spelt.items[key->listed.items[line]]) == 0;
        }
        if (selected)
            return true;
    }
    return lines == 0;
}

static bool same(const char *a, const char *b) {
    return a && b && strcasecmp(a, b) == 0;
}

static bool resolve(const sb_criteria_reader *in, statement *line) {
    sb_expectation *parsed = &line->parsed;
    bool is_bound = !parsed->other && !line->more;
    if (!sb_arm_resolve(in, &parsed->arm)) {
        if (!is_bound || !same(parsed->arm, "all"))
            return false;
        parsed->arm = "all";
    }
    if (parsed->other && strcasecmp(parsed->other, "others") == 0)
        parsed->other = "others";
    else if (in->comparison->ours.count && same(parsed->other, "peers"))
        parsed->other = "peers";
    else if (parsed->other && !sb_arm_resolve(in, &parsed->other))
        return same(parsed->other, "peers") &&
               SB_FAIL(in->error, "'peers' needs a line 'ours = ARM' that names your own arms");
    for (size_t i = 0; i < line->where.count; i++) {
        const char *value;
        if (!resolve_cell(in, line->where.items[i], &value))
            return false;
        if (value) {
            SB_APPEND(parsed->where_keys, line->where.items[i]->name);
            SB_APPEND(parsed->where_values, value);
        }
    }
    if (!selects_a_cell(in->comparison, parsed))
        return SB_FAIL(in->error, "no cell has all the values after 'where'");
    parsed->key = line->more ? line->more->name : NULL;
    return !line->more || (resolve_cell(in, line->more, &parsed->more) &&
                           resolve_cell(in, line->less, &parsed->less));
}

bool sb_expectation_add(const sb_criteria_reader *in, sb_setting *setting) {
    statement line = {0};
    sb_expectation *parsed = &line.parsed;
    sb_comparison *comparison = in->comparison;
    if (!read_statement(in, setting->value, &line))
        return false;
    if (same(parsed->arm, parsed->other) || (line.more && same(line.more->value, line.less->value)))
        return SB_FAIL(in->error, "'%s' compares a thing with itself", sb_excerpt(parsed->text));
    if (line.more && same(parsed->arm, comparison->arms.items[comparison->baseline].label))
        return SB_FAIL(in->error, "'%s' is the baseline, which a gain is measured from",
                       parsed->arm);
    if (!resolve(in, &line)) {
        setting->complaint = setting->complaint ? setting->complaint : in->error->message;
        return true;
    }
    setting->suited = true;
    /* On a small machine, "cores" and "1" are one value, and there is nothing to compare. */
    bool collapsed = same(parsed->arm, parsed->other) ||
                     (line.more && (!parsed->more || same(parsed->more, parsed->less)));
    if (!collapsed)
        SB_APPEND(comparison->expectations, *parsed);
    return true;
}
