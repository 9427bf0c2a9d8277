/* Why a program was slow: the answer of `contention`, and the two forms in which it is printed. */
#ifndef SB_HARNESS_CONTENTION_CAUSES_H
#define SB_HARNESS_CONTENTION_CAUSES_H

#include "harness/contention/names.h"

/* Each has a sentence of its own. */
typedef enum {
    SB_CAUSE_LOCK,
    SB_CAUSE_TURNS, /* on something that serves as a lock */
    SB_CAUSE_SPINNING,
    SB_CAUSE_BARRIER,
    SB_CAUSE_HAND_OVER,
    SB_CAUSE_STRAGGLER,
    SB_CAUSE_SERIAL,
    SB_CAUSE_NO_CPU
} sb_cause_form;

typedef struct {
    sb_cause_form form;
    const char *kind, *object, *culprit; /* the last two may be NULL */
    const sb_watched_thread *thread;     /* the culprit's, or NULL */
    sb_frames frames;                    /* the culprit's calls */
    double share;                        /* of the run for which it lasted */
    double gain;
    double endless_gain; /* in work done, were the program to run for a fixed time */
} sb_cause;

typedef struct {
    const sb_watched_thread *thread;
    int64_t running_ns, runnable_ns, blocked_ns;
} sb_thread_times;

typedef struct {
    int64_t wall_ns;
    double cpus_used;
    bool is_too_short;
    bool has_end; /* or else the causes are ranked by the CPU time that they left idle */
    SB_LIST(sb_cause) causes;         /* best first */
    SB_LIST(sb_thread_times) threads; /* busiest first */
} sb_diagnosis;

sb_diagnosis sb_diagnose(sb_watch *watch);

void sb_diagnosis_print(const sb_watch *watch, const sb_diagnosis *diagnosis, FILE *out);
void sb_diagnosis_print_json(const sb_watch *watch, const sb_diagnosis *diagnosis, int exit_status,
                             FILE *out);

#endif
