/* Typed tasks against thieves: under random delays, and in the orders that matter most. */
#include "pool/internal.h"
#include "pool/system/barrier.h"
#include "tests/pool/typed_fixtures.h"
#include "tests/support/child.h"
#include "tests/support/seccomp.h"

static void check_trees_in_a_new_pool(unsigned round, unsigned ordinary_percent) {
    sb_pool *pool = make_pool((sb_pool_options){
        .parallelism = 2 + round % 4 * (round % 4),
        .order = (sb_order)(round / 4 % 2),
        .wait = round % 3 ? SB_WAIT_ADAPTIVE : SB_WAIT_PARK,
        .keep_alive_ns = round % 5 ? 0 : 1000}); /* later threads inherit the deques */
    for (int size = 5; size <= MAX_NODES; size += size / 2)
        assert_int_equal(
            check_tree(pool, (subtree){.size = size, .ordinary_percent = ordinary_percent}), 0);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    assert_int_equal(stats_of(pool).queued, 0);
    assert_int_equal(sb_pool_destroy(pool), 0);
}

static const char *path_not_taken(void) {
    static const char *const paths[] = {
        "typed.stolen",         "join.helped",    "join.down_the_chain", "join.blocked",
        "deque.last_task_lost", "fork.unfenced",  "base.biased",         "base.answered",
        "base.forced",          "typed.pop_limit"};
    enum { WITHOUT_BARRIER = 5 };
    size_t count = sb_process_barrier_enable() ? sizeof paths / sizeof *paths : WITHOUT_BARRIER;
    for (size_t i = 0; i < count; i++)
        if (race_visits(paths[i]) == 0)
            return paths[i];
    return NULL;
}

static void check_trees_on_every_path(unsigned ordinary_percent) {
    race_reset(8);
    int64_t patience = sb_after(60000 * MILLISECONDS);
    for (unsigned round = 0; round < 12 || path_not_taken(); round++) {
        if (round >= 12 && sb_now() > patience)
            fail_msg("%s was never reached", path_not_taken());
        check_trees_in_a_new_pool(round, ordinary_percent);
    }
    race_reset(0);
}

TEST(each_typed_task_runs_once_on_every_rare_path) {
    check_trees_on_every_path(0);
}

TEST(each_task_of_a_random_mix_runs_once_and_only_in_a_join_that_waits_for_it) {
    check_trees_on_every_path(30);
    check_trees_on_every_path(70);
}

enum { CHILDREN = 8 };
static gate others[CHILDREN];
static atomic_int arrivals, unfenced_rounds;
static enum { FORK_FIRST, SLEEP_FIRST, AT_ONCE, TIMINGS } timing;

static void meet_the_rest(sb_worker *worker) {
    (void)worker;
    arrivals++;
    TEST_AWAIT(arrivals >= CHILDREN);
}

static void let_the_others_go(void) {
    for (int i = 0; i < CHILDREN; i++)
        others[i].open = true;
}

static void fork_eight_and_sleep(sb_worker *worker) {
    shed_fences(worker);
    unfenced_rounds +=
        __atomic_load_n(&worker->typed.limit, __ATOMIC_RELAXED) > SB_LIMIT_FENCED &&
        __atomic_load_n(&worker->typed.base.word, __ATOMIC_RELAXED) < SB_BASE_REQUESTED;
    if (timing != FORK_FIRST)
        let_the_others_go();
    if (timing == SLEEP_FIRST)
        TEST_AWAIT(stats_of(worker->pool).running == 1);
    if (timing == AT_ONCE)
        test_sleep(test_random() % 200000);
    errand children[CHILDREN];
    for (int i = 0; i < CHILDREN; i++)
        fork_errand(worker, &children[i], true, meet_the_rest);
    if (timing == FORK_FIRST)
        let_the_others_go();
    TEST_AWAIT(arrivals >= CHILDREN);
    for (int i = CHILDREN - 1; i >= 0; i--)
        join_errand(worker, &children[i]);
}

static sb_pool *make_pool_of_nine(bool always_fence) {
    return make_pool((sb_pool_options){
        .parallelism = CHILDREN + 1, .wait = SB_WAIT_PARK, .always_fence = always_fence});
}

