/* `peers`: what `make peers` does for the peers that are programs, with no checkout. */
#include "harness/cli/commands.h"
#include "harness/plan/catalog.h"
#include "workloads/peers/locations.h"
#include "workloads/peers/registry.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sb_command_peers(int argc, char **argv) {
    sb_strings valid = {0}, words = {0};
    for (size_t i = 0; sb_peer_program_at(i); i++)
        SB_APPEND(valid, sb_peer_program_at(i)->sources);
    const char *usage =
        sb_format("Usage: stealbench peers [%s]...\n\n"
                  "Builds the peers that run as programs of their own, by default all of them.\n"
                  "It gets a missing compiler through micromamba or apt, unless SETUP=no.\n"
                  "STEALBENCH_PEERS names another folder for them. The other peers are built with "
                  "stealbench.",
                  sb_join(valid, "|"));
    sb_options options;
    int status = sb_command_begin(argc, argv, SB_FOR_HELP_ONLY, usage, &options);
    if (status != SB_CARRY_ON)
        return status;
    sb_strings wanted = options.arguments.count ? options.arguments : valid;
    SB_APPEND(words, sb_format("%s/build-peers.sh", sb_data_path("scripts")));
    for (size_t i = 0; i < wanted.count; i++) {
        if (sb_strings_find(valid, wanted.items[i]) < 0)
            return sb_refuse(&(sb_error){sb_unknown("peer", wanted.items[i], valid)});
        SB_APPEND(words, wanted.items[i]);
    }
    SB_APPEND(words, NULL);
    char path[PATH_MAX];
    const char *folder = sb_peers_folder(path);
    fprintf(stderr, "Building in %s\n", folder);
    if (setenv("STEALBENCH_PEERS", folder, 1) == 0)
        execv(words.items[0], (char *const *)words.items);
    fprintf(stderr, "stealbench: cannot run '%s': %s\n", words.items[0], strerror(errno));
    return SB_EXIT_FAILED;
}
