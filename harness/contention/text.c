/* The answer of `contention` in words. */
#include "harness/contention/causes.h"
#include "harness/contention/perfetto.h"

#include <inttypes.h>

enum { CAUSES_SHOWN = 3, THREADS_SHOWN = 8 };

static const double least_gain = 1.1;

static const char *what_happened(const sb_cause *cause) {
    const char *object = cause->object,
               *culprit = cause->culprit ? cause->culprit : "another thread";
    switch (cause->form) {
    case SB_CAUSE_LOCK:
        return sb_format("threads waited for %s while %s held it", object, culprit);
    case SB_CAUSE_TURNS:
        return sb_format("threads waited for their turn on %s, until %s woke them", object,
                         culprit);
    case SB_CAUSE_SPINNING:
        return sb_format("threads spun on %s while %s held it", object, culprit);
    case SB_CAUSE_BARRIER:
        return sb_format("threads waited at %s, where %s was usually last", object, culprit);
    case SB_CAUSE_HAND_OVER:
        return sb_format("threads waited on %s for %s", object, culprit);
    case SB_CAUSE_STRAGGLER:
        return sb_format("%s went on working after others like it had ended", culprit);
    default:
        return sb_format("%s worked alone", culprit);
    }
}

static void print_cause(const sb_cause *cause, FILE *out) {
    static const char *const fixes[] = {
        [SB_CAUSE_LOCK] = "Without that wait it could be about",
        [SB_CAUSE_TURNS] = "Without that wait it could be about",
        [SB_CAUSE_SPINNING] = "Without that spinning it could be about",
        [SB_CAUSE_BARRIER] = "With the work shared evenly it could be about",
        [SB_CAUSE_HAND_OVER] = "If more threads shared that one's work, it could be about",
        [SB_CAUSE_STRAGGLER] = "With the work shared evenly it could be about",
        [SB_CAUSE_SERIAL] = "With that work spread over all the CPUs it could be up to",
        [SB_CAUSE_NO_CPU] = "With all the CPUs it could be up to"};
    if (cause->form == SB_CAUSE_NO_CPU)
        fputs("Threads were ready to run but got no CPU: other programs had the CPUs, or the "
              "threads were bound to too few.\n",
              out);
    else
        fprintf(out, "For %.0f%% of the run, %s.\n", 100 * cause->share, what_happened(cause));
    fprintf(out, "%s %.1fx as fast.\n", fixes[cause->form], cause->gain);
}

static void print_no_cause(const sb_watch *watch, const sb_diagnosis *diagnosis, FILE *out) {
    fputs(watch->unseen ? "No cause was found.\n"
                        : "Waiting between threads does not matter: without it, the program would "
                          "be hardly any faster.\n",
          out);
    if (diagnosis->cpus_used < 0.5)
        fputs("Most of the time no thread ran, as when a program sleeps or waits for input.\n",
              out);
    for (size_t i = 0; i < diagnosis->causes.count; i++) {
        const sb_cause *cause = &diagnosis->causes.items[i];
        if (cause->endless_gain >= least_gain) {
            fprintf(out,
                    "If it runs for a fixed time, stop it with Ctrl-C instead, to see what limits "
                    "the work that it gets done.\n");
            break;
        }
    }
}

static void print_threads(const sb_watch *watch, const sb_diagnosis *diagnosis, FILE *out) {
    fprintf(out, "\n%-24s %10s %18s %10s\n", "thread", "running", "waiting for a CPU", "blocked");
    for (size_t i = 0; i < diagnosis->threads.count && i < THREADS_SHOWN; i++) {
        const sb_thread_times *times = &diagnosis->threads.items[i];
        const char *label = sb_thread_label(watch, times->thread);
        if (times->thread->merged)
            label = sb_format("%s and %u more", label, times->thread->merged);
        fprintf(out, "%-24s %10s %18s %10s\n", label, sb_duration_text((double)times->running_ns),
                sb_duration_text((double)times->runnable_ns),
                sb_duration_text((double)times->blocked_ns));
    }
    if (diagnosis->threads.count > THREADS_SHOWN)
        fprintf(out, "--json lists %zu more.\n", diagnosis->threads.count - THREADS_SHOWN);
}

static void print_notes(const sb_watch *watch, const sb_diagnosis *diagnosis, FILE *out) {
    if (watch->mutex_waits)
        fprintf(out, "Together they waited %s for mutexes, harmless waits included.\n",
                sb_duration_text((double)watch->mutex_wait_ns));
    if (watch->unseen)
        fprintf(out, "What the threads waited for is unknown, because %s.\n", watch->unseen);
    else if (!diagnosis->has_end)
        fprintf(out, "The program%s, so causes are ranked by waits that left a CPU idle.\n",
                watch->was_stopped ? " was stopped" : "'s end could not be followed");
    if (watch->file->events_lost)
        fprintf(out, "The waits came too fast to follow: %" PRIu64 " events were lost.\n",
                watch->file->events_lost);
    if (watch->omits_threads)
        fprintf(out, "Threads past the limit of %d at a time were left out.\n", SB_WATCH_THREADS);
    if (watch->timeline_waits > SB_PERFETTO_MOST_WAITS)
        fprintf(out, "The timeline has only the first %d waits.\n", SB_PERFETTO_MOST_WAITS);
}

void sb_diagnosis_print(const sb_watch *watch, const sb_diagnosis *diagnosis, FILE *out) {
    fprintf(out, "The program used %.1f of %u CPUs for %s.\n", diagnosis->cpus_used, watch->cpus,
            sb_duration_text((double)diagnosis->wall_ns));
    size_t shown = 0;
    for (; shown < diagnosis->causes.count && shown < CAUSES_SHOWN &&
           diagnosis->causes.items[shown].gain >= least_gain;
         shown++) {
        fputs(shown ? "\n" : "", out);
        print_cause(&diagnosis->causes.items[shown], out);
    }
    if (diagnosis->is_too_short)
        fputs("That is too short to show a cause. Give it more work, or keep a server in the "
              "foreground.\n",
              out);
    else if (shown == 0)
        print_no_cause(watch, diagnosis, out);
    print_threads(watch, diagnosis, out);
    print_notes(watch, diagnosis, out);
}