/* Destroys the pool. */
static void check_eight_forks(sb_pool *pool, int rounds, bool has_barrier) {
    race_reset(8);
    unfenced_rounds = 0;
    for (int round = 0; round < rounds; round++) {
        timing = round % TIMINGS;
        arrivals = 0;
        for (int i = 0; i < CHILDREN; i++)
            occupy_worker(pool, &others[i]);
        perform_in(pool, fork_eight_and_sleep);
        for (int i = 0; i < CHILDREN; i++)
            open_gate(&others[i]);
        assert_int_equal(arrivals, CHILDREN);
    }
    assert_int_equal(stats_of(pool).steals, rounds * CHILDREN);
    assert_int_equal(check_tree(pool, (subtree){.size = 2000, .ordinary_percent = 20}), 0);
    assert_int_equal(sb_pool_destroy(pool), 0);
    if (has_barrier && sb_process_barrier_has_failed()) {
        assert_int_equal(unfenced_rounds, 1); /* it is not relied on again */
    } else {
        assert_int_equal(unfenced_rounds, has_barrier ? rounds : 0);
        assert_int_equal(race_visits("base.forced") > 0, has_barrier);
        assert_int_equal(race_visits("pool.barrier") > 0, has_barrier);
    }
    race_reset(0);
}

TEST(other_workers_run_all_that_a_sleeping_task_has_forked_without_fences) {
    check_eight_forks(make_pool_of_nine(false), 45, sb_process_barrier_enable());
}

TEST(a_pool_that_always_fences_does_the_same_with_no_barrier) {
    check_eight_forks(make_pool_of_nine(true), 15, false);
}

static int fork_without_membarrier(void *unused) {
    (void)unused;
    bool had_barrier = sb_process_barrier_enable();
    sb_pool *made_before = make_pool_of_nine(false);
    forbid_membarrier();
    check_eight_forks(made_before, TIMINGS, had_barrier);
    check_eight_forks(make_pool_of_nine(false), TIMINGS, false);
    return 0;
}

TEST(so_does_one_where_membarrier_is_forbidden_from_the_start_or_later) {
    int status = run_in_child(fork_without_membarrier, NULL);
    if (status == EXIT_NO_SECCOMP)
        skip();
    assert_int_equal(status, 0);
}

static sb_pool *make_pool_of_two(void) {
    race_reset(0);
    return make_pool((sb_pool_options){.parallelism = 2, .max_pool_size = 2});
}

/* A line of typed tasks, each of which is stolen before it is joined. */
enum { GENERATIONS = 4 };
static atomic_int generation;

static void hand_on(sb_worker *worker) {
    int own = ++generation;
    if (own >= GENERATIONS)
        return;
    if (own == 1)
        shed_fences(worker);
    errand child;
    fork_errand(worker, &child, true, hand_on);
    others[0].open = true;
    TEST_AWAIT(generation > own);
    join_errand(worker, &child);
}

TEST(an_owner_that_has_answered_a_request_sees_steals_from_the_tasks_that_it_helps_with) {
    sb_pool *pool = make_pool_of_two();
    occupy_worker(pool, &others[0]);
    perform_in(pool, hand_on);
    open_gate(&others[0]);
    assert_int_equal(generation, GENERATIONS);
    assert_int_equal(race_visits("join.helped"), GENERATIONS - 2);
    assert_int_equal(race_visits("base.answered") > 0, sb_process_barrier_enable());
    sb_pool_destroy(pool);
}

/* The same line, of any kinds: one worker runs the first and the third, the other the second and
 * the fourth. The second has also forked an aunt, which the first waits for and the third does not.
 */
static struct {
    unsigned typed_mask;
    atomic_bool started[GENERATIONS], third_has_joined, aunt_ran, aunt_was_early;
} family;

static void run_aunt(sb_worker *worker) {
    (void)worker;
    family.aunt_was_early = !family.third_has_joined;
    family.aunt_ran = true;
}

static void fork_relative(sb_worker *worker, errand *self, int number, action *body) {
    fork_errand(worker, self, family.typed_mask >> number & 1, body);
}

static void run_fourth(sb_worker *worker) {
    (void)worker;
    uint64_t blocked_before = race_visits("join.blocked");
    family.started[3] = true;
    TEST_AWAIT(race_visits("join.blocked") > blocked_before || family.aunt_ran);
}

static void run_third(sb_worker *worker) {
    errand fourth;
    fork_relative(worker, &fourth, 3, run_fourth);
    family.started[2] = true;
    TEST_AWAIT(family.started[3]);
    join_errand(worker, &fourth);
    family.third_has_joined = true;
}

static void run_second(sb_worker *worker) {
    errand third, aunt;
    family.started[1] = true;
    fork_relative(worker, &third, 2, run_third);
    TEST_AWAIT(family.started[2]);
    fork_errand(worker, &aunt, !third.is_typed, run_aunt);
    join_errand(worker, &third);
    TEST_AWAIT(family.aunt_ran);
    join_errand(worker, &aunt);
}

