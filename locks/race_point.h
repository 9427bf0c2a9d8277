/* Marks a race window or a rare path. The tests' build counts each visit and may stall there
 * (tests/support/race.h); any other build compiles it away. */
#ifndef SB_LOCKS_RACE_POINT_H
#define SB_LOCKS_RACE_POINT_H

#ifdef SB_TESTING
void sb_race_point(const char *name);
#define SB_RACE_POINT(name) sb_race_point(name)
#else
#define SB_RACE_POINT(name) ((void)0)
#endif

#endif
