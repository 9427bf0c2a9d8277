#include "locks/classic/table.h"

#include <string.h>

#define ADDRESS(name) &sb_lock_type_##name,

const sb_lock_type *sb_lock_type_named(const char *name) {
    static const char *const names[] = {SB_LOCKS(SB_LOCK_NAME, SB_LOCK_NAME)};
    static const sb_lock_type *const types[] = {SB_LOCKS(ADDRESS, ADDRESS)};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return types[i];
    return NULL;
}

/* A plug-in may ignore the wait policy, so nobody can count on its waiters to sleep. */
sb_lock_type sb_lock_type_of_plugin(const sb_plugin_lock *lock) {
    return (sb_lock_type){.size = lock->size,
                          .init = lock->init,
                          .acquire = lock->acquire,
                          .try_acquire = lock->try_acquire,
                          .release = lock->release,
                          .uses_policy = true};
}