static void run_first(sb_worker *worker) {
    errand second;
    fork_relative(worker, &second, 1, run_second);
    TEST_AWAIT(family.started[1]);
    join_errand(worker, &second);
}

TEST(a_join_helps_with_a_task_of_the_other_kind_if_and_only_if_it_waits_for_that) {
    sb_pool *pool = make_pool_of_two();
    for (unsigned kinds = 0; kinds < 8; kinds++) {
        memset(&family, 0, sizeof family);
        family.typed_mask = kinds << 1;
        perform_in(pool, run_first);
        assert_false(family.aunt_was_early);
    }
    sb_pool_destroy(pool);
}

enum { PAST_THE_END = 100, FLOOD = SB_TYPED_SLOTS + PAST_THE_END };
static unsigned char flood_runs[FLOOD];

SB_TYPED_TASK(negate, int, int);

static int negate(sb_worker *worker, sb_slot *slot, int number) {
    (void)worker, (void)slot;
    flood_runs[number]++;
    return -number;
}

/* Returns how many answers were wrong. */
static int flood(sb_worker *worker, sb_task *task) {
    (void)task;
    static negate_forked forks[FLOOD];
    memset(flood_runs, 0, sizeof flood_runs);
    sb_slot *slot = sb_free_slot(worker);
    for (int i = 0; i < FLOOD; i++)
        forks[i] = negate_fork(worker, &slot, i);
    int wrong = check_tree(worker->pool, (subtree){.size = 1000}) != 0;
    for (int i = FLOOD - 1; i >= 0; i--)
        wrong += negate_join(worker, &slot, forks[i]) != -i || flood_runs[i] != 1;
    return wrong;
}

TEST(forks_past_the_last_slot_give_the_right_answer) {
    for (unsigned workers = 1; workers <= 4; workers += 3) {
        race_reset(0);
        sb_pool *pool = make_pool((sb_pool_options){.parallelism = workers});
        assert_int_equal(run_in(pool, flood), 0);
        assert_int_equal(race_visits("typed.past_the_end"), PAST_THE_END + 999);
        assert_int_equal(check_tree(pool, (subtree){.size = 1000}), 0);
        sb_pool_destroy(pool);
    }
}

static atomic_bool thief_is_back;

static void *steal_from(void *deque) {
    sb_task *task = NULL;
    sb_typed_steal(deque, &task);
    thief_is_back = true;
    return task;
}

TEST(a_thief_that_stalls_at_the_scratch_slot_finds_no_task_once_the_slots_have_shifted) {
    race_reset(0);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1, .always_fence = true});
    race_trap("typed.past_the_end");
    sb_task owner, *task;
    sb_task_init(&owner, flood);
    assert_int_equal(sb_pool_submit(pool, &owner), 0);
    race_await_trapped("typed.past_the_end");
    sb_worker *worker = pool->workers[0];
    for (int i = 0; i < SB_TYPED_SLOTS; i++) {
        assert_int_equal(sb_typed_steal(&worker->typed, &task), SB_STEAL_TAKEN);
        sb_slot *slot = (sb_slot *)task;
        memcpy(slot->value, &(int){negate(NULL, NULL, i)}, sizeof(int));
        sb_task_complete(task, 0);
    }
    race_trap("typed.peeked");
    pthread_t thief = start_thread(steal_from, &worker->typed);
    TEST_AWAIT(thief_is_back || race_visits("typed.peeked") > SB_TYPED_SLOTS);
    if (!thief_is_back)
        race_await_trapped("typed.peeked");
    race_release("typed.past_the_end");
    assert_int_equal(sb_task_wait(&owner, SB_FOREVER), 0);
    race_release("typed.peeked");
    void *loot;
    pthread_join(thief, &loot);
    assert_null(loot);
    sb_pool_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_typed_task_runs_once_on_every_rare_path),
        cmocka_unit_test(each_task_of_a_random_mix_runs_once_and_only_in_a_join_that_waits_for_it),
        cmocka_unit_test(other_workers_run_all_that_a_sleeping_task_has_forked_without_fences),
        cmocka_unit_test(a_pool_that_always_fences_does_the_same_with_no_barrier),
        cmocka_unit_test(so_does_one_where_membarrier_is_forbidden_from_the_start_or_later),
        cmocka_unit_test(
            an_owner_that_has_answered_a_request_sees_steals_from_the_tasks_that_it_helps_with),
        cmocka_unit_test(
            a_join_helps_with_a_task_of_the_other_kind_if_and_only_if_it_waits_for_that),
        cmocka_unit_test(forks_past_the_last_slot_give_the_right_answer),
        cmocka_unit_test(
            a_thief_that_stalls_at_the_scratch_slot_finds_no_task_once_the_slots_have_shifted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
