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

#define CALLER __builtin_return_address(0)

typedef struct {
    void (*body)(void *);
    void *data;
    pid_t leader;
    bool is_watched;
} region;

static SB_THREAD_LOCAL const region *current;
static SB_THREAD_LOCAL bool is_between_regions;
static char omp_team, omp_critical; /* their addresses are the objects of waits */

static struct link_map *module_at(const void *address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

/* A library that was opened with RTLD_LOCAL has a runtime of its own, which RTLD_NEXT misses. */
static void *find_in_runtime(const char *name, void **known, const void *code) {
    void *function = __atomic_load_n(known, __ATOMIC_ACQUIRE);
    if (function || (function = sb_find_next(name, known)))
        return function;
    const struct link_map *module = module_at(code);
    if (current && module == module_at(&omp_team)) /* the region's body ended with a jump */
        module = module_at((void *)current->body);
    void *handle = module ? dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle || !(function = dlsym(handle, name)) || module_at(function) == module_at(&omp_team))
        sb_preload_fail("the profiler cannot find the OpenMP runtime that has ", name);
    dlclose(handle);
    return function;
}

#define RUNTIME(name, code)                                                                        \
    ({                                                                                             \
        static void *known;                                                                        \
        (__typeof__(&(name)))find_in_runtime(#name, &known, code);                                 \
    })

static bool can_watch(const void *body) {
    static SB_THREAD_LOCAL const struct link_map *last_module;
    static SB_THREAD_LOCAL bool last_answer;
    const struct link_map *module = module_at(body);
    if (!module || module == last_module)
        return module && last_answer;
    const char *names = NULL;
    size_t size = 0;
    for (const ElfW(Dyn) *entry = module->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_STRTAB)
            names = (const char *)entry->d_un.d_ptr;
        if (entry->d_tag == DT_STRSZ)
            size = entry->d_un.d_val;
    }
    last_module = module;
    return last_answer = names && !memmem(names, size, "GOMP_task", strlen("GOMP_task")) &&
                         !memmem(names, size, "GOMP_cancel", strlen("GOMP_cancel"));
}

/* A team's barriers all bear the name of the region's body. */
static void wait_for_team(void (*barrier)(void), uint16_t place) {
    bool is_watched = current && current->is_watched;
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

BARRIER(GOMP_barrier)
BARRIER(GOMP_loop_end)
BARRIER(GOMP_sections_end)

static void run_region(void *argument) {
    const region *outer = current, own = *(const region *)argument;
    if (is_between_regions)
        sb_wait_ends(false);
    is_between_regions = false;
    current = &own;
    own.body(own.data);
    if (own.is_watched) {
        wait_for_team(RUNTIME(GOMP_barrier, (void *)own.body), 0);
        is_between_regions = sb_thread_id() != own.leader;
        if (is_between_regions)
            sb_wait_begins(SB_ON_OPENMP_WORK, &omp_team, 0);
    }
    current = outer;
}

/* After the body and its data, these take up to six whole numbers, which are passed on. */
#define PARALLEL(name)                                                                             \
    SB_EXPORT void name(void (*)(void *), void *, long, long, long, long, long, long);             \
    void name(void (*body)(void *), void *data, long a, long b, long c, long d, long e, long f) {  \
        __typeof__(&(name)) start = RUNTIME(name, (void *)body);                                   \
        sb_wakes(&omp_team, 0);                                                                    \
        start(run_region, &(region){body, data, sb_thread_id(), can_watch((void *)body)}, a, b, c, \
              d, e, f);                                                                            \
    }

PARALLEL(GOMP_parallel)
PARALLEL(GOMP_parallel_sections)
PARALLEL(GOMP_parallel_loop_dynamic)
PARALLEL(GOMP_parallel_loop_guided)
PARALLEL(GOMP_parallel_loop_runtime)
PARALLEL(GOMP_parallel_loop_nonmonotonic_dynamic)
PARALLEL(GOMP_parallel_loop_nonmonotonic_guided)
PARALLEL(GOMP_parallel_loop_nonmonotonic_runtime)
PARALLEL(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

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
