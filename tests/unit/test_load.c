/* The arithmetic of trackctl load. */
#include <stdlib.h>

#include "client/trackctl/load/histogram.h"
#include "client/trackctl/load/search.h"
#include "src/simulation/random.h"
#include "tests/unit/testing.h"

static int by_value(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void percentiles_match_a_sort_to_three_digits(void **state)
{
    (void)state;
    enum { COUNT = 1000 };
    static histogram counts;
    int64_t values[COUNT];
    td_random random = {5};
    for (int i = 0; i < COUNT; i++) {
        values[i] = (int64_t)exp2(td_random_uniform(&random, -1, 39));
        histogram_add(&counts, values[i]);
    }
    qsort(values, COUNT, sizeof *values, by_value);
    for (int i = 0; i < COUNT; i++)
        assert_in_range(histogram_percentile(&counts, (i + 1) / 10.0), values[i],
                        values[i] + values[i] / 1024);
    assert_int_equal(histogram_percentile(&counts, 100), values[COUNT - 1]);
}

static void values_outside_the_range_are_clamped(void **state)
{
    (void)state;
    static histogram counts;
    assert_int_equal(histogram_percentile(&counts, 50), 0);
    histogram_add(&counts, -1);
    histogram_add(&counts, INT64_MAX);
    assert_true(counts.buckets[0] == 1 && counts.buckets[HISTOGRAM_BUCKETS - 1] == 1);
}

static void the_search_finds_a_limit_from_either_side(void **state)
{
    (void)state;
    td_random random = {6};
    for (int i = 0; i < 200; i++) {
        const double limit = 1000 * exp2(td_random_uniform(&random, -9, 9));
        rate_search search = {0};
        for (double rate = 1000; rate > 0;)
            rate = search_next(&search, rate, rate <= limit);
        assert_true(search.highest_passed <= limit && search.highest_passed > limit / 1.05);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_match_a_sort_to_three_digits),
        cmocka_unit_test(values_outside_the_range_are_clamped),
        cmocka_unit_test(the_search_finds_a_limit_from_either_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
