#include "harness/run_folder.h"

#include "harness/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool exists(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0;
}

const char *sb_folder_default(void) {
    char stamp[64];
    time_t now = time(NULL);
    strftime(stamp, sizeof stamp, "results/%Y%m%dT%H%M%SZ", gmtime(&now));
    const char *folder = sb_format("%s", stamp);
    for (unsigned copy = 2; exists(folder); copy++)
        folder = sb_format("%s-%u", stamp, copy);
    return folder;
}

static bool make_folders(const char *folder) {
    for (const char *end = folder; *end;) {
        end = strchrnul(end + 1, '/');
        if (mkdir(sb_format("%.*s", (int)(end - folder), folder), 0777) != 0 && errno != EEXIST)
            return false;
    }
    return true;
}

static int create(const char *folder, const char *name) {
    return open(sb_format("%s/%s", folder, name),
                O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
}

bool sb_folder_claim(const char *folder, sb_experiments experiments, sb_error *error) {
    sb_strings names = sb_split("study.json machine.json REPORT.md report.html", " ");
    for (size_t i = 0; i < experiments.count; i++)
        SB_APPEND(names, sb_format("%s.csv", experiments.items[i]->name));
    for (size_t i = 0; i < names.count; i++)
        if (exists(sb_format("%s/%s", folder, names.items[i])))
            return SB_FAIL(error, "the output folder '%s' already holds a run (%s); choose another",
                           folder, names.items[i]);
    int descriptor = make_folders(folder) ? create(folder, "study.json") : -1;
    if (descriptor < 0)
        return SB_FAIL(error, "cannot write to the output folder '%s': %s", folder,
                       errno == EEXIST ? "it already holds a run" : strerror(errno));
    close(descriptor);
    return true;
}

bool sb_folder_open_csv(const char *folder, const char *experiment, int *descriptor,
                        sb_error *error) {
    *descriptor = create(folder, sb_format("%s.csv", experiment));
    return *descriptor >= 0 ||
           SB_FAIL(error, "cannot create %s/%s.csv: %s", folder, experiment, strerror(errno));
}

static bool replace(const sb_study *study, const char *name,
                    void (*write_text)(FILE *, const sb_study *), sb_error *error) {
    const char *path = sb_format("%s/%s", study->folder, name);
    const char *draft = sb_format("%s/.%s.new", study->folder, name);
    FILE *out = fopen(draft, "we");
    if (out) {
        write_text(out, study);
        bool written = fflush(out) == 0 && !ferror(out) && fdatasync(fileno(out)) == 0;
        if (fclose(out) == 0 && written && rename(draft, path) == 0)
            return true;
    }
    error->message = sb_format("cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return false;
}

static void write_machine(FILE *out, const sb_study *study) {
    sb_machine_write(out, &study->machine, study->work_steps_per_ns);
}

bool sb_folder_write_study(const sb_study *study, sb_error *error) {
    return replace(study, "study.json", sb_study_write, error);
}

bool sb_folder_write_machine(const sb_study *study, sb_error *error) {
    return replace(study, "machine.json", write_machine, error);
}
