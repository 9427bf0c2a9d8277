/* The commands. Each takes its own name as argv[0] and returns the exit status. */
#ifndef SB_HARNESS_COMMANDS_H
#define SB_HARNESS_COMMANDS_H

#include "harness/cli/options.h"
#include "harness/study/study.h"

enum { SB_CARRY_ON = -1, SB_EXIT_OK, SB_EXIT_FAILED, SB_EXIT_USAGE };

int sb_command_study(int argc, char **argv);
int sb_command_run(int argc, char **argv);
int sb_command_tune(int argc, char **argv);
int sb_command_exec(int argc, char **argv);
int sb_command_contention(int argc, char **argv);
int sb_command_list(int argc, char **argv);
int sb_command_plan(int argc, char **argv);
int sb_command_doctor(int argc, char **argv);
int sb_command_gbench(int argc, char **argv);
int sb_command_peers(int argc, char **argv);
/* Becomes the report scripts, which take argv[0] as their command. */
int sb_command_script(int argc, char **argv);

/* Renders a folder's report in a child process, and sends what that prints to `output`. Returns
 * its exit status. */
int sb_report_render(const char *folder, bool fail_on_expect, int output);

/* Prints the message and returns SB_EXIT_USAGE. */
int sb_refuse(const sb_error *error);

/* Reads the options, and answers bad ones and --help. Returns the exit status, or SB_CARRY_ON. */
int sb_command_begin(int argc, char **argv, unsigned command, const char *usage,
                     sb_options *options);

/* Sets up a study as far as its plan, and the context for that. */
bool sb_study_prepare(const sb_options *options, sb_study *study, sb_plan_context *context,
                      sb_error *error);

/* The same for a command that is given a program after "--". It turns that into the last of the
 * options' arguments, and sets up `spec` but for its workload and values. */
bool sb_program_begin(sb_options *options, sb_plan_context *context, sb_trial_spec *spec,
                      sb_error *error);

/* Where SMT is off, --toggle-smt switches it on before it can plan. A rehearsal plans a dry run
 * first, so that a typing mistake is refused with nothing switched. */
typedef bool sb_planner(const sb_options *options, sb_study *study, sb_error *error);
bool sb_smt_rehearse(sb_planner *plan, sb_options options, sb_error *error);

#endif
