/* stealbench plan --placement cores|siblings --threads N [--topology FILE.xml] */
#ifndef SB_HARNESS_PLAN_COMMAND_H
#define SB_HARNESS_PLAN_COMMAND_H

/* argv[0] is "plan". Returns the exit status. */
int sb_command_plan(int argc, char **argv);

#endif
