/*
 * Preloading only puts our functions first in the loader's search. Code that asks glibc itself, as
 * a library opened with RTLD_DEEPBIND does, or dlsym with glibc's handle, would get glibc's, and
 * enter a mutex that is held. So this process's copy of glibc's symbol table is made to give ours.
 */
#include "locks/preload/preload.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { NOT_THE_DEFAULT_VERSION = 0x8000 };

typedef struct {
    uintptr_t base;
    int protection; /* of the tables */
    ElfW(Sym) * symbols;
    const char *names;
    const uint16_t *versions;
    const uint32_t *buckets;
    uint32_t bucket_count;
    uint32_t first, end; /* the symbols that it defines */
} symbol_table;

static bool ends_chain(const symbol_table *table, uint32_t symbol) {
    return table->buckets[table->bucket_count + symbol - table->first] & 1;
}

/* The GNU hash table covers the defined symbols, in chains whose last entries are odd. */
static void read_hash_table(symbol_table *table, const uint32_t *header) {
    table->bucket_count = header[0];
    table->first = table->end = header[1];
    table->buckets = (const uint32_t *)((const uintptr_t *)(header + 4) + header[2]);
    for (uint32_t i = 0; i < table->bucket_count; i++)
        if (table->buckets[i] > table->end)
            table->end = table->buckets[i];
    while (!ends_chain(table, table->end++)) {
    }
}

static symbol_table table_at(const void *address) {
    const struct link_map *module = sb_module_at(address);
    if (!module)
        sb_preload_fail("the interposer cannot find the C library", "");
    symbol_table table = {.base = module->l_addr, .protection = PROT_READ};
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        void *contents = (void *)entry->d_un.d_ptr;
        if (entry->d_tag == DT_SYMTAB)
            table.symbols = contents;
        else if (entry->d_tag == DT_STRTAB)
            table.names = contents;
        else if (entry->d_tag == DT_VERSYM)
            table.versions = contents;
        else if (entry->d_tag == DT_GNU_HASH)
            read_hash_table(&table, contents);
    }
    if (!table.symbols || !table.names || !table.versions || !table.end)
        sb_preload_fail("the interposer cannot read the C library's symbols", "");
    const ElfW(Ehdr) *header = (const void *)table.base; /* a library's addresses start at 0 */
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (unsigned i = 0; i < header->e_phnum; i++)
        if (segments[i].p_type == PT_LOAD &&
            (uintptr_t)table.symbols - table.base - segments[i].p_vaddr < segments[i].p_memsz)
            table.protection |= (segments[i].p_flags & PF_X ? PROT_EXEC : 0) |
                                (segments[i].p_flags & PF_W ? PROT_WRITE : 0);
    return table;
}

/* The next version of a symbol after the one at `index`, or with 0 the first. 0 after the last. */
static uint32_t next_version(const symbol_table *table, const char *name, uint32_t index) {
    uint32_t hash = 5381;
    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t i = table->buckets[hash % table->bucket_count]; i;
         i = ends_chain(table, i) ? 0 : i + 1)
        if (i > index && strcmp(table->names + table->symbols[i].st_name, name) == 0)
            return i;
    return 0;
}

void *sb_glibc_symbol(const char *name) {
    symbol_table glibc = table_at(gnu_get_libc_version());
    for (uint32_t i = 0; (i = next_version(&glibc, name, i));)
        if (!(glibc.versions[i] & NOT_THE_DEFAULT_VERSION))
            return (void *)(glibc.base + glibc.symbols[i].st_value);
    sb_preload_fail("the C library has no function ", name);
}

static void protect(const symbol_table *table, int protection) {
    uintptr_t start = (uintptr_t)table->symbols & -(uintptr_t)getpagesize();
    if (mprotect((void *)start, (uintptr_t)(table->symbols + table->end) - start, protection) != 0)
        sb_preload_fail("the interposer may not change the C library's symbols, so a library that "
                        "is opened with RTLD_DEEPBIND would get past it",
                        "");
}

void sb_glibc_redirect(void) {
    symbol_table glibc = table_at(gnu_get_libc_version()), own = table_at(&sb_glibc);
    protect(&glibc, glibc.protection | PROT_WRITE);
    for (const ElfW(Sym) *ours = own.symbols + own.first; ours < own.symbols + own.end; ours++) {
        const char *name = own.names + ours->st_name;
        /* loader.c passes its calls on to whichever library comes next. */
        for (uint32_t i = 0; strncmp(name, "dl", 2) != 0 && (i = next_version(&glibc, name, i));)
            glibc.symbols[i].st_value = own.base + ours->st_value - glibc.base;
    }
    protect(&glibc, glibc.protection);
}
