/*
 * The profiler: glibc's own mutexes, with their use recorded. profile.h defines the terms.
 *
 * Every acquire is counted and every wait is timed. An acquire that finds the mutex free reads no
 * clock unless it is a sample. The counting needs no atomic instruction, because it is done while
 * the mutex is held.
 *
 * The first mutexes get a record at once. A later one counts in its own bytes until it is contended
 * or busy, so millions of quiet mutexes cannot crowd out the one that matters.
 */
#include "locks/preload/profile.h"

#include "locks/preload/preload.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>
#include <unwind.h>

enum {
    EAGER_RECORDS = 1024,
    BUSY_RECORDS = SB_PROFILE_RECORDS / 4, /* the rest are kept for contended mutexes */
    BUSY_ACQUIRES = 4096,
    SAMPLE_GROWTH = 8, /* the gap between samples is about this part of the acquires so far */
    LONGEST_GAP = 1024
};

/* Our use of the two pointers in a pthread_mutex_t that only robust mutexes need. */
typedef struct __attribute__((may_alias)) {
    uint32_t record;    /* its index plus 1, or 0 */
    uint32_t acquires;  /* while it has no record */
    int64_t hold_began; /* 0 unless this hold is a sample */
} mutex_notes;

static sb_profile_file *file;
static char program_path[SB_PROFILE_PATH_SIZE];
static void *own_code;
static _Atomic uint64_t *process_number; /* wiped; 0 until the process makes a record */
static atomic_uint thread_count;
static SB_THREAD_LOCAL uint64_t thread_bit;
static SB_THREAD_LOCAL bool is_unwinding;

static mutex_notes *notes_of(pthread_mutex_t *mutex) {
    return (mutex_notes *)&mutex->__data.__list;
}

