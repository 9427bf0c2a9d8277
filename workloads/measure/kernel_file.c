#include "workloads/measure/kernel_file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool sb_kernel_field(const char *path, const char *label, char rest[PATH_MAX]) {
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool found = false;
    char line[PATH_MAX];
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, label, strlen(label)) == 0;
    fclose(file);
    if (found)
        snprintf(rest, PATH_MAX, "%.*s", (int)strcspn(line + strlen(label), "\n"),
                 line + strlen(label));
    return found;
}

int64_t sb_kernel_number(const char *label, const char *path_format, ...) {
    char path[PATH_MAX], text[PATH_MAX] = "", *end;
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    sb_kernel_field(path, label, text);
    int64_t number = strtoll(text, &end, 10);
    return end == text ? -1 : number;
}
