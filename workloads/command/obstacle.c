/* What a program's file tells about whether the interposer can reach it. See interposer.h. */
#include "workloads/command/interposer.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { OUR_MACHINE = EM_X86_64 };
#else
enum { OUR_MACHINE = EM_AARCH64 };
#endif

static bool is_program(const char *path, struct stat *status) {
    return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const char *name, char path[PATH_MAX], struct stat *status) {
    if (strchr(name, '/'))
        return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_program(path, status);
    const char *folder = getenv("PATH");
    if (!folder)
        folder = "/bin:/usr/bin";
    for (;; folder++) {
        int length = (int)strcspn(folder, ":");
        if (snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name) <
                PATH_MAX &&
            is_program(path, status))
            return true;
        folder += length;
        if (!*folder)
            return false;
    }
}

bool sb_program_exists(const char *program) {
    char path[PATH_MAX];
    struct stat status;
    return find_program(program, path, &status);
}

static bool read_at(int file, uint64_t offset, void *bytes, size_t size) {
    return pread(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Go's linker writes a section that begins with this mark, and stripping keeps it. */
static bool is_go(int file, const Elf64_Ehdr *header) {
    static const char mark[] = "\xff Go buildinf:";
    Elf64_Shdr section;
    char start[sizeof mark - 1];
    for (unsigned i = 0; i < header->e_shnum; i++)
        if (read_at(file, header->e_shoff + i * sizeof section, &section, sizeof section) &&
            read_at(file, section.sh_offset, start, sizeof start) &&
            memcmp(start, mark, sizeof start) == 0)
            return true;
    return false;
}

/* The names of the dynamic symbols are the one table of strings that is loaded with the program. */
static bool has_dynamic_symbol(int file, const Elf64_Ehdr *header, const char *name) {
    Elf64_Shdr section;
    bool found = false;
    for (unsigned i = 0; i < header->e_shnum && !found; i++) {
        if (!read_at(file, header->e_shoff + i * sizeof section, &section, sizeof section) ||
            section.sh_type != SHT_STRTAB || !(section.sh_flags & SHF_ALLOC))
            continue;
        char *names = malloc(section.sh_size);
        found = names && read_at(file, section.sh_offset, names, section.sh_size) &&
                memmem(names, section.sh_size, name, strlen(name) + 1);
        free(names);
    }
    return found;
}

static const char *elf_obstacle(int file) {
    Elf64_Ehdr header;
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != OUR_MACHINE)
        return "it is built for another architecture";
    if (is_go(file, &header))
        return "it is a Go program, and Go has locks of its own";
    if (has_dynamic_symbol(file, &header, "__tsan_init"))
        return "it is built with ThreadSanitizer, which must stand behind its locks itself";
    Elf64_Phdr segment;
    for (unsigned i = 0; i < header.e_phnum; i++) {
        if (!read_at(file, header.e_phoff + i * sizeof segment, &segment, sizeof segment) ||
            segment.p_type != PT_INTERP)
            continue;
        char loader[PATH_MAX] = "";
        bool is_foreign = segment.p_filesz < sizeof loader &&
                          read_at(file, segment.p_offset, loader, segment.p_filesz) &&
                          !strstr(loader, "ld-linux");
        return is_foreign ? "it uses another C library than glibc" : NULL;
    }
    return "it is statically linked, so it loads no library";
}

static const char *file_obstacle(const char *path, const struct stat *status) {
    if (status->st_mode & (S_ISUID | S_ISGID))
        return "it is setuid or setgid, and the loader preloads nothing into such a program";
    if (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0)
        return "it has file capabilities, and the loader preloads nothing into such a program";
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    const char *obstacle = elf_obstacle(file);
    close(file);
    return obstacle;
}

const char *sb_interposer_obstacle(const char *program, char text[SB_INTERPOSER_TEXT_SIZE]) {
    char path[PATH_MAX];
    struct stat status;
    const char *cause = find_program(program, path, &status) ? file_obstacle(path, &status) : NULL;
    if (!cause)
        return NULL;
    snprintf(text, SB_INTERPOSER_TEXT_SIZE, "the interposer cannot reach the locks of '%s': %s",
             path, cause);
    return text;
}
