#include "tests/pool/fixtures.h"
#include "tests/support/faults.h"
#include "tests/support/steps.h"

typedef struct {
    sb_task task;
    int height;
} node;

static _Thread_local int height_on_top_of_stack = INT32_MAX;

/* Fails if it runs on top of a node that is not higher: then the tree does not bound the stack. */
static int run_node(sb_worker *worker, sb_task *task) {
    int height = ((node *)task)->height, beneath = height_on_top_of_stack;
    if (height >= beneath)
        return -ELOOP;
    if (height == 0)
        return 0;
    node children[3];
    for (int i = 0; i < 3; i++) {
        children[i].height = height - 1;
        sb_task_init(&children[i].task, run_node);
        sb_fork(worker, &children[i].task);
    }
    height_on_top_of_stack = height;
    int error = 0;
    for (unsigned i = 0, first = test_random() % 3; i < 3; i++)
        if (sb_join(worker, &children[(first + i) % 3].task) != 0)
            error = -ELOOP;
    height_on_top_of_stack = beneath;
    return error;
}

TEST(a_stack_is_never_deeper_than_the_tree) {
    race_reset(8);
    for (unsigned round = 0; round < 6 || race_visits("join.helped") < 20; round++) {
        sb_pool *pool = make_pool(
            (sb_pool_options){.parallelism = 2 + round % 3 * 3, .order = (sb_order)(round % 2)});
        node roots[3];
        for (int i = 0; i < 3; i++) {
            roots[i].height = 7;
            sb_task_init(&roots[i].task, run_node);
            assert_int_equal(sb_pool_submit(pool, &roots[i].task), 0);
        }
        for (int i = 0; i < 3; i++)
            assert_int_equal(sb_task_wait(&roots[i].task, SB_FOREVER), 0);
        sb_pool_destroy(pool);
    }
    race_reset(0);
}

typedef enum { NEWEST_FIRST, OLDEST_FIRST, SHUFFLED } join_order;
enum { FEW = 4000, MANY = 10 * FEW };

typedef struct {
    sb_task task;
    int count;
    join_order order;
    uint64_t steps;
} fan;

/* Returns how many children ran once. */
static int run_fan(sb_worker *worker, sb_task *task) {
    static probe children[MANY];
    static int turns[MANY];
    fan *self = (fan *)task;
    for (int i = 0; i < self->count; i++) {
        int other = self->order == SHUFFLED ? (int)(test_random() % (unsigned)(i + 1)) : i;
        turns[i] = turns[other];
        turns[other] = self->order == NEWEST_FIRST ? self->count - 1 - i : i;
    }
    uint64_t start = steps_taken();
    for (int i = 0; i < self->count; i++)
        sb_fork(worker, init_probe(&children[i]));
    int ran = 0;
    for (int i = 0; i < self->count; i++)
        ran += sb_join(worker, &children[turns[i]].task) == 0 && children[turns[i]].runs == 1;
    self->steps = steps_taken() - start;
    return ran;
}

static uint64_t steps_to_join(int count, join_order order, sb_order mode) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1, .order = mode});
    fan root = {.count = count, .order = order};
    sb_task_init(&root.task, run_fan);
    assert_int_equal(sb_pool_invoke(pool, &root.task), count);
    sb_pool_destroy(pool);
    assert_true(root.steps > (uint64_t)count);
    return root.steps;
}

TEST(ten_times_the_tasks_are_ten_times_the_work_in_any_order) {
    for (sb_order mode = SB_ORDER_LIFO; mode <= SB_ORDER_FIFO; mode++)
        for (join_order order = NEWEST_FIRST; order <= SHUFFLED; order++) {
            uint64_t few = steps_to_join(FEW, order, mode);
            assert_in_range(steps_to_join(MANY, order, mode), 7 * few, 12 * few);
        }
}

TEST(a_pool_whose_threads_come_and_go_does_not_grow) {
    enum { CAP = 4 };
    faults_stock_parkers();
    faults_begin(0, false);
    sb_pool *pool = make_pool(
        (sb_pool_options){.parallelism = 2, .max_pool_size = CAP, .keep_alive_ns = 100000});
    long after_first_round = 0;
    for (int round = 0; round < 100; round++) {
        blocker tasks[CAP];
        for (int i = 0; i < CAP; i++)
            assert_int_equal(submit_blocker(pool, &tasks[i], true), 0);
        TEST_AWAIT(stats_of(pool).blocked == CAP);
        for (int i = 0; i < CAP; i++)
            assert_int_equal(open_blocker(&tasks[i]), 0);
        assert_int_equal(count_tree(pool, 200), 200);
        /* The last to retire is joined by the next. */
        TEST_AWAIT(stats_of(pool).threads == 0 && faults_live_threads() == 1);
        if (round == 0)
            after_first_round = faults_live_blocks();
        assert_int_equal(faults_live_blocks(), after_first_round);
    }
    assert_true(stats_of(pool).threads_started >= 100 * (uint64_t)CAP);
    sb_pool_destroy(pool);
    assert_int_equal(faults_live_blocks(), 0);
    assert_int_equal(faults_live_threads(), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stack_is_never_deeper_than_the_tree),
        cmocka_unit_test(ten_times_the_tasks_are_ten_times_the_work_in_any_order),
        cmocka_unit_test(a_pool_whose_threads_come_and_go_does_not_grow)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
