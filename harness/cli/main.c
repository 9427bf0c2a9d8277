#include "harness/cli/commands.h"
#include "harness/trial/child.h"
#include "harness/trial/process.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *name, *arguments, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"study", "[NAME | FILE.ini]...", "run experiments and render their report", sb_command_study},
    {"run", "WORKLOAD [key=value,...]...", "measure one workload and print a table",
     sb_command_run},
    {"tune", "-- PROGRAM [ARG]...", "find the best lock, threads and CPUs for a program",
     sb_command_tune},
    {"contention", "-- PROGRAM [ARG]...", "tell why a program is slow, and what a fix would gain",
     sb_command_contention},
    {"exec", "[key=value]... -- PROGRAM", "run a program once with such settings", sb_command_exec},
    {"list", "[WORKLOAD]...", "show the workloads, their keys, and the experiments",
     sb_command_list},
    {"plan", "--placement P --threads N", "print the CPUs that a placement uses", sb_command_plan},
    {"doctor", "", "show the machine, and what will distort results", sb_command_doctor},
    {"report", "DIR...", "render the plots and the report of run folders", sb_command_script},
    {"compare", "DIR DIR", "show what changed between two runs", sb_command_script},
    {"gbench", "[--benchmark_FLAG]...", "run the micro-benchmarks under Google Benchmark",
     sb_command_gbench},
    {"peers", "[java|rust|go]...", "build the peers that run as programs", sb_command_peers},
};

static void print_help(FILE *out) {
    fputs("Usage: stealbench COMMAND [ARGUMENT]...\n\n"
          "Measures which scheduling and waiting policy wins on this machine.\n\nCommands:\n",
          out);
    for (size_t i = 0; i < SB_COUNT(commands); i++)
        fprintf(out, "  %-31s  %s\n", sb_format("%s %s", commands[i].name, commands[i].arguments),
                commands[i].summary);
    fputs("\n'stealbench COMMAND --help' shows a command's options, and --version the version.\n"
          "Exit status: 0; 1 if a trial crashed, timed out or was wrong; 2 for bad input.\n",
          out);
}

static int dispatch(int argc, char **argv) {
    const char *name = argv[0];
    if (strcmp(name, "help") == 0 && argc > 1 && strcmp(argv[1], "help") != 0) {
        name = argv[0] = argv[1];
        argv[1] = "--help";
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_help(stdout);
        return SB_EXIT_OK;
    }
    if (strcmp(name, "--version") == 0) {
        puts("stealbench " SB_VERSION);
        return SB_EXIT_OK;
    }
    sb_strings valid = {0};
    for (size_t i = 0; i < SB_COUNT(commands); i++) {
        if (strcmp(name, commands[i].name) == 0)
            return commands[i].run(argc, argv);
        SB_APPEND(valid, commands[i].name);
    }
    SB_APPEND(valid, "--help");
    SB_APPEND(valid, "--version");
    return sb_refuse(&(sb_error){sb_unknown("command", name, valid)});
}

int main(int argc, char **argv) {
    sb_trial_serve(argc, argv, sb_workloads);
    if (argc < 2) {
        print_help(stderr);
        return SB_EXIT_USAGE;
    }
    /* `exec` hands the streams on as they are. */
    if (strcmp(argv[1], "exec") != 0)
        sb_reserve_standard_files();
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "stealbench: cannot write the output: %s\n", strerror(errno));
    return SB_EXIT_FAILED;
}
