#include "pool/deque.h"
#include "pool/system/barrier.h"
#include "tests/pool/fixtures.h"

enum { TASKS = 60000, THIEVES = 3 };

static probe probes[TASKS];
static sb_deque deque;
static atomic_bool finished;

static void push(int index) {
    sb_deque_push_(&deque, init_probe(&probes[index]));
    if (sb_deque_size(&deque) == sb_deque_capacity(&deque))
        assert_int_equal(sb_deque_grow(&deque), 0);
}

static bool take(sb_task *task) {
    return task && run_probe(NULL, task) == 0;
}

static void drain_and_expect_each_once(int count) {
    while (take(sb_deque_pop_newest(&deque))) {
    }
    for (int i = 0; i < count; i++)
        assert_int_equal(probes[i].runs, 1);
    sb_deque_destroy(&deque);
}

static void *steal_once(void *result) {
    sb_task *task;
    if ((*(sb_steal_result *)result = sb_deque_steal(&deque, &task)) == SB_STEAL_TAKEN)
        take(task);
    return NULL;
}

static pthread_t trap_thief(const char *point, sb_steal_result *result) {
    race_trap(point);
    pthread_t thief;
    assert_int_equal(pthread_create(&thief, NULL, steal_once, result), 0);
    race_await_trapped(point);
    return thief;
}

static int start(void **unused) {
    (void)unused;
    race_reset(0);
    finished = false;
    return sb_deque_init(&deque, false);
}

TEST(each_end_gives_its_order_across_growth) {
    for (int i = 0; i < 1000; i++)
        push(i);
    for (int i = 0; i < 500; i++) {
        assert_ptr_equal(sb_deque_pop_oldest(&deque), &probes[i]);
        assert_ptr_equal(sb_deque_pop_newest(&deque), &probes[999 - i]);
    }
    assert_null(sb_deque_pop_oldest(&deque));
    assert_null(sb_deque_pop_newest(&deque));
    sb_deque_destroy(&deque);
}

TEST(a_removal_keeps_the_order_of_its_neighbours) {
    for (int i = 0; i < 5; i++)
        push(i);
    assert_true(sb_deque_remove(&deque, &probes[1].task));
    assert_false(sb_deque_remove(&deque, &probes[1].task));
    assert_true(sb_deque_remove(&deque, &probes[3].task));
    for (int i = 0; i < 5; i += 2)
        assert_ptr_equal(sb_deque_pop_oldest(&deque), &probes[i]);
    sb_deque_destroy(&deque);
}

TEST(a_thief_that_stalls_on_an_outgrown_ring_takes_the_right_task_or_none) {
    for (int owner_takes_it = 0; owner_takes_it < 2; owner_takes_it++) {
        if (owner_takes_it)
            start(NULL);
        push(0);
        sb_steal_result result;
        pthread_t thief = trap_thief("deque.ring_read", &result);
        for (int i = 1; i < 1000; i++)
            push(i);
        for (int i = 0; i < 999 + owner_takes_it; i++)
            assert_true(take(sb_deque_pop_newest(&deque)));
        for (int i = 1000; i < 3000; i++)
            push(i);
        race_release("deque.ring_read");
        pthread_join(thief, NULL);
        assert_int_equal(result, owner_takes_it ? SB_STEAL_RETRY : SB_STEAL_TAKEN);
        assert_int_equal(race_visits("deque.grown_under_thief"), 1);
        drain_and_expect_each_once(3000);
    }
}

static void *pop_once(void *unused) {
    (void)unused;
    return sb_deque_pop_newest(&deque);
}

TEST(an_owner_that_loses_the_last_task_gets_nothing) {
    push(0);
    sb_steal_result result;
    pthread_t thief = trap_thief("deque.claim", &result), owner;
    race_trap("deque.last_task");
    assert_int_equal(pthread_create(&owner, NULL, pop_once, NULL), 0);
    race_await_trapped("deque.last_task");
    race_release("deque.claim");
    pthread_join(thief, NULL);
    race_release("deque.last_task");
    void *popped;
    pthread_join(owner, &popped);
    assert_null(popped);
    assert_int_equal(race_visits("deque.last_task_lost"), 1);
    push(1);
    drain_and_expect_each_once(2);
}

