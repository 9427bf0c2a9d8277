#include "harness/plan/value.h"

#include "workloads/text_value.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beyond this a double would round an integer without saying so. */
static const double largest_exact = 0x1p53 - 1;

/* Largest first, and each canonical name before its synonyms: micro sign, then Greek mu. */
static const struct {
    const char *name;
    int64_t ns;
} units[] = {{"s", 1000000000}, {"ms", 1000000},   {"us", 1000},        {"ns", 1},
             {"\u00b5s", 1000}, {"\u03bcs", 1000}, {"min", 60000000000}};

typedef struct {
    const char *at;
    const sb_topology_facts *machine;
    bool relative;
} scanner;

/* Text pasted from a document has no-break spaces between a number and its unit. */
static void skip_spaces(scanner *scan) {
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u202f"};
    for (size_t i = 0; i < SB_COUNT(spaces);) {
        size_t length = strlen(spaces[i]);
        bool found = strncmp(scan->at, spaces[i], length) == 0;
        scan->at += found ? length : 0;
        i = found ? 0 : i + 1;
    }
}

/* Decimal only: strtod alone would take "nan", "inf" and hexadecimal too. */
static bool scan_literal(scanner *scan, double *number) {
    char digits[SB_VALUE_SIZE], *end;
    size_t length = 0;
    for (const char *at = scan->at; length < sizeof digits - 1; scan->at = ++at) {
        bool sign_fits = length == 0 || tolower((unsigned char)at[-1]) == 'e';
        if (*at == '_' && length > 0 && isdigit((unsigned char)at[-1]) &&
            isdigit((unsigned char)at[1]))
            continue;
        if (!*at || !strchr(sign_fits ? "0123456789.eE+-" : "0123456789.eE", *at))
            break;
        digits[length++] = *at;
    }
    digits[length] = '\0';
    *number = strtod(digits, &end);
    return length > 0 && *end == '\0';
}

/* A cache level that the machine does not report counts as its outermost one, or a usual size. */
static bool scan_size(scanner *scan, double *number) {
    const sb_topology_facts *machine = scan->machine;
    uint64_t l1 = machine->l1 ? machine->l1 : SB_USUAL_L1,
             l2 = machine->l2 ? machine->l2 : SB_USUAL_L2;
    const struct {
        const char *name;
        uint64_t size;
    } sizes[] = {{"cores", machine->cores},
                 {"cpus", machine->cpus},
                 {"smt_cores", machine->smt ? machine->smt_cores : machine->cores},
                 {"smt_cpus", machine->smt ? machine->smt_cpus : machine->cpus},
                 {"l1", l1},
                 {"l2", l2},
                 {"l3", machine->l3 ? machine->l3 : l2},
                 {"llc", machine->llc > l2 ? machine->llc : l2 * machine->cores}};
    for (size_t i = 0; i < SB_COUNT(sizes); i++)
        if (strncasecmp(scan->at, sizes[i].name, strlen(sizes[i].name)) == 0) {
            scan->at += strlen(sizes[i].name);
            scan->relative = true;
            *number = (double)sizes[i].size;
            return true;
        }
    return false;
}

static bool scan_factor(scanner *scan, double *number) {
    skip_spaces(scan);
    bool found = (scan->machine && scan_size(scan, number)) || scan_literal(scan, number);
    skip_spaces(scan);
    return found;
}

static bool scan_product(scanner *scan, double *number) {
    if (!scan_factor(scan, number))
        return false;
    while (*scan->at == '*' || *scan->at == '/') {
        bool divide = *scan->at++ == '/';
        double factor;
        if (!scan_factor(scan, &factor) || (divide && factor == 0))
            return false;
        *number = divide ? *number / factor : *number * factor;
    }
    return true;
}

/* Only a machine-relative number may be a sum: "8-4" is more likely a range than four. */
static bool scan_sum(scanner *scan, double *number) {
    if (!scan_product(scan, number))
        return false;
    bool is_sum = *scan->at != '\0';
    while (*scan->at == '+' || *scan->at == '-') {
        bool subtract = *scan->at++ == '-';
        double term;
        if (!scan_product(scan, &term))
            return false;
        *number += subtract ? -term : term;
    }
    return *scan->at == '\0' && (scan->relative || !is_sum) && !isnan(*number);
}

