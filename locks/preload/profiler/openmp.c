/*
 * OpenMP as gcc compiles it. libgomp waits by spinning and by system calls of its own, so its
 * threads would look busy all the time. Its entry points show the waits instead.
 *
 * The barrier that ends a parallel region is inside libgomp, so each thread passes through one more
 * just before it. A region is left alone if its module uses tasks, which run inside barriers, or
 * cancellation, which skips them.
 */
#include "locks/preload/profiler/profiler.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

#define BARRIERS(X)                                                                                \
    X(GOMP_barrier);                                                                               \
    X(GOMP_loop_end);                                                                              \
    X(GOMP_sections_end)
#define CRITICALS(X)                                                                               \
    X(GOMP_critical_start);                                                                        \
    X(GOMP_critical_end);                                                                          \
    X(GOMP_critical_name_start);                                                                   \
    X(GOMP_critical_name_end)
#define REGIONS(X)                                                                                 \
    X(GOMP_parallel);                                                                              \
    X(GOMP_parallel_sections);                                                                     \
    X(GOMP_parallel_loop_dynamic);                                                                 \
    X(GOMP_parallel_loop_guided);                                                                  \
    X(GOMP_parallel_loop_runtime);                                                                 \
    X(GOMP_parallel_loop_nonmonotonic_dynamic);                                                    \
    X(GOMP_parallel_loop_nonmonotonic_guided);                                                     \
    X(GOMP_parallel_loop_nonmonotonic_runtime);                                                    \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

#define MEMBER(name) void *name /* NOLINT(bugprone-macro-parentheses): it declares */

/* The libgomp of one module. A library that is opened with RTLD_LOCAL may have its own. */
typedef struct {
    const struct link_map *module;
    bool is_watched;
    BARRIERS(MEMBER);
    CRITICALS(MEMBER);
    REGIONS(MEMBER);
} runtime;

typedef struct {
    void (*body)(void *);
    void *data;
    pid_t leader;
    runtime runtime; /* so that the team needs no dlsym, whose lock the leader may hold */
} region;

static SB_THREAD_LOCAL const region *current;
static SB_THREAD_LOCAL bool is_between_regions;
static char omp_team, omp_critical; /* their addresses are the objects of waits */

static bool mentions(const struct link_map *module, const char *symbol) {
    const char *names = NULL;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = (const char *)entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    return names && memmem(names, size, symbol, strlen(symbol));
}

/* Looks among the libraries that all can see, or else from `library`. If it finds no runtime, it
 * leaves `found` as it is. */
static bool find_runtime(runtime *found, const struct link_map *module, const char *library) {
    bool is_local = !dlsym(RTLD_NEXT, "GOMP_barrier") && *library;
    void *handle = is_local ? dlopen(library, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    bool is_there = dlsym(handle ? handle : RTLD_NEXT, "GOMP_barrier");
    if (is_there) {
        found->module = module;
        found->is_watched =
            module && !mentions(module, "GOMP_task") && !mentions(module, "GOMP_cancel");
#define FIND(name) found->name = dlsym(handle ? handle : RTLD_NEXT, #name)
        BARRIERS(FIND);
        CRITICALS(FIND);
        REGIONS(FIND);
    }
    if (handle)
        dlclose(handle);
    return is_there;
}

/* If a function ends with a jump to us, `code` is its caller, which may know nothing of OpenMP. */
static const runtime *runtime_of(const void *code) {
    static SB_THREAD_LOCAL runtime latest;
    sb_preload_mode();
    const struct link_map *module = sb_module_at(code);
    if (current && (module == current->runtime.module || module == sb_module_at(&omp_team)))
        return &current->runtime;
    if ((module == latest.module && latest.GOMP_barrier) ||
        find_runtime(&latest, module, module ? module->l_name : ""))
        return &latest;
    if (!current && !latest.GOMP_barrier && !find_runtime(&latest, module, "libgomp.so.1"))
        sb_preload_fail("the profiler cannot find the program's OpenMP runtime", "");
    return current ? &current->runtime : &latest;
}

#define RUNTIME(name, code) ((__typeof__(&(name)))runtime_of(code)->name)

/* A team's barriers all bear the name of the region's body. */
static void wait_for_team(void (*barrier)(void), uint16_t place) {
    bool is_watched = current && current->runtime.is_watched;
    if (is_watched)
        sb_wait_begins(SB_ON_OPENMP_BARRIER, (void *)current->body, place);
    barrier();
    if (is_watched)
        sb_wait_ends(false);
}

#define BARRIER(name)                                                                              \
    SB_EXPORT void name(void);                                                                     \
    void name(void) {                                                                              \
        __typeof__(&(name)) barrier = RUNTIME(name, CALLER);                                       \
        wait_for_team(barrier, SB_HERE());                                                         \
    }

BARRIERS(BARRIER);

static void run_region(void *argument) {
    const region *outer = current, own = *(const region *)argument;
    if (is_between_regions)
        sb_wait_ends(false);
    is_between_regions = false;
    current = &own;
    own.body(own.data);
    if (own.runtime.is_watched) {
        wait_for_team(own.runtime.GOMP_barrier, 0);
        is_between_regions = sb_thread_id() != own.leader;
        if (is_between_regions)
            sb_wait_begins(SB_ON_OPENMP_WORK, &omp_team, 0);
    }
    current = outer;
}

/* After the body and its data, these take up to six whole numbers, which are passed on. */
#define REGION(name)                                                                               \
    SB_EXPORT void name(void (*)(void *), void *, long, long, long, long, long, long);             \
    void name(void (*body)(void *), void *data, long a, long b, long c, long d, long e, long f) {  \
        region team = {body, data, .runtime = *runtime_of((void *)body)};                          \
        team.leader = sb_thread_id();                                                              \
        sb_wakes(&omp_team, 0);                                                                    \
        ((__typeof__(&(name)))team.runtime.name)(run_region, &team, a, b, c, d, e, f);             \
    }

REGIONS(REGION);

SB_EXPORT void GOMP_critical_start(void), GOMP_critical_end(void);
SB_EXPORT void GOMP_critical_name_start(void **lock), GOMP_critical_name_end(void **lock);

/* A critical section cannot be tried, so every entry counts as a wait, however short. */
#define ENTER(name, lock, arguments)                                                               \
    __typeof__(&(name)) enter = RUNTIME(name, CALLER);                                             \
    uint16_t place = SB_HERE();                                                                    \
    sb_wait_begins(SB_ON_SPIN_LOCK, lock, place);                                                  \
    enter arguments;                                                                               \
    sb_wait_ends(false);                                                                           \
    sb_holds(lock, place, false, 0)

void GOMP_critical_start(void) {
    ENTER(GOMP_critical_start, &omp_critical, ());
}

void GOMP_critical_name_start(void **lock) {
    ENTER(GOMP_critical_name_start, lock, (lock));
}

void GOMP_critical_end(void) {
    sb_releases(&omp_critical);
    RUNTIME(GOMP_critical_end, CALLER)();
}

void GOMP_critical_name_end(void **lock) {
    sb_releases(lock);
    RUNTIME(GOMP_critical_name_end, CALLER)(lock);
}
