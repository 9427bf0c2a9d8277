#include "harness/study/resume.h"

#include "harness/base/csv_reader.h"
#include "harness/output/columns.h"
#include "harness/output/run_folder.h"
#include "harness/plan/comparison.h"
#include "harness/study/identity.h"
#include "harness/study/precision.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const side_kinds[] = {"histograms", "series", "traces"};

typedef struct {
    const char *path, *start, *end;
    const char *sound_end; /* what follows is an unfinished trial's */
} file_text;

typedef struct {
    sb_study *study;
    const sb_experiment *experiment;
    sb_strings header;
    sb_strings side_lines; /* PATH#KEY, as the experiment's rows name them */
    SB_LIST(file_text) files;
    sb_error *error;
} recovery;

bool sb_trial_was_done(const sb_cell *cell, const sb_planned_trial *trial) {
    size_t place = trial->control ? trial->comparison->arms.count : trial->arm;
    return trial->rep <= cell->earlier.count && cell->earlier.items[trial->rep - 1][place];
}

bool sb_block_was_begun(const sb_cell *cell, unsigned rep) {
    return rep <= cell->earlier.count && memchr(cell->earlier.items[rep - 1], true,
                                                sb_comparison_block_size(cell->lane->comparison));
}

/* A missing file is an empty one. */
static bool map_file(const char *path, file_text *file, sb_error *error) {
    struct stat status = {0};
    const char *start = "";
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool readable = descriptor < 0 ? errno == ENOENT : fstat(descriptor, &status) == 0;
    size_t size = (size_t)status.st_size;
    if (readable && size > 0)
        start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (!readable || start == MAP_FAILED)
        readable = SB_FAIL(error, "cannot read %s: %s", path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    *file = (file_text){.path = path, .start = start, .end = start + size};
    return readable;
}

static const char *column(const recovery *work, sb_strings row, const char *name) {
    return row.items[sb_strings_find(work->header, name)];
}

static bool refuse_value(const recovery *work, sb_strings row, const char *name) {
    return SB_FAIL(work->error, "%s '%s' is not in the plan", name,
                   sb_excerpt(column(work, row, name)));
}

static bool read_index(const recovery *work, sb_strings row, const char *name, size_t first,
                       size_t count, size_t *index) {
    const char *text = column(work, row, name);
    char *end;
    *index = strtoul(text, &end, 10);
    return (end > text && !*end && *index - first < count) || refuse_value(work, row, name);
}

static sb_lane *find_lane(const recovery *work, const char *name) {
    const sb_schedule *schedule = &work->study->schedule;
    for (sb_lane *lane = schedule->lanes; lane < schedule->lanes + schedule->lane_count; lane++)
        if (lane->experiment == work->experiment && strcmp(lane->comparison->name, name) == 0)
            return lane;
    return NULL;
}

typedef struct {
    sb_strings header, cells;
} record;

static double number_in(const void *source, const char *name) {
    const record *row = source;
    int index = sb_strings_find(row->header, name);
    return index >= 0 && *row->cells.items[index] ? strtod(row->cells.items[index], NULL) : NAN;
}

static bool mark_done(const recovery *work, sb_strings row, sb_status status) {
    const sb_lane *lane = find_lane(work, column(work, row, "comparison"));
    if (!lane)
        return refuse_value(work, row, "comparison");
    const sb_comparison *comparison = lane->comparison;
    int arm = sb_comparison_find_arm(comparison, column(work, row, "arm"));
    if (arm < 0)
        return refuse_value(work, row, "arm");
    size_t index, rep, control;
    size_t most_reps = comparison->until_precise ? SB_MOST_BLOCKS : comparison->reps;
    if (!read_index(work, row, "cell", 0, comparison->cell_count, &index) ||
        !read_index(work, row, "rep", 1, most_reps, &rep) ||
        !read_index(work, row, "control", 0, 1 + (size_t)comparison->control, &control))
        return false;
    sb_cell *cell = &lane->cells[index];
    while (cell->earlier.count < rep)
        SB_APPEND(cell->earlier,
                  sb_arena_alloc(sb_comparison_block_size(comparison), sizeof(bool)));
    bool *mark = &cell->earlier.items[rep - 1][control ? comparison->arms.count : (size_t)arm];
    if (*mark)
        return SB_FAIL(work->error, "the row repeats an earlier trial");
    *mark = true;
    sb_study_count(work->study, cell, (size_t)arm, status);
    cell->blocks = (unsigned)cell->earlier.count - 1; /* the last one may lack trials */
    if (rep <= comparison->reps && !cell->awaits_siblings && rep > work->study->earlier_rounds)
        work->study->earlier_rounds = (unsigned)rep;
    sb_cell *holder = sb_result_holder(cell);
    if ((size_t)arm == comparison->baseline && !holder->has_result &&
        *column(work, row, "result")) {
        holder->has_result = true;
        holder->result = strtoll(column(work, row, "result"), NULL, 10);
    }
    double *values = control ? NULL : sb_samples_of(cell, (unsigned)rep, (size_t)arm);
    for (size_t i = 0; values && i < lane->key_metrics.count; i++)
        values[i] =
            sb_metric_value(lane->key_metrics.items[i], number_in, &(record){work->header, row});
    return true;
}

static bool take_row(recovery *work, sb_strings row) {
    sb_study *study = work->study;
    if (row.count != work->header.count)
        return SB_FAIL(work->error, "%zu fields, but the header has %zu", row.count,
                       work->header.count);
    size_t status = 0;
    while (strcmp(sb_status_name((sb_status)status), column(work, row, "status")) != 0)
        if (++status == SB_COUNT(study->run.by_status))
            return refuse_value(work, row, "status");
    study->run.earlier_trials++;
    sb_strings named = sb_split(column(work, row, "side_files"), " ");
    for (size_t i = 0; i < named.count; i++)
        SB_APPEND(work->side_lines, named.items[i]);
    return mark_done(work, row, (sb_status)status);
}

static sb_strings planned_header(const recovery *work) {
    sb_columns columns = sb_columns_of(work->experiment, work->study->run.counters);
    sb_csv csv = {0};
    sb_columns_header(&columns, &csv);
    sb_csv_reader reader = {.at = csv.bytes, .end = csv.bytes + csv.length};
    sb_csv_read(&reader);
    return reader.cells;
}

static bool take_header(const recovery *work, sb_strings row) {
    return strcmp(sb_join(row, "\n"), sb_join(work->header, "\n")) == 0 ||
           SB_FAIL(work->error, "the header is not as the study wrote it: new rows need the same "
                                "columns, in the same order, between commas");
}

static bool starts_with(const file_text *file, const char *text) {
    return (size_t)(file->end - file->start) >= strlen(text) &&
           memcmp(file->start, text, strlen(text)) == 0;
}

static bool read_rows(recovery *work) {
    static const char mark[] = "\ufeff";
    file_text file;
    if (!map_file(sb_format("%s/%s.csv", work->study->run.folder, work->experiment->name), &file,
                  work->error))
        return false;
    sb_csv_reader reader = {.at = file.start + (starts_with(&file, mark) ? strlen(mark) : 0),
                            .end = file.end};
    work->header = planned_header(work);
    size_t line = 1;
    for (; sb_csv_read(&reader); line++) {
        bool blank = reader.cells.count == 1 && !*reader.cells.items[0];
        if (line == 1 ? !take_header(work, reader.cells) : !blank && !take_row(work, reader.cells))
            return sb_fail_at(work->error, sb_format("%s:%zu", file.path, line));
    }
    /* Or one stray quote would make all later rows look like an unfinished one. */
    size_t left = (size_t)(reader.end - reader.at);
    if (left > 1 && (memchr(reader.at, '\n', left) || memchr(reader.at, '\r', left - 1)))
        return SB_FAIL(work->error, "%s:%zu: a quote is not closed, or lines end in CR alone",
                       file.path, line);
    file.sound_end = line == 1 ? file.start : reader.at;
    SB_APPEND(work->files, file);
    return true;
}

/* Without its space, a key may be the start of a longer one. */
static bool is_named(const recovery *work, const char *inside, const char *line, const char *end) {
    const char *space = memchr(line, ' ', (size_t)(end - line));
    return space && sb_strings_find(work->side_lines,
                                    sb_format("%s#%.*s", inside, (int)(space - line), line)) >= 0;
}

static bool read_side_file(recovery *work, const char *kind) {
    const char *inside = sb_format("%s/%s.txt", kind, sb_side_stem(work->experiment));
    file_text file;
    if (!map_file(sb_format("%s/%s", work->study->run.folder, inside), &file, work->error))
        return false;
    file.sound_end = file.end;
    for (const char *newline;
         (newline = memrchr(file.start, '\n', (size_t)(file.sound_end - file.start))) &&
         !is_named(work, inside, newline + 1, file.sound_end);)
        file.sound_end = newline;
    SB_APPEND(work->files, file);
    return true;
}

static bool read_experiment(recovery *work, const sb_experiment *experiment) {
    work->experiment = experiment;
    work->side_lines = (sb_strings){0};
    bool sound = read_rows(work);
    for (size_t i = 0; sound && i < SB_COUNT(side_kinds); i++)
        sound = read_side_file(work, side_kinds[i]);
    return sound;
}

static bool cut_and_unmap(const file_text *file, sb_error *error) {
    if (file->end > file->start)
        munmap((void *)file->start, (size_t)(file->end - file->start));
    return file->sound_end == file->end ||
           truncate(file->path, file->sound_end - file->start) == 0 ||
           SB_FAIL(error, "cannot write %s: %s", file->path, strerror(errno));
}

bool sb_resume(sb_study *study, bool seed_given, sb_error *error) {
    recovery work = {.study = study, .error = error};
    bool sound = sb_identity_adopt(study, sb_folder_read_identity(&study->run), seed_given, error);
    for (size_t i = 0; sound && i < study->run.experiments.count; i++)
        sound = read_experiment(&work, study->run.experiments.items[i]);
    for (size_t i = 0; sound && i < work.files.count; i++)
        sound = cut_and_unmap(&work.files.items[i], error);
    return sound || sb_fail_at(error, sb_format("cannot resume '%s'", study->run.folder));
}
