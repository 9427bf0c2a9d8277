/* machine.json: the machine and the build, without the name of any host, user or path. */
#ifndef SB_HARNESS_MACHINE_H
#define SB_HARNESS_MACHINE_H

#include "harness/topology.h"

#include <stdio.h>

/* The caller checks `out` for a failed write when it closes it. */
void sb_machine_write(FILE *out, const sb_topology *topology, double work_steps_per_ns);

#endif
