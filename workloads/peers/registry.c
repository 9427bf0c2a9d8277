#include "workloads/peers/registry.h"

#define DECLARE(impl, peer) extern const sb_peer sb_peer_##peer;
#define ENTRY(impl, peer) {impl, &sb_peer_##peer},

SB_PEERS(DECLARE, DECLARE, DECLARE, DECLARE, DECLARE, DECLARE)

static const struct {
    const char *impl;
    const sb_peer *peer;
} entries[] = {SB_PEERS(ENTRY, ENTRY, ENTRY, ENTRY, ENTRY, ENTRY)};

enum { ENTRY_COUNT = sizeof entries / sizeof *entries };

const sb_peer *sb_peer_of(const sb_trial *trial) {
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        if (sb_trial_is(trial, "impl", entries[i].impl))
            return entries[i].peer;
    return NULL;
}

int64_t sb_peer_overhead_ns(const sb_trial *trial) {
    const sb_peer *peer = sb_peer_of(trial);
    return peer && peer->program ? peer->program->start_ns + peer->program->warm_up_ns : 0;
}

static bool is_first_of_its_peer(size_t entry) {
    size_t first = 0;
    while (entries[first].peer != entries[entry].peer)
        first++;
    return first == entry;
}

const sb_peer_program *sb_peer_program_at(size_t index) {
    for (size_t i = 0; i < ENTRY_COUNT; i++)
        if (entries[i].peer->program && is_first_of_its_peer(i) && index-- == 0)
            return entries[i].peer->program;
    return NULL;
}
