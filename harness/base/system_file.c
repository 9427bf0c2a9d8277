#include "harness/base/system_file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *sb_file_text(const char *path) {
    FILE *file = fopen(path, "re");
    if (!file)
        return "";
    char *bytes = NULL;
    size_t size = 0;
    const char *text =
        getdelim(&bytes, &size, '\0', file) > 0 ? sb_trimmed(bytes, strlen(bytes)) : "";
    free(bytes);
    fclose(file);
    return text;
}

double sb_file_number(const char *path) {
    const char *text = sb_file_text(path);
    char *end;
    double number = strtod(text, &end);
    return end == text ? NAN : number;
}
