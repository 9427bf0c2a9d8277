/* How to load the OpenMP peer, whose source is native/openmp.c. */
#include "workloads/peers/peer.h"

#ifdef SB_OPENMP_MODULE
#include <stdlib.h>

/* The trial's placement binds the threads. */
static void disable_binding(void) {
    setenv("OMP_PROC_BIND", "false", 1);
}

const sb_peer sb_peer_openmp = {.module = SB_OPENMP_MODULE, .before_load = disable_binding};
#else
const sb_peer sb_peer_openmp = {
    .absent = "built without OpenMP: build with gcc, or install libomp-dev for clang"};
#endif
