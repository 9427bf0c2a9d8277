/* Where the peers are: beside an installed program and in its user's data, or in the checkout. */
#ifndef SB_WORKLOADS_PEERS_LOCATIONS_H
#define SB_WORKLOADS_PEERS_LOCATIONS_H

#include <limits.h>
#include <stdbool.h>

/* Writes FOLDER/NAME, with FOLDER taken from the executable's, and tells whether that exists. */
bool sb_installed_path(const char *folder, const char *name, char path[PATH_MAX]);

/* The module whose path in the build folder is `built`. Returns that or `path`. */
const char *sb_peer_module_path(const char *built, char path[PATH_MAX]);

/* The folder of the peers that are programs. Returns `path` or a text that lasts. */
const char *sb_peers_folder(char path[PATH_MAX]);

/* What a user runs to build those. */
const char *sb_peers_command(void);

#endif
