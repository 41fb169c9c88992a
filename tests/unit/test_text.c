#include <stdio.h>
#include <stdlib.h>

#include "client/trackctl/formats/csv.h"
#include "common/macros.h"
#include "src/simulation/random.h"
#include "tests/unit/testing.h"

static void expect_real(double value, int digits)
{
    char expected[64];
    const int size = snprintf(expected, sizeof expected, "%.*g,", digits, value);
    td_buffer text = {0};
    csv_add_real(&text, value, digits);
    assert_int_equal(text.size, size);
    assert_memory_equal(text.bytes, expected, size);
    td_buffer_free(&text);
}

static void reals_have_printfs_digits(void **state)
{
    (void)state;
    static const double edges[] = {0,    -0.0, INFINITY,    -INFINITY,   NAN,         -NAN,
                                   1e-4, 1e9,  999999999.5, 1234.515625, 9.999995e-5, 5e-324};
    for (size_t i = 0; i < TD_COUNT(edges); i++)
        for (int digits = BRIEF_DIGITS; digits <= DOUBLE_DIGITS; digits++)
            expect_real(edges[i], digits);
    td_random random = {1};
    for (int i = 0; i < 10000; i++) {
        const union {
            uint64_t bits;
            double wide;
            float narrow;
        } any = {td_random_bits(&random)};
        expect_real(any.wide, DOUBLE_DIGITS);
        expect_real(any.narrow, FLOAT_DIGITS);
        expect_real((float)td_random_normal(&random, 1000), i % 2 ? FLOAT_DIGITS : BRIEF_DIGITS);
        /* Few bits make exact ties, and round numbers. */
        expect_real(ldexp((double)(any.bits >> 40 >> i % 24), i % 41 - 32), 1 + i % FLOAT_DIGITS);
    }
    for (int power = -6; power <= 10; power++)
        for (int digits = 1; digits <= FLOAT_DIGITS; digits++) {
            const float round = (float)pow(10, power);
            expect_real(round, digits);
            expect_real(nextafterf(round, 0), digits);
            expect_real(-nextafterf(round, INFINITY), digits);
        }
}

static void rows_survive_the_buffers_growth(void **state)
{
    (void)state;
    static const char row[] = "-9223372036854775808,18446744073709551615,,\"a \"\"b\"\"_1\"\n";
    enum { ROWS = 1000, ROW_SIZE = sizeof row - 1 };
    td_buffer text = {0};
    csv_add_integer(&text, INT64_MIN);
    csv_add_unsigned(&text, UINT64_MAX);
    csv_add_empty(&text);
    csv_add_text(&text, "a \"b\"", "_1");
    csv_end_row(&text);
    for (int i = 1; i < ROWS; i++)
        csv_repeat(&text, text.size - ROW_SIZE, ROW_SIZE);
    assert_int_equal(text.size, ROWS * ROW_SIZE);
    assert_memory_equal(text.bytes + text.size - ROW_SIZE, row, ROW_SIZE);
    td_buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reals_have_printfs_digits),
        cmocka_unit_test(rows_survive_the_buffers_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