/* A time with its unit, perhaps times a size of the machine: 5us, or 10us*cores. */
static bool scan_time(scanner *scan, double *ns) {
    skip_spaces(scan);
    if (!scan_literal(scan, ns))
        return false;
    skip_spaces(scan);
    const char *name = sb_trimmed(scan->at, strcspn(scan->at, "*+"));
    size_t unit = 0;
    while (unit < SB_COUNT(units) && strcasecmp(name, units[unit].name) != 0)
        unit++;
    if (unit == SB_COUNT(units))
        return *scan->at == '\0' && *ns == 0;
    *ns *= (double)units[unit].ns;
    /* 1.1 times 1000 is not quite 1100. */
    if (fabs(*ns - round(*ns)) <= fabs(*ns) * 0x1p-51)
        *ns = round(*ns);
    scan->at += strcspn(scan->at, "*+");
    if (*scan->at != '*')
        return true;
    scan->at++;
    double factor = NAN;
    bool is_scaled = scan_product(scan, &factor) && scan->relative;
    *ns *= factor;
    return is_scaled;
}

static bool scan_duration(scanner *scan, double *ns) {
    if (!scan_time(scan, ns))
        return false;
    while (*scan->at == '+') {
        double term;
        scan->at++;
        if (!scan_time(scan, &term) || !scan->relative)
            return false;
        *ns += term;
    }
    return *scan->at == '\0';
}

static double lowest(const sb_param *param) {
    return param->kind == SB_PARAM_REAL ? param->min : fmax(param->min, -largest_exact);
}

static double highest(const sb_param *param) {
    return param->kind == SB_PARAM_REAL ? param->max : fmin(param->max, largest_exact);
}

static sb_value value_of(const sb_param *param, double number) {
    return param->kind == SB_PARAM_REAL ? (sb_value){.real = number == 0 ? 0 : number}
                                        : (sb_value){.integer = (int64_t)number};
}

static bool refuse(const sb_param *param, const char *text, const char *why, sb_error *error) {
    return SB_FAIL(error, "%s: '%s' %s\n  valid: %s", param->name, sb_excerpt(text), why,
                   sb_param_range(param));
}

static bool parse_choice(const sb_param *param, const char *text, sb_value *value,
                         sb_error *error) {
    sb_strings choices = sb_strings_of(param->choices);
    value->integer = sb_strings_find(choices, text);
    return value->integer >= 0 || SB_FAIL_UNKNOWN(error, param->name, text, choices);
}

bool sb_value_parse(const sb_param *param, const char *text, const sb_topology_facts *machine,
                    sb_value *value, sb_error *error) {
    if (param->kind == SB_PARAM_CHOICE)
        return parse_choice(param, text, value, error);
    if (param->kind == SB_PARAM_TEXT) {
        *value = sb_text_value(text);
        return true;
    }
    bool is_duration = param->kind == SB_PARAM_DURATION, whole = param->kind != SB_PARAM_REAL;
    scanner scan = {.at = text, .machine = machine};
    double number;
    if (is_duration && !scan_duration(&scan, &number))
        return refuse(param, text, "is not a duration with a unit (ns, us, ms, s or min)", error);
    if (!is_duration && !scan_sum(&scan, &number))
        return refuse(
            param, text,
            machine ? "is not a number such as 12, 1e6 or 2*cores (also cpus, l1, l2, l3, llc)"
                    : "is not a number",
            error);
    if (scan.relative)
        number = fmin(fmax(whole ? floor(number) : number, lowest(param)), highest(param));
    if (number < lowest(param) || number > highest(param) || isinf(number))
        return refuse(param, text, "is out of range", error);
    if (whole && number != floor(number))
        return refuse(param, text,
                      is_duration ? "is finer than a nanosecond" : "is not a whole number", error);
    *value = value_of(param, number);
    return true;
}

