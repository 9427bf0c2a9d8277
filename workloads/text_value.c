#include "workloads/text_value.h"

#include <stdlib.h>
#include <string.h>

typedef struct entry {
    struct entry *next;
    int64_t digest;
    char text[];
} entry;

static entry *entries;

/* FNV-1a, with one added at each step so that bytes of zero count from a start of zero. */
uint64_t sb_digest(uint64_t digest, const void *bytes, size_t size) {
    for (const unsigned char *at = bytes; size > 0; size--)
        digest = (digest ^ *at++) * UINT64_C(0x100000001b3) + 1;
    return digest;
}

static const char *find(int64_t digest) {
    for (const entry *each = entries; each; each = each->next)
        if (each->digest == digest)
            return each->text;
    return digest ? NULL : "";
}

sb_value sb_text_value(const char *text) {
    size_t length = strlen(text);
    uint64_t digest = sb_digest(0, text, length);
    for (const char *known; (known = find((int64_t)digest)); digest++)
        if (strcmp(known, text) == 0)
            return (sb_value){.integer = (int64_t)digest};
    entry *fresh = malloc(sizeof *fresh + length + 1);
    if (!fresh)
        abort();
    *fresh = (entry){entries, (int64_t)digest};
    memcpy(fresh->text, text, length + 1);
    entries = fresh;
    return (sb_value){.integer = fresh->digest};
}

const char *sb_text_of(sb_value value) {
    const char *text = find(value.integer);
    if (!text)
        abort();
    return text;
}
