#include "tests/pool/fixtures.h"

#include <stealbench/parallel.h>

#include <string.h>

enum { COUNT = 5000 };

static int visits[COUNT];

static int visit(void *largest_piece, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++)
        visits[i]++;
    return end - begin > *(size_t *)largest_piece ? -ERANGE : 0;
}

TEST(a_loop_visits_each_index_once_in_pieces_within_the_threshold) {
    race_reset(16);
    sb_pool *pools[] = {make_pool((sb_pool_options){.parallelism = 5}), NULL};
    const size_t thresholds[] = {0, 1, 7, COUNT, SIZE_MAX};
    for (size_t i = 0; i < 2 * sizeof thresholds / sizeof *thresholds; i++) {
        size_t threshold = thresholds[i / 2], largest = threshold ? threshold : COUNT / 4;
        memset(visits, 0, sizeof visits);
        assert_int_equal(sb_parallel_for(pools[i % 2], 3, COUNT, threshold, visit, &largest), 0);
        for (size_t index = 0; index < COUNT; index++)
            assert_int_equal(visits[index], index >= 3);
    }
    assert_int_equal(sb_parallel_for(pools[0], 4, 4, 0, visit, NULL), 0);
    assert_int_equal(sb_parallel_for(pools[0], 5, 4, 0, visit, NULL), -EINVAL);
    sb_pool_destroy(pools[0]);
    race_reset(0);
}

/* Joining two spans is associative but not commutative. */
typedef struct {
    size_t begin, end;
    bool is_empty, is_broken;
} span;

static void join_spans(void *context, void *left, const void *right) {
    (void)context;
    span *a = left;
    const span *b = right;
    a->is_broken |= b->is_broken || (!a->is_empty && a->end != b->begin);
    a->begin = a->is_empty ? b->begin : a->begin;
    a->end = b->end;
    a->is_empty = false;
}

static int extend_span(void *failing_index, size_t begin, size_t end, void *accumulator) {
    join_spans(NULL, accumulator, &(span){.begin = begin, .end = end});
    return failing_index && begin == *(size_t *)failing_index ? -EIO : 0;
}

TEST(a_reduction_keeps_its_order_up_to_the_largest_index) {
    race_reset(16);
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 5});
    for (size_t threshold = 0; threshold < 3; threshold++) {
        span whole = {.is_empty = true};
        size_t begin = threshold ? SIZE_MAX - COUNT : 0;
        assert_int_equal(sb_parallel_reduce(pool, begin, SIZE_MAX, threshold, extend_span,
                                            join_spans, NULL, &whole, sizeof whole),
                         0);
        assert_true(whole.begin == begin && whole.end == SIZE_MAX && !whole.is_broken);
    }
    sb_pool_destroy(pool);
    race_reset(0);
}

TEST(an_error_ends_a_loop_that_would_otherwise_take_for_ever) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 3});
    span whole = {.is_empty = true};
    size_t failing_index = 100;
    assert_int_equal(sb_parallel_reduce(pool, 0, SIZE_MAX, 1, extend_span, join_spans,
                                        &failing_index, &whole, sizeof whole),
                     -EIO);
    assert_true(whole.is_empty);
    assert_int_equal(sb_parallel_reduce(pool, 0, 1, 1, extend_span, join_spans, NULL, &whole,
                                        SB_REDUCE_MAX_SIZE + 1),
                     -EINVAL);
    sb_pool_shutdown(pool);
    assert_int_equal(sb_parallel_for(pool, 0, 1, 1, visit, NULL), -ESHUTDOWN);
    sb_pool_destroy(pool);
}

static int visit_row(void *pool, size_t begin, size_t end) {
    size_t largest = 10;
    return sb_parallel_for(pool, begin * 100, end * 100, largest, visit, &largest);
}

TEST(loops_nest_in_a_pool_of_one_thread) {
    sb_pool *pool = make_pool((sb_pool_options){.parallelism = 1, .max_pool_size = 1});
    memset(visits, 0, sizeof visits);
    assert_int_equal(sb_parallel_for(pool, 0, COUNT / 100, 1, visit_row, pool), 0);
    for (size_t index = 0; index < COUNT; index++)
        assert_int_equal(visits[index], 1);
    sb_pool_destroy(pool);
}

TEST(the_common_pool_is_one_and_cannot_be_shut_down) {
    sb_pool *pool, *again;
    assert_int_equal(sb_pool_common(&pool), 0);
    assert_int_equal(sb_pool_common(&again), 0);
    assert_ptr_equal(pool, again);
    assert_int_equal(stats_of(pool).parallelism, sb_usable_cpus() > 1 ? sb_usable_cpus() - 1 : 1);
    assert_int_equal(sb_pool_shutdown(pool), -EPERM);
    assert_int_equal(sb_pool_shutdown_now(pool), -EPERM);
    assert_int_equal(sb_pool_destroy(pool), -EPERM);
    assert_int_equal(count_tree(pool, 100), 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loop_visits_each_index_once_in_pieces_within_the_threshold),
        cmocka_unit_test(a_reduction_keeps_its_order_up_to_the_largest_index),
        cmocka_unit_test(an_error_ends_a_loop_that_would_otherwise_take_for_ever),
        cmocka_unit_test(loops_nest_in_a_pool_of_one_thread),
        cmocka_unit_test(the_common_pool_is_one_and_cannot_be_shut_down)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
