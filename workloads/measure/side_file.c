#include "workloads/measure/side_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Puts ';' between rows, and leaves out a first field that repeats. */
static bool write_folded(FILE *file, char *rows) {
    const char *previous = NULL;
    for (const char *row; (row = strsep(&rows, "\n")) && *row; previous = row) {
        size_t name = strcspn(row, ",");
        bool repeats = previous && strncmp(row, previous, name + 1) == 0;
        fprintf(file, "%s%s", previous ? ";" : "", repeats ? row + name : row);
    }
    return !ferror(file);
}

static char *rendered(void (*write_rows)(FILE *file, const void *data), const void *data) {
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    if (!memory)
        return NULL;
    write_rows(memory, data);
    bool complete = !ferror(memory);
    if (fclose(memory) == 0 && complete)
        return text;
    free(text);
    return NULL;
}

sb_outcome sb_side_file_write(sb_trial *trial, const char *kind,
                              void (*write_rows)(FILE *file, const void *data), const void *data) {
    int descriptor = trial->open_side_file(trial, kind);
    if (descriptor < 0)
        return SB_OK;
    FILE *file = fdopen(descriptor, "a");
    if (file) {
        char *rows = rendered(write_rows, data);
        bool complete = rows && write_folded(file, rows);
        free(rows);
        if (fclose(file) == 0 && complete)
            return SB_OK;
    } else {
        close(descriptor);
    }
    trial->write_error = errno;
    return sb_trial_note(trial, SB_FAILED, "cannot write the side file in %s/: %m", kind);
}