void sb_profile_start(void) {
    file = (sb_profile_file *)sb_preload_tally;
    process_number = sb_preload_map(sizeof *process_number);
    if (readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        program_path[0] = '\0';
    struct dl_find_object self;
    if (_dl_find_object((void *)sb_profile_start, &self) == 0)
        own_code = self.dlfo_link_map;
}

/* Two threads may add the same module at once, which only wastes an entry. */
static uint32_t module_number(const char *path) {
    uint64_t count = file->module_count;
    for (uint32_t i = 0; i < count && i < SB_PROFILE_MODULES; i++)
        if (file->modules[i].is_ready && strcmp(file->modules[i].path, path) == 0)
            return i + 1;
    size_t length = strlen(path);
    if (length >= SB_PROFILE_PATH_SIZE || (count = file->module_count++) >= SB_PROFILE_MODULES)
        return 0;
    memcpy(file->modules[count].path, path, length + 1);
    file->modules[count].is_ready = true;
    return (uint32_t)count + 1;
}

static struct link_map *module_at(uintptr_t address) {
    struct dl_find_object found;
    return _dl_find_object((void *)address, &found) == 0 ? found.dlfo_link_map : NULL;
}

static sb_profile_address locate(uintptr_t address) {
    const struct link_map *module = module_at(address);
    if (!module)
        return (sb_profile_address){.offset = address};
    return (sb_profile_address){module_number(*module->l_name ? module->l_name : program_path),
                                address - module->l_addr};
}

typedef struct {
    sb_profile_site *site;
    unsigned depth;
} unwinding;

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument) {
    unwinding *walk = argument;
    uintptr_t address = _Unwind_GetIP(context);
    if (module_at(address) != own_code)
        walk->site->frames[walk->depth++] = locate(address);
    return walk->depth < SB_PROFILE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The callers matter when the site is inside a wrapper, such as std::mutex without optimisation.
 * The unwinder may take a mutex, which must not bring us back here. */
static void record_stack(sb_profile_site *site) {
    site->frames[0] = locate(site->caller);
    if (is_unwinding)
        return;
    is_unwinding = true;
    _Unwind_Backtrace(add_frame, &(unwinding){.site = site});
    is_unwinding = false;
}

/* A site that waits may take the entry of one that never has. NULL if there is none for it. */
static sb_profile_site *find_site(sb_profile_record *record, uintptr_t caller, bool waits) {
    sb_profile_site *chosen = NULL;
    for (sb_profile_site *site = record->sites; site < record->sites + SB_PROFILE_SITES; site++) {
        if (site->caller == caller)
            return site;
        if (!site->caller) {
            chosen = site;
            break;
        }
        if (waits && !site->contended)
            chosen = site;
    }
    if (chosen) {
        *chosen = (sb_profile_site){.caller = caller};
        record_stack(chosen);
    }
    return chosen;
}

static inline sb_profile_counter *counter_of(pthread_mutex_t *mutex) {
    uint32_t index = notes_of(mutex)->record - 1;
    if (index >= SB_PROFILE_RECORDS)
        return NULL;
    sb_profile_counter *counter = &file->counters[index];
    uint64_t process = atomic_load_explicit(process_number, memory_order_relaxed);
    return counter->mutex == mutex && counter->process == process ? counter : NULL;
}

static sb_profile_record *record_of(const sb_profile_counter *counter) {
    return &file->records[counter - file->counters];
}

static sb_profile_counter *add_record(pthread_mutex_t *mutex, bool is_contended) {
    mutex_notes *notes = notes_of(mutex);
    uint64_t limit = is_contended                      ? SB_PROFILE_RECORDS
                     : notes->acquires < BUSY_ACQUIRES ? EAGER_RECORDS
                                                       : BUSY_RECORDS;
    uint64_t index = file->record_count;
    if (index >= limit || (index = file->record_count++) >= SB_PROFILE_RECORDS) {
        if (!file->omits_quiet_mutexes)
            file->omits_quiet_mutexes = true;
        notes->acquires += notes->acquires < UINT32_MAX;
        return NULL;
    }
    uint64_t none = 0;
    if (!*process_number)
        atomic_compare_exchange_strong(process_number, &none, ++file->processes);
    sb_profile_counter *counter = &file->counters[index];
    *counter = (sb_profile_counter){.mutex = mutex,
                                    .process = *process_number,
                                    .acquires = notes->acquires,
                                    .last_sample = notes->acquires};
    sb_profile_record *record = record_of(counter);
    record->address = locate((uintptr_t)mutex);
    record->pid = getpid();
    record->first_seen = sb_now();
    *notes = (mutex_notes){.record = (uint32_t)index + 1};
    return counter;
}

static bool is_reentered(const pthread_mutex_t *mutex) {
    return mutex->__data.__count > 1;
}

/* The gap is random, so that it cannot fall in step with a pattern in the program. */
static void start_sample(pthread_mutex_t *mutex, sb_profile_counter *counter) {
    uint64_t gap = counter->acquires / SAMPLE_GROWTH;
    gap = gap < LONGEST_GAP ? gap : LONGEST_GAP;
    counter->sample_weight = counter->acquires - counter->last_sample;
    counter->last_sample = counter->acquires;
    counter->next_sample =
        counter->acquires + 1 +
        sb_hash_address((void *)record_of(counter)->last_seen, 16) % (2 * gap + 1);
    notes_of(mutex)->hold_began = sb_now();
}

/* `waited` is negative if the mutex was free. */
__attribute__((noinline)) static void count_slowly(pthread_mutex_t *mutex, uintptr_t caller,
                                                   int64_t waited) {
    bool is_contended = waited >= 0;
    sb_profile_counter *counter = counter_of(mutex);
    if (!counter && !(counter = add_record(mutex, is_contended))) {
        if (is_contended) {
            file->unlisted_contended++;
            file->unlisted_wait_ns += (uint64_t)waited;
        }
        return;
    }
    sb_profile_record *record = record_of(counter);
    if (!thread_bit)
        thread_bit = UINT64_C(1) << thread_count++ % 64;
    record->threads |= thread_bit;
    sb_profile_site *site = find_site(record, caller, is_contended);
    if (is_contended) {
        uint64_t wait_ns = (uint64_t)waited;
        record->contended++;
        record->wait_ns += wait_ns;
        record->wait_buckets[sb_profile_bucket(wait_ns)]++;
        if (wait_ns > record->longest_wait_ns)
            record->longest_wait_ns = wait_ns;
        if (site) {
            site->contended++;
            site->wait_ns += wait_ns;
        }
    }
    if (++counter->acquires >= counter->next_sample && !is_reentered(mutex))
        start_sample(mutex, counter);
}

static inline void count(pthread_mutex_t *mutex, uintptr_t caller) {
    sb_profile_counter *counter = counter_of(mutex);
    if (__builtin_expect(counter && counter->acquires + 1 < counter->next_sample, true))
        counter->acquires++;
    else
        count_slowly(mutex, caller, -1);
}

__attribute__((noinline)) static void end_sample(pthread_mutex_t *mutex) {
    if (is_reentered(mutex))
        return;
    int64_t now = sb_now();
    uint64_t held = (uint64_t)(now - notes_of(mutex)->hold_began);
    notes_of(mutex)->hold_began = 0;
    const sb_profile_counter *counter = counter_of(mutex);
    if (!counter)
        return;
    sb_profile_record *record = record_of(counter);
    record->last_seen = now;
    record->holds += counter->sample_weight;
    record->hold_ns += held * counter->sample_weight;
    record->hold_buckets[sb_profile_bucket(held)] += counter->sample_weight;
}

static inline void before_release(pthread_mutex_t *mutex) {
    if (__builtin_expect(notes_of(mutex)->hold_began != 0, false) && !sb_is_foreign(mutex))
        end_sample(mutex);
}

/* The exported functions jump here, so this is an address in the program. Where one calls instead,
 * record_stack still finds the program's frames. */
#define CALLER ((uintptr_t)__builtin_return_address(0))

__attribute__((noinline)) static int wait_for(pthread_mutex_t *mutex, uintptr_t caller,
                                              clockid_t clock, const struct timespec *until) {
    int64_t began = sb_now();
    int error = until ? sb_glibc.clocklock(mutex, clock, until) : sb_glibc.lock(mutex);
    if (!error)
        count_slowly(mutex, caller, sb_now() - began);
    return error;
}

static int lock(pthread_mutex_t *mutex) {
    if (__builtin_expect(sb_is_foreign(mutex), false)) {
        sb_count_foreign();
        return sb_glibc.lock(mutex);
    }
    /* With one thread nothing is contended, and glibc's lock is then faster than its trylock. */
    if ((__libc_single_threaded ? sb_glibc.lock(mutex) : sb_glibc.trylock(mutex)) != 0)
        return wait_for(mutex, CALLER, CLOCK_MONOTONIC, NULL);
    count(mutex, CALLER);
    return 0;
}

static int trylock(pthread_mutex_t *mutex) {
    int error = sb_glibc.trylock(mutex);
    if (sb_is_foreign(mutex))
        sb_count_foreign();
    else if (!error)
        count(mutex, CALLER);
    return error;
}

static int clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until) {
    if (sb_is_foreign(mutex)) {
        sb_count_foreign();
        return sb_glibc.clocklock(mutex, clock, until);
    }
    if (!sb_is_valid_clock(clock) || sb_glibc.trylock(mutex) != 0)
        return wait_for(mutex, CALLER, clock, until);
    count(mutex, CALLER);
    return 0;
}

static int unlock(pthread_mutex_t *mutex) {
    before_release(mutex);
    return sb_glibc.unlock(mutex);
}

static int destroy(pthread_mutex_t *mutex) {
    return sb_glibc.destroy(mutex);
}

/* glibc takes the mutex again inside the wait, so any contention there goes unseen. */
static int condition_wait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                          const struct timespec *until) {
    before_release(mutex);
    int error = sb_glibc.wait(condition, mutex, clock, until);
    if ((!error || error == ETIMEDOUT) && !sb_is_foreign(mutex))
        count(mutex, CALLER);
    return error;
}

static int condition_signal(pthread_cond_t *condition) {
    return sb_glibc.signal(condition);
}

static int condition_broadcast(pthread_cond_t *condition) {
    return sb_glibc.broadcast(condition);
}

const sb_preload_calls sb_profiled = {.lock = lock,
                                      .unlock = unlock,
                                      .trylock = trylock,
                                      .clocklock = clocklock,
                                      .destroy = destroy,
                                      .wait = condition_wait,
                                      .signal = condition_signal,
                                      .broadcast = condition_broadcast};
