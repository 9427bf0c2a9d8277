#include "harness/output/recorder.h"

#include "harness/output/run_folder.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool fail_to_write(const sb_run *run, size_t experiment, int number, sb_error *error) {
    return SB_FAIL(error, "cannot write %s/%s.csv: %s", run->folder,
                   run->experiments.items[experiment]->name, strerror(number));
}

static bool write_record(sb_recorder *recorder, size_t experiment, sb_error *error) {
    const sb_run *run = recorder->run;
    int failure =
        run->folder ? sb_csv_write(&recorder->record, recorder->files.items[experiment]) : 0;
    if (failure)
        return fail_to_write(run, experiment, -failure, error);
    if (run->csv_to_stdout && isatty(STDOUT_FILENO))
        sb_progress_erase(recorder->progress);
    failure = run->csv_to_stdout ? sb_csv_write(&recorder->record, STDOUT_FILENO) : 0;
    return !failure || SB_FAIL(error, "cannot write the output: %s", strerror(-failure));
}

bool sb_recorder_open(sb_recorder *recorder, const sb_run *run, sb_progress *progress,
                      sb_error *error) {
    *recorder =
        (sb_recorder){.run = run,
                      .progress = progress,
                      .columns = sb_arena_alloc(run->experiments.count, sizeof(sb_columns))};
    for (size_t i = 0; i < run->experiments.count; i++) {
        const sb_experiment *experiment = run->experiments.items[i];
        bool has_header = false;
        if (run->folder) {
            int file;
            if (!sb_folder_open_csv(run->folder, experiment->name, &file, error))
                return false;
            SB_APPEND(recorder->files, file);
            has_header = lseek(file, 0, SEEK_END) > 0;
        }
        recorder->columns[i] = sb_columns_of(experiment, run->counters);
        sb_columns_header(&recorder->columns[i], &recorder->record);
        if (!has_header && !write_record(recorder, i, error))
            return false;
    }
    return true;
}

bool sb_recorder_add(sb_recorder *recorder, const sb_planned_trial *trial, const sb_trial_row *row,
                     sb_error *error) {
    size_t experiment = 0;
    while (recorder->run->experiments.items[experiment] != trial->experiment)
        experiment++;
    if (row->write_error)
        return SB_FAIL(error, "cannot write a side file in %s: %s", recorder->run->folder,
                       strerror(row->write_error));
    sb_columns_record(&recorder->columns[experiment], trial, row, &recorder->record);
    return write_record(recorder, experiment, error);
}

/* Rows are not synced one by one: the disk's work would run beside the next trial. */
bool sb_recorder_close(sb_recorder *recorder, sb_error *error) {
    bool closed = true;
    for (size_t i = 0; i < recorder->files.count; i++) {
        if (fdatasync(recorder->files.items[i]) != 0)
            closed = fail_to_write(recorder->run, i, errno, error);
        close(recorder->files.items[i]);
    }
    recorder->files.count = 0;
    return closed;
}
