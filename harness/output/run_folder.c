#include "harness/output/run_folder.h"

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

static bool holds(const sb_run *run, const char *name) {
    return exists(sb_format("%s/%s", run->folder, name));
}

static bool refuse_to_replace(const sb_run *run, const char *own_files, sb_error *error) {
    sb_strings names = sb_split(own_files, " ");
    for (size_t i = 0; i < run->experiments.count; i++)
        SB_APPEND(names, sb_format("%s.csv", run->experiments.items[i]->name));
    for (size_t i = 0; i < names.count; i++)
        if (holds(run, names.items[i]))
            return SB_FAIL(error,
                           "the output folder '%s' already holds a run (%s), and not all that "
                           "--resume needs (study.json, resume.txt); choose another",
                           run->folder, names.items[i]);
    return true;
}

/*
 * Byte 0 is locked by this process alone: who finds it taken has met a live study. The lock on byte
 * 1 passes to every trial, so waiting for it lets the trial of a killed study die first. Closing
 * any descriptor of the file would drop the first lock, so `claim` is the only one.
 */
static bool lock_folder(const sb_run *run, sb_error *error) {
    struct flock own = {.l_type = F_WRLCK, .l_start = 0, .l_len = 1};
    struct flock inherited = {.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
    if (fcntl(run->claim, F_SETLK, &own) == 0 && fcntl(run->claim, F_OFD_SETLKW, &inherited) == 0)
        return true;
    if (errno == EAGAIN || errno == EACCES)
        return SB_FAIL(error, "the output folder '%s' is in use by another study", run->folder);
    return SB_FAIL(error, "cannot lock the output folder '%s': %s", run->folder, strerror(errno));
}

bool sb_folder_claim(sb_run *run, bool may_resume, sb_error *error) {
    const char *folder = run->folder, *path = sb_format("%s/resume.txt", folder);
    if (!exists(path) &&
        !refuse_to_replace(run, "study.json machine.json REPORT.md report.html", error))
        return false;
    run->claim = make_folders(folder) ? open(path, O_RDWR | O_CREAT, 0666) : -1;
    if (run->claim < 0)
        return SB_FAIL(error, "cannot write to the output folder '%s': %s", folder,
                       strerror(errno));
    if (!lock_folder(run, error))
        return false;
    run->resumed = holds(run, "study.json");
    if (!run->resumed)
        return refuse_to_replace(run, "REPORT.md report.html", error);
    return may_resume || SB_FAIL(error,
                                 "the output folder '%s' already holds a run; choose another, or "
                                 "finish a study there with --resume",
                                 folder);
}

bool sb_folder_write_identity(const sb_run *run, const char *text, sb_error *error) {
    return (ftruncate(run->claim, 0) == 0 && dprintf(run->claim, "%s", text) > 0 &&
            fdatasync(run->claim) == 0) ||
           SB_FAIL(error, "cannot write %s/resume.txt: %s", run->folder, strerror(errno));
}

const char *sb_folder_read_identity(const sb_run *run) {
    char *text = sb_arena_alloc(SB_MAX_FILE_BYTES + 1, 1);
    return pread(run->claim, text, SB_MAX_FILE_BYTES, 0) > 0 ? text : "";
}

bool sb_folder_open_csv(const char *folder, const char *experiment, int *descriptor,
                        sb_error *error) {
    const char *path = sb_format("%s/%s.csv", folder, experiment);
    *descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return *descriptor >= 0 || SB_FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

/* A file that is there already is the user's, and may be the very one that was read. */
static bool write_source(const char *folder, const sb_experiment *experiment, sb_error *error) {
    const char *path = sb_format("%s/%s.ini", folder, experiment->name);
    if (exists(path))
        return true;
    FILE *out = make_folders(folder) ? fopen(path, "wxe") : NULL;
    bool written = out && fputs(experiment->source, out) >= 0;
    return (out && fclose(out) == 0 && written) ||
           SB_FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

bool sb_folder_write_sources(const sb_run *run, sb_error *error) {
    const char *folder = sb_format("%s/experiments", run->folder);
    for (size_t i = 0; i < run->experiments.count; i++)
        if (run->experiments.items[i]->source &&
            !write_source(folder, run->experiments.items[i], error))
            return false;
    return true;
}

static bool replace(const sb_run *run, const char *name, void (*write_text)(FILE *, const sb_run *),
                    sb_error *error) {
    const char *path = sb_format("%s/%s", run->folder, name);
    const char *draft = sb_format("%s/.%s.new", run->folder, name);
    FILE *out = fopen(draft, "we");
    if (out) {
        write_text(out, run);
        bool written = fflush(out) == 0 && !ferror(out) && fdatasync(fileno(out)) == 0;
        if (fclose(out) == 0 && written && rename(draft, path) == 0)
            return true;
    }
    error->message = sb_format("cannot write %s: %s", path, strerror(errno));
    unlink(draft);
    return false;
}

static void write_machine(FILE *out, const sb_run *run) {
    sb_machine_write(out, SB_FORMAT, &run->machine, run->work_steps_per_ns);
}

bool sb_folder_write_study(const sb_run *run, sb_error *error) {
    return replace(run, "study.json", sb_study_write, error);
}

bool sb_folder_write_machine(const sb_run *run, sb_error *error) {
    return replace(run, "machine.json", write_machine, error);
}
