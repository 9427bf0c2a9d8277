/* What all parts of the interposer share. */
#include "locks/preload/preload.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

sb_preload_calls sb_glibc;
sb_wait_policy sb_preload_wait;
sb_tally *sb_preload_tally;
_Atomic pid_t *sb_wiped_pid;
SB_THREAD_LOCAL sb_ids sb_own_ids = {.pid = -1};

extern void *__libc_stack_end;

static struct iovec piece(const char *text) {
    return (struct iovec){(void *)text, strlen(text)};
}

void sb_preload_fail(const char *what, const char *detail) {
    struct iovec line[] = {piece("stealbench: "), piece(what), piece(detail), piece("\n")};
    ssize_t written = writev(STDERR_FILENO, line, 4);
    (void)written;
    _exit(125);
}

void *sb_preload_map(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || madvise(memory, size, MADV_WIPEONFORK) != 0)
        sb_preload_fail("the interposer cannot map memory with MADV_WIPEONFORK", "");
    return memory;
}

#if __GLIBC_PREREQ(2, 35)
/* It takes no lock, so it is safe whatever the program holds, and after a fork. */
const struct link_map *sb_module_at(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}
#else
/* Replaces the address in `*sought` with its module. The loader's list is locked meanwhile. */
static int find_module(struct dl_phdr_info *info, size_t size, void *sought) {
    (void)size;
    uintptr_t offset = (uintptr_t) * (const void **)sought - info->dlpi_addr;
    for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
         each++)
        if (each->p_type == PT_LOAD && offset - each->p_vaddr < each->p_memsz) {
            const struct link_map *module = _r_debug.r_map;
            while (module && module->l_name != info->dlpi_name)
                module = module->l_next;
            *(const void **)sought = module;
            return 1;
        }
    return 0;
}

/* dladdr would wait for a constructor, which may be waiting for this thread. */
const struct link_map *sb_module_at(const void *address) {
    return dl_iterate_phdr(find_module, (void *)&address) ? address : NULL;
}
#endif

/* Until libc's constructor has run, `environ` is NULL. The kernel left the variables on the stack,
 * after argc and the arguments. */
const char *sb_preload_variable(const char *name) {
    char **stack = __libc_stack_end;
    size_t length = strlen(name);
    for (char **each = environ ? environ : stack + (uintptr_t)stack[0] + 2; *each; each++)
        if (strncmp(*each, name, length) == 0 && (*each)[length] == '=')
            return *each + length + 1;
    return "";
}

/* A process may outlive the stealbench that started it, and the path may then name nothing, or
 * another file. Such a process counts nothing. */
sb_tally *sb_map_tally(size_t size) {
    const char *path = sb_preload_variable(SB_PRELOAD_TALLY);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size < size)
        return NULL;
    int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    sb_tally *tally = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (tally == MAP_FAILED)
        return NULL;
    if (tally->magic != SB_TALLY_MAGIC) {
        munmap(tally, size);
        return NULL;
    }
    tally->was_loaded = true;
    return tally;
}

void sb_learn_ids(void) {
    if (!*sb_wiped_pid)
        *sb_wiped_pid = getpid();
    sb_own_ids.tid = gettid();
    sb_own_ids.pid = *sb_wiped_pid;
}

int64_t sb_preload_deadline(clockid_t clock, const struct timespec *until) {
    enum { YEAR_SECONDS = 365 * 24 * 3600 };
    struct timespec now;
    clock_gettime(clock, &now);
    if (until->tv_sec < now.tv_sec)
        return 0;
    int64_t seconds = until->tv_sec - now.tv_sec;
    if (seconds > INT64_C(100) * YEAR_SECONDS)
        return SB_FOREVER;
    return sb_after(seconds * 1000000000 + until->tv_nsec - now.tv_nsec);
}
