/*
 * resume.txt: what must be equal for a resumed study to be the same one, and what it takes over
 * from the start. Each line is "name = value". Like the rest of a run folder it names no host.
 */
#ifndef SB_HARNESS_IDENTITY_H
#define SB_HARNESS_IDENTITY_H

#include "harness/study/study.h"

const char *sb_identity_text(const sb_study *study);

/* Takes the start, the calibration and, unless `seed_given`, the seed from the text that the
 * start wrote. Refuses another machine, build or plan. */
bool sb_identity_adopt(sb_study *study, const char *text, bool seed_given, sb_error *error);

#endif
