/* A thread's own values: a short list, searched from the start. */
#include "pool/vthread/internal.h"

#include <errno.h>
#include <stdlib.h>

/* A destructor may set locals again. As in POSIX, that is honoured for a few rounds. */
enum { DESTRUCTOR_ROUNDS = 4 };

typedef struct sb_locals {
    struct sb_locals *next;
    const sb_local_key *key;
    void *value;
} local;

static local *find(const sb_vthread *thread, const sb_local_key *key) {
    local *each = thread ? thread->locals : NULL;
    while (each && each->key != key)
        each = each->next;
    return each;
}

void *sb_local_get(const sb_local_key *key) {
    local *found = find(sb_vthread_self(), key);
    return found ? found->value : NULL;
}

int sb_local_set(const sb_local_key *key, void *value) {
    sb_vthread *self = sb_vthread_self();
    if (!self)
        return -EPERM;
    local *found = find(self, key);
    if (!found) {
        if (!(found = malloc(sizeof *found)))
            return -ENOMEM;
        *found = (local){.next = self->locals, .key = key};
        self->locals = found;
    }
    found->value = value;
    return 0;
}

static bool run_destructors(sb_vthread *self) {
    bool any = false;
    for (local *each = self->locals; each; each = each->next) {
        void *value = each->value;
        if (value && each->key->destroy) {
            each->value = NULL;
            each->key->destroy(value);
            any = true;
        }
    }
    return any;
}

void sb_locals_destroy(sb_vthread *self) {
    for (int round = 0; round < DESTRUCTOR_ROUNDS && run_destructors(self); round++) {
    }
    for (local *next; self->locals; self->locals = next) {
        next = self->locals->next;
        free(self->locals);
    }
}
