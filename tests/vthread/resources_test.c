/* What a scheduler uses, and what happens when that runs out. Each test needs a fresh process. */
#include "tests/support/child.h"
#include "tests/support/seccomp.h"
#include "tests/vthread/fixtures.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { SKIPPED = 77, MAX_THREADS = 30000 }; /* fewer than mprotect can guard */

static sb_vthread *threads[MAX_THREADS];

static void in_a_child(int (*body)(void *)) {
    int status = run_in_child(body, NULL);
    if (status == SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

static long number_in(const char *path, const char *label) {
    char line[256];
    FILE *file = fopen(path, "r");
    CHECK(file);
    do
        CHECK(fgets(line, sizeof line, file));
    while (strncmp(line, label, strlen(label)) != 0);
    fclose(file);
    return strtol(line + strlen(label), NULL, 10);
}

static long bytes_of(const char *label) {
    return number_in("/proc/self/status", label) * 1024;
}

/* Returns how many it took. They have all started. */
static size_t spawn_until(int expected, stop *at) {
    size_t count = 0;
    int error;
    while (!(error = sb_vthread_spawn(scheduler, &threads[count], stay_parked, at)))
        CHECK(++count < MAX_THREADS);
    CHECK(error == expected && !threads[count] && stats().alive == count);
    AWAIT(at->arrived == count);
    return count;
}

static void *fail_to_spawn(void *expected) {
    sb_vthread *spare[200]; /* its carrier may hold a few blocks */
    size_t count = 0;
    int error;
    while (!(error = sb_vthread_spawn(NULL, &spare[count], echo, NULL)))
        CHECK(++count < COUNT(spare));
    CHECK(error == (intptr_t)expected);
    join_all(spare, count);
    return NULL;
}

static void run_out_and_recover(int expected) {
    stop first = {0}, second = {0};
    size_t count = spawn_until(expected, &first);
    CHECK(count >= 64);
    first.open = true;
    sb_unpark(sb_vthread_parker(threads[--count]));
    join(threads[count]);
    join(spawn(fail_to_spawn, (void *)(intptr_t)expected));
    let_go(&first, threads, count);
    spawn_all(threads, count, stay_parked, &second);
    let_go(&second, threads, count);
}

static void start_the_only_carrier(void) {
    START(.parallelism = 1, .max_pool_size = 1);
    join(spawn(echo, NULL));
}

static int exhaust_the_address_space(void *unused) {
    (void)unused;
    start_the_only_carrier();
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = (rlim_t)bytes_of("VmSize:") + (64 << 20);
    CHECK(setrlimit(RLIMIT_AS, &limit) == 0);
    run_out_and_recover(-ENOMEM);
    sb_scheduler *another;
    CHECK(sb_scheduler_create(&another, &(sb_scheduler_options){.stack_size = 1 << 20}) == -ENOMEM);
    stop_scheduler();
    return 0;
}

TEST(running_out_of_address_space_is_an_error) {
    if (!IS_NATIVE)
        skip();
    in_a_child(exhaust_the_address_space);
}

static int exhaust_the_mappings(void *unused) {
    (void)unused;
    enum { LEFT_FREE = 1000 };
    long limit = number_in("/proc/sys/vm/max_map_count", ""), page = sysconf(_SC_PAGESIZE);
    if (limit > 1 << 21 || !refuse_guard_markers())
        return SKIPPED;
    start_the_only_carrier();
    size_t size = (size_t)((limit - LEFT_FREE) * page);
    char *filler = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(filler != MAP_FAILED);
    for (long i = 0; i < limit - LEFT_FREE; i += 2)
        CHECK(mprotect(filler + i * page, 1, PROT_READ) == 0);
    run_out_and_recover(-EAGAIN);

    munmap(filler, size);
    stop at = {0};
    spawn_all(threads, 2 * LEFT_FREE, stay_parked, &at);
    let_go(&at, threads, 2 * LEFT_FREE);
    stop_scheduler();
    return 0;
}

TEST(so_is_running_out_of_mappings_on_an_older_kernel) {
    if (!IS_NATIVE)
        skip();
    in_a_child(exhaust_the_mappings);
}

static const sb_local_key key = {.destroy = free};

static void *live_briefly(void *unused) {
    CHECK(sb_local_set(&key, malloc(100)) == 0);
    sb_yield();
    return unused;
}

static void *spawn_and_detach(void *unused) {
    for (int i = 0; i < 100; i++) {
        CHECK(sb_vthread_spawn(NULL, NULL, live_briefly, NULL) == 0);
        join(spawn(live_briefly, NULL));
    }
    CHECK(sb_blocking_begin() == 0);
    sb_blocking_end();
    return unused;
}

/* Blocks wander between carriers, outsiders and schedulers, and carriers come and go. */
static void live_a_while(int generations) {
    for (int generation = 0; generation < generations; generation++) {
        START(.parallelism = 2, .max_pool_size = 4, .keep_alive_ns = 100000);
        for (int round = 0; round < 3; round++) {
            spawn_all(threads, 100, live_briefly, NULL);
            join(spawn(spawn_and_detach, NULL));
            join_all(threads, 100);
        }
        stop_scheduler();
    }
}

static int live_long(void *unused) {
    (void)unused;
    mallopt(M_ARENA_MAX, 1);
    stop at = {0};
    START(.parallelism = 1); /* with more blocks in stock than are ever in use at once */
    spawn_all(threads, 1500, stay_parked, &at);
    AWAIT(at.arrived == 1500);
    let_go(&at, threads, 1500);
    stop_scheduler();
    live_a_while(3);
    long mapped = bytes_of("VmSize:"), allocated = (long)mallinfo2().uordblks;
    live_a_while(60);
    /* The C library keeps the stacks of a few OS threads. */
    CHECK(bytes_of("VmSize:") - mapped <= 48 << 20);
    CHECK((long)mallinfo2().uordblks - allocated <= 16 << 10);
    return 0;
}

TEST(memory_does_not_grow_over_a_long_life) {
    if (!IS_NATIVE)
        skip();
    in_a_child(live_long);
}

static int burst(void *unused) {
    (void)unused;
    long page = sysconf(_SC_PAGESIZE);
    START(.parallelism = 2, .max_pool_size = 2);
    long before = bytes_of("RssAnon:");
    stop at = {0};
    spawn_all(threads, MAX_THREADS, stay_parked, &at);
    AWAIT(at.arrived == MAX_THREADS);
    long peak = bytes_of("RssAnon:") - before;
    CHECK(peak >= MAX_THREADS * page * 9 / 10 && peak <= MAX_THREADS * (page + 512));
    let_go(&at, threads, MAX_THREADS);
    CHECK(bytes_of("RssAnon:") - before <= peak * 2 / 3); /* 16384 stacks stay warm */
    stop_scheduler();
    return 0;
}

TEST(a_parked_thread_costs_a_page_which_is_given_back_after_a_burst) {
    if (!IS_NATIVE)
        skip();
    in_a_child(burst);
}

enum { DEEP_THREADS = 500, DEPTH = 40 << 10, LEFT_OVER = DEEP_THREADS * DEPTH / 10 };

static void *stay_parked_deep(void *at) {
    volatile char frame[DEPTH];
    for (size_t i = 0; i < DEPTH; i += 1024)
        frame[i] = 1;
    stay_parked(at);
    return frame[0] ? NULL : at;
}

static void run_deep_threads(void) {
    stop at = {0};
    spawn_all(threads, DEEP_THREADS, stay_parked_deep, &at);
    AWAIT(at.arrived == DEEP_THREADS);
    at.open = true;
    for (size_t i = 0; i < DEEP_THREADS; i++)
        sb_unpark(sb_vthread_parker(threads[i]));
    AWAIT(stats().alive == 0);
}

static int end_in_each_way(void *unused) {
    (void)unused;
    long before = bytes_of("RssAnon:");
    START(.parallelism = 2, .max_pool_size = 2);
    run_deep_threads();
    join_all(threads, DEEP_THREADS);
    stop_scheduler();
    CHECK(bytes_of("RssAnon:") - before < LEFT_OVER);

    START(.parallelism = 2, .max_pool_size = 2, .stack_size = 128 << 10);
    run_deep_threads();
    stop_scheduler();
    join_all(threads, DEEP_THREADS);
    CHECK(bytes_of("RssAnon:") - before < LEFT_OVER);

    START(.parallelism = 2, .max_pool_size = 2, .keep_alive_ns = 20 * MILLISECONDS);
    run_deep_threads();
    join_all(threads, DEEP_THREADS);
    join(spawn(echo, NULL));
    AWAIT(bytes_of("RssAnon:") - before < LEFT_OVER);
    stop_scheduler();
    return 0;
}

TEST(free_stacks_give_their_pages_back_once_their_scheduler_is_gone_or_idle) {
    if (!IS_NATIVE)
        skip();
    in_a_child(end_in_each_way);
}

static long others_context_switches(void) {
    struct rusage all, own;
    getrusage(RUSAGE_SELF, &all);
    getrusage(RUSAGE_THREAD, &own);
    return all.ru_nvcsw + all.ru_nivcsw - own.ru_nvcsw - own.ru_nivcsw;
}

static bool stays_asleep(void) {
    long before = others_context_switches();
    test_sleep(150 * MILLISECONDS); /* longer than the watchdog's slowest round */
    return others_context_switches() == before;
}

static void *sleep_for_an_hour(void *unused) {
    CHECK(sb_sleep_until(sb_after(3600 * SECONDS)) == -EINTR);
    return unused;
}

/* A stuck carrier is looked at now and then, and blocking does not end that state. */
static void *block_unless_stuck(void *at) {
    for (bool was_stuck = true; was_stuck; sb_blocking_end()) {
        uint64_t suspicions = race_visits("watchdog.suspected");
        sb_yield();
        CHECK(sb_blocking_begin() == 0);
        if (!(was_stuck = race_visits("watchdog.suspected") > suspicions))
            stay_parked(at);
    }
    return NULL;
}

static int idle(void *unused) {
    (void)unused;
    stop at = {0};
    START(.parallelism = 2);
    sb_vthread *waiters[] = {spawn(block_unless_stuck, &at), spawn(stay_parked, &at)};
    rally pair = {0};
    start_rally(&pair);
    await_turns(&pair, 20000);
    end_rally(&pair);
    sb_vthread *sleeper = spawn(sleep_for_an_hour, NULL);
    test_sleep(20 * MILLISECONDS);
    AWAIT(stays_asleep());

    /* The watchdog comes back when it is needed. */
    stop later = {0};
    spawn_all(threads, 2, stay_running, &later);
    AWAIT(!is_guarded() || (later.arrived == 2 && stats().carriers.running == 0));
    let_go(&later, threads, 2);
    let_go(&at, waiters, COUNT(waiters));
    sb_interrupt(sb_vthread_parker(sleeper));
    join(sleeper);
    stop_scheduler();
    return 0;
}

TEST(nothing_wakes_while_every_thread_waits) {
    if (SB_UNDER_TSAN) /* it has a thread of its own that does */
        skip();
    in_a_child(idle);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH(running_out_of_address_space_is_an_error),
        GUARDED(so_is_running_out_of_mappings_on_an_older_kernel),
        BOTH(memory_does_not_grow_over_a_long_life),
        GUARDED(a_parked_thread_costs_a_page_which_is_given_back_after_a_burst),
        GUARDED(free_stacks_give_their_pages_back_once_their_scheduler_is_gone_or_idle),
        BOTH(nothing_wakes_while_every_thread_waits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
