/* How to load the oneTBB peer, whose source is native/tbb.cc. */
#include "workloads/peers/peer.h"

#ifdef SB_TBB_MODULE
const sb_peer sb_peer_tbb = {.module = SB_TBB_MODULE};
#else
const sb_peer sb_peer_tbb = {.absent = "built without oneTBB: run `make peers`"};
#endif
