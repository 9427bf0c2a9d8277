/* A peer is another runtime or library, measured beside ours. registry.h lists them all. */
#ifndef SB_WORKLOADS_PEERS_PEER_H
#define SB_WORKLOADS_PEERS_PEER_H

#include <stdbool.h>
#include <stdint.h>

/* A peer in a process of its own, which speaks the protocol of process.h. */
typedef struct {
    const char *name;             /* for notes */
    const char *sources;          /* its folder in workloads/peers, which has a build.sh */
    const char *needs;            /* what that script must find */
    const char *file;             /* the executable, in the peers folder */
    const char *other_files;      /* optional: a pattern for what else the build leaves there */
    const char *const *arguments; /* ends with NULL */
    /* Optional: more of them, which come first, for a trial that runs on so many CPUs. */
    const char *const *(*arguments_for)(unsigned cpus);
    const char *folder_variable; /* optional: is set to the peers folder in its environment */
    int64_t start_ns;            /* roughly, to start and to stop it */
    int64_t warm_up_ns;
} sb_peer_program;

/* A peer is a program, a module or a lock. */
typedef struct {
    const sb_peer_program *program;
    const char *module;              /* the path in the build folder: see module.h */
    const struct sb_lock_type *lock; /* see locks/classic/table.h */

    const char *absent;        /* why this build lacks the module or the lock, or NULL */
    const char *version;       /* optional, for a lock: goes into the row's note */
    void (*before_load)(void); /* optional, for a module */

    /* For a program that has virtual threads. */
    const sb_peer_program *for_memory; /* optional: how to start it when memory is measured */
    int64_t bytes_per_thread;          /* a generous guess, to tell whether its threads will fit */
    bool has_jdk_policy;               /* so it can stand in a row that says policy=jdk */
    const char *no_bulkhead;           /* why it has no second pool of OS threads, or NULL */
} sb_peer;

#endif