static void pop_until_biased(int index) {
    for (unsigned i = 0; i <= SB_FENCED_POPS; i++) {
        push(index);
        assert_ptr_equal(sb_deque_pop_newest(&deque), &probes[index]);
    }
}

TEST(a_biased_deque_gives_one_task_freely_and_more_once_it_is_fenced) {
    if (!(deque.base.may_bias = sb_process_barrier_enable())) {
        sb_deque_destroy(&deque);
        skip();
    }
    for (int i = 0; i < 6; i++)
        push(i);
    sb_steal_result result;
    for (uint64_t owner_answers = 0; owner_answers < 2; owner_answers++) {
        pop_until_biased(6);
        assert_int_equal(race_visits("base.biased"), 1 + owner_answers);
        steal_once(&result);
        assert_int_equal(race_visits("base.forced"), owner_answers);
        if (owner_answers)
            assert_true(take(sb_deque_pop_newest(&deque)));
        steal_once(&result);
        assert_int_equal(result, SB_STEAL_TAKEN);
        assert_int_equal(race_visits("base.forced"), 1);
    }
    drain_and_expect_each_once(6);
}

static void *steal_until_finished(void *unused) {
    for (sb_steal_result result; !finished;) {
        steal_once(&result);
        if (result == SB_STEAL_EMPTY)
            sched_yield();
    }
    return unused;
}

static void churn(int first, int count) {
    for (int i = first; i < first + count; i++)
        push(i);
    for (int i = 0; i < count; i++) {
        sb_task *chosen = &probes[first + (int)(test_random() % (unsigned)count)].task;
        unsigned way = test_random() % 3;
        if (way == 0 && sb_deque_remove(&deque, chosen))
            take(chosen);
        else
            take(way == 1 ? sb_deque_pop_oldest(&deque) : sb_deque_pop_newest(&deque));
    }
}

TEST(every_task_is_taken_once_under_thieves_and_delays) {
    race_reset(4);
    deque.base.may_bias = sb_process_barrier_enable();
    pthread_t thieves[THIEVES];
    for (int i = 0; i < THIEVES; i++)
        assert_int_equal(pthread_create(&thieves[i], NULL, steal_until_finished, NULL), 0);
    int pushed = 0;
    for (int round = 1; pushed < TASKS - 3000; round++) {
        int count = round % 1000 == 0 ? 3000 : 1 + (int)(test_random() % 4);
        /* The next quiet pop biases the deque, so that the mode changes all the time. */
        deque.base.quiet_pops = (int32_t)(SB_FENCED_POPS * sb_process_barrier_weight()) - 1;
        churn(pushed, count);
        pushed += count;
    }
    finished = true;
    for (int i = 0; i < THIEVES; i++)
        pthread_join(thieves[i], NULL);
    assert_true(race_visits("deque.claim") > 0);
    assert_true(race_visits("deque.remove") > 0);
    assert_int_equal(race_visits("base.biased") > 0, deque.base.may_bias);
    drain_and_expect_each_once(pushed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_end_gives_its_order_across_growth, start),
        cmocka_unit_test_setup(a_removal_keeps_the_order_of_its_neighbours, start),
        cmocka_unit_test_setup(a_thief_that_stalls_on_an_outgrown_ring_takes_the_right_task_or_none,
                               start),
        cmocka_unit_test_setup(an_owner_that_loses_the_last_task_gets_nothing, start),
        cmocka_unit_test_setup(a_biased_deque_gives_one_task_freely_and_more_once_it_is_fenced,
                               start),
        cmocka_unit_test_setup(every_task_is_taken_once_under_thieves_and_delays, start)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