bool sb_value_split(const char *key, const char *text, sb_strings *items, sb_error *error) {
    *items = sb_split(text, ",");
    if (items->count == 0)
        return SB_FAIL(error, "%s has no value", key);
    if (items->count > SB_MAX_LIST_VALUES)
        return SB_FAIL(error, "%s has %zu values; the limit is %d", key, items->count,
                       SB_MAX_LIST_VALUES);
    for (size_t i = 1; i < items->count; i++)
        if (items->items[i][0] == '0' && strspn(items->items[i], "0123456789") == 3)
            return SB_FAIL(error,
                           "%s: commas separate values, so write a thousand as 1000 or "
                           "1_000, not as in '%s'",
                           key, sb_excerpt(text));
    return true;
}

sb_strings sb_value_split_text(const sb_param *param, const char *text) {
    sb_strings items = {0};
    for (const char *at = text; param->is_list && *at;) {
        if (*at == ',') {
            SB_APPEND(items, sb_trimmed(text, (size_t)(at - text)));
            text = at + 1;
        }
        const char *close = sb_closing_quote(at);
        at = (close ? close : at) + 1;
    }
    SB_APPEND(items, param->is_list ? sb_trimmed(text, strlen(text)) : text);
    return items;
}

static void add_sweep(sb_strings *values, const sb_param *param, double top, unsigned points) {
    double first = ceil(log2(fmax(param->min, 1))), doublings = ceil(log2(fmax(top, 1))) - first;
    unsigned steps = (unsigned)fmax(fmin(doublings, points - 1), 1);
    for (unsigned step = 0; step < steps; step++)
        SB_APPEND(*values,
                  sb_format("%.0f", fmin(exp2(first + round(doublings * step / steps)), top)));
}

bool sb_value_expand_sweeps(const sb_param *param, const sb_topology_facts *machine,
                            unsigned points, sb_strings *items, sb_error *error) {
    static const char opening[] = "sweep(";
    sb_strings values = {0};
    for (size_t i = 0; i < items->count; i++) {
        const char *text = items->items[i];
        size_t length = strlen(text);
        if (param->kind == SB_PARAM_INTEGER && strncasecmp(text, opening, strlen(opening)) == 0 &&
            text[length - 1] == ')') {
            sb_value top;
            text = sb_trimmed(text + strlen(opening), length - strlen(opening) - 1);
            if (!sb_value_parse(param, text, machine, &top, error))
                return false;
            add_sweep(&values, param, (double)top.integer, points);
        }
        SB_APPEND(values, text);
    }
    *items = values;
    return true;
}

static void spell_duration(int64_t ns, char buffer[SB_VALUE_SIZE]) {
    size_t unit = 0;
    while (ns % units[unit].ns != 0)
        unit++;
    snprintf(buffer, SB_VALUE_SIZE, "%" PRId64 "%s", ns / units[unit].ns,
             ns ? units[unit].name : "");
}

const char *sb_value_spell(const sb_param *param, sb_value value, char buffer[SB_VALUE_SIZE]) {
    switch (param->kind) {
    case SB_PARAM_CHOICE:
        return param->choices[value.integer];
    case SB_PARAM_TEXT:
        return sb_text_of(value);
    case SB_PARAM_INTEGER:
        snprintf(buffer, SB_VALUE_SIZE, "%" PRId64, value.integer);
        break;
    case SB_PARAM_DURATION:
        spell_duration(value.integer, buffer);
        break;
    case SB_PARAM_REAL:
        return sb_real_spell(value.real, buffer);
    }
    return buffer;
}

const char *sb_value_text(const sb_param *param, sb_value value) {
    char buffer[SB_VALUE_SIZE];
    return sb_format("%s", sb_value_spell(param, value, buffer));
}

const char *sb_value_assignment(const sb_param *param, sb_value value) {
    const char *text = sb_value_text(param, value);
    if (!*text)
        return "";
    return sb_format(" %s=%s", param->name,
                     param->kind == SB_PARAM_TEXT ? sb_shell_quoted(text) : text);
}

const char *sb_param_range(const sb_param *param) {
    if (param->kind == SB_PARAM_TEXT)
        return "text";
    if (param->kind == SB_PARAM_CHOICE)
        return sb_join(sb_strings_of(param->choices), ", ");
    return sb_format("%s to %s", sb_value_text(param, value_of(param, lowest(param))),
                     sb_value_text(param, value_of(param, highest(param))));
}
