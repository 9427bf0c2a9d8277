#include "tests/pool/fixtures.h"

#include <stealbench/completer.h>

/* Counts the leaves from `first` up to `end`. Plain fields, for the sanitizers to check. */
typedef struct range {
    sb_completer completer;
    struct range *halves;
    int first, end, leaves, callbacks, strange_children;
} range;

static int failing_leaf, cancelled_leaf;

static void split(sb_worker *worker, sb_completer *completer);

static void merge(sb_worker *worker, sb_completer *completer, sb_completer *child) {
    (void)worker;
    range *self = (range *)completer, *halves = self->halves;
    self->callbacks++;
    if (!halves) {
        self->strange_children = child != completer;
        return;
    }
    self->strange_children = child != &halves[0].completer && child != &halves[1].completer;
    for (int i = 0; i < 2; i++) {
        self->leaves += halves[i].leaves;
        self->callbacks += halves[i].callbacks;
        self->strange_children += halves[i].strange_children;
    }
    free(halves);
}

static void init_range(range *self, sb_completer *parent, int first, int end) {
    *self = (range){.first = first, .end = end};
    sb_completer_init(&self->completer, parent, split, merge);
    if (first == cancelled_leaf && end == first + 1)
        sb_task_cancel(&self->completer.job.task);
}

static void split(sb_worker *worker, sb_completer *completer) {
    range *self = (range *)completer;
    if (self->end - self->first == 1) {
        self->leaves = 1;
        if (self->first == failing_leaf)
            sb_completer_fail(completer, -EIO);
        sb_completer_try_complete(worker, completer);
        return;
    }
    int middle = (self->first + self->end) / 2;
    range *halves = self->halves = malloc(2 * sizeof *halves);
    init_range(&halves[0], completer, self->first, middle);
    init_range(&halves[1], completer, middle, self->end);
    sb_completer_add_pending(completer, 1);
    sb_fork(worker, &halves[0].completer.job.task);
    sb_fork(worker, &halves[1].completer.job.task);
}

enum { LEAVES = 500, NO_LEAF = -1 };

static void check_trees(int failing, int cancelled, int result) {
    failing_leaf = failing;
    cancelled_leaf = cancelled;
    race_reset(16);
    for (sb_order order = SB_ORDER_LIFO; order <= SB_ORDER_FIFO; order++)
        for (unsigned workers = 1; workers <= 9; workers *= 3) {
            sb_pool *pool = make_pool((sb_pool_options){.parallelism = workers, .order = order});
            range root;
            init_range(&root, NULL, 0, LEAVES);
            assert_int_equal(sb_completer_invoke(pool, &root.completer), result);
            assert_int_equal(root.leaves, LEAVES - (cancelled != NO_LEAF));
            assert_int_equal(root.callbacks, 2 * LEAVES - 1);
            assert_int_equal(root.strange_children, 0);
            sb_pool_destroy(pool);
        }
    race_reset(0);
}

TEST(each_callback_runs_once_with_the_child_that_led_to_it) {
    check_trees(NO_LEAF, NO_LEAF, 0);
}

TEST(an_error_reaches_the_root_after_every_callback) {
    check_trees(123, NO_LEAF, -EIO);
}

TEST(a_cancelled_completer_completes_without_computing) {
    check_trees(NO_LEAF, 321, -ECANCELED);
}

static void leave_pending(sb_worker *worker, sb_completer *self) {
    (void)worker;
    sb_completer_add_pending(self, 2);
}

TEST(a_count_of_two_ends_at_the_third_try_and_keeps_the_first_error) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1});
    sb_completer root;
    sb_completer_init(&root, NULL, leave_pending, NULL);
    assert_int_equal(sb_pool_submit(pool, &root.job.task), 0);
    assert_int_equal(sb_pool_await_quiescence(pool, SB_FOREVER), 0);
    assert_int_equal(sb_completer_error(&root), 0);
    for (int tries = 0; tries < 3; tries++) {
        assert_int_equal(sb_completer_wait(&root, sb_now()), -ETIMEDOUT);
        sb_completer_fail(&root, tries ? -EPIPE : -EIO);
        assert_int_equal(sb_completer_error(&root), -EIO);
        sb_completer_try_complete(NULL, &root);
    }
    assert_int_equal(sb_completer_wait(&root, sb_now()), -EIO);
    sb_pool_destroy(pool);
}

/* Returns the leaves of two trees. The unrelated task beneath them must be left alone. */
static int wait_for_two_trees(sb_worker *worker, sb_task *task) {
    (void)task;
    probe unrelated;
    range forked, invoked;
    init_range(&forked, NULL, 0, LEAVES);
    init_range(&invoked, NULL, 0, LEAVES);
    sb_fork(worker, init_probe(&unrelated));
    sb_fork(worker, &forked.completer.job.task);
    int errors = sb_completer_invoke(sb_worker_pool(worker), &invoked.completer) != 0;
    errors += sb_completer_wait(&forked.completer, SB_FOREVER) != 0;
    errors += unrelated.runs;
    errors += sb_join(worker, &unrelated.task) != 0;
    return errors ? -1 : forked.leaves + invoked.leaves;
}

TEST(the_only_thread_of_a_pool_can_wait_for_a_tree) {
    failing_leaf = cancelled_leaf = NO_LEAF;
    for (sb_order order = SB_ORDER_LIFO; order <= SB_ORDER_FIFO; order++) {
        sb_pool *pool =
            make_pool((sb_pool_options){.parallelism = 1, .max_pool_size = 1, .order = order});
        assert_int_equal(run_in(pool, wait_for_two_trees), 2 * LEAVES);
        sb_pool_destroy(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_callback_runs_once_with_the_child_that_led_to_it),
        cmocka_unit_test(an_error_reaches_the_root_after_every_callback),
        cmocka_unit_test(a_cancelled_completer_completes_without_computing),
        cmocka_unit_test(a_count_of_two_ends_at_the_third_try_and_keeps_the_first_error),
        cmocka_unit_test(the_only_thread_of_a_pool_can_wait_for_a_tree)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
