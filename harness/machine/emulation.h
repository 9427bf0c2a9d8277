/*
 * Whether software carries out this process's instructions. Timings and counts then describe the
 * emulator. Only what an emulator says of itself counts as evidence, never slowness; one that hides
 * has to be declared through STEALBENCH_EMULATED.
 */
#ifndef SB_HARNESS_EMULATION_H
#define SB_HARNESS_EMULATION_H

#include <stdbool.h>

/* Empty if there is none. `root` goes before /sys and /proc. */
const char *sb_emulation_evidence(const char *root);

/* True with and without hardware virtualization. */
bool sb_is_qemu_board(const char *root);

#endif
