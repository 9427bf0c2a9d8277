/* What `tune` prints. */
#ifndef SB_HARNESS_TUNER_OUTPUT_H
#define SB_HARNESS_TUNER_OUTPUT_H

#include "harness/program/tuner.h"

/* The figures and notes so far. */
void sb_tuner_print_figures(const sb_tuner *tuner);

/* After a run that finished: whether to adopt the winner, and why it wins. */
void sb_tuner_print_advice(const sb_tuner *tuner);

#endif
