#include "workloads/support/side_file.h"

#include <unistd.h>

sb_outcome sb_side_file_write(sb_trial *trial, const char *kind,
                              void (*write_csv)(FILE *file, const void *data), const void *data) {
    int descriptor = trial->open_side_file(trial, kind, "csv");
    if (descriptor < 0)
        return SB_OK;
    FILE *file = fdopen(descriptor, "w");
    if (file) {
        write_csv(file, data);
        bool complete = !ferror(file);
        if (fclose(file) == 0 && complete)
            return SB_OK;
    } else {
        close(descriptor);
    }
    return sb_trial_note(trial, SB_FAILED, "cannot write the side file in %s/: %m", kind);
}
