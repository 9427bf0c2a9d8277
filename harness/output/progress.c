#include "harness/output/progress.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <stealbench/base.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_COLUMNS = 80, PARTS_IN_A_LOG = 5 };

static const int64_t bar_period_ns = 100000000, line_period_ns = 5000000000;

const char *sb_time_span(double nanoseconds) {
    long long seconds = llround(ceil(fmax(nanoseconds, 0) / 1e9));
    if (seconds < 60)
        return sb_format("%lld s", seconds);
    if (seconds < 3600)
        return sb_format("%lld min %02lld s", seconds / 60, seconds % 60);
    return sb_format("%lld h %02lld min", seconds / 3600, seconds / 60 % 60);
}

void sb_progress_start(sb_progress *progress) {
    const char *kind = getenv("TERM");
    *progress =
        (sb_progress){.started = sb_now(),
                      .terminal = isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0)};
    progress->shown = progress->started - bar_period_ns;
}

static int terminal_columns(void) {
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col
                                                                       : USUAL_COLUMNS;
}

void sb_progress_show(sb_progress *progress, size_t trials, double left_ns, const char *label) {
    int64_t now = sb_now();
    if (now - progress->shown < (progress->terminal ? bar_period_ns : line_period_ns))
        return;
    double elapsed = (double)(now - progress->started);
    double share = elapsed / (elapsed + fmax(left_ns, 1));
    int parts = (int)fmin(share * PARTS_IN_A_LOG, PARTS_IN_A_LOG - 1);
    if (!progress->terminal && parts <= progress->parts_shown)
        return;
    progress->parts_shown = parts;
    progress->shown = now;
    char bar[BAR_WIDTH + 1] = {0}, line[256];
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '.';
    snprintf(line, sizeof line, "[%s] %3d%%  %zu trials  %s left  %s", bar, (int)(100 * share),
             trials, sb_time_span(left_ns), label);
    if (progress->terminal)
        fprintf(stderr, "\r%.*s\033[K", terminal_columns() - 1, line);
    else
        fprintf(stderr, "%s\n", line);
    progress->drawn = progress->terminal;
}

void sb_progress_erase(sb_progress *progress) {
    if (progress->drawn)
        fputs("\r\033[K", stderr);
    progress->drawn = false;
}
