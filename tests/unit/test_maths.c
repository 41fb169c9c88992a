/* Our elementary functions against the C library's. */

#include "kernels/network/rows.h"
#include "src/simulation/random.h"
#include "tests/unit/testing.h"

enum { TRIALS = 100000 };

static void atan2_is_close_in_every_direction(void **state)
{
    (void)state;
    td_random random = {1};
    for (int i = 0; i < TRIALS; i++) {
        const double angle = td_random_uniform(&random, -M_PI, M_PI),
                     r = exp(td_random_uniform(&random, -10, 10));
        const float x = (float)(r * cos(angle)), y = (float)(r * sin(angle)),
                    ours = td_own(td_atan2(td_splat(y), td_splat(x)));
        assert_true(fabs(ours - atan2((double)y, (double)x)) < 5e-7 && fabsf(ours) <= TD_PI);
    }
    assert_true(td_own(td_atan2(td_splat(0), td_splat(0))) == 0);
    assert_true(td_own(td_atan2(td_splat(0), td_splat(-1))) == TD_PI);
}

static void exp_and_log_are_close_over_their_range(void **state)
{
    (void)state;
    td_random random = {2};
    for (int i = 0; i < TRIALS; i++) {
        const float x = (float)td_random_uniform(&random, -87, 88), power = expf(x);
        assert_true(fabs(td_own(td_exp(td_splat(x))) / exp((double)x) - 1) < 5e-7);
        assert_true(fabs(td_own(td_log(td_splat(power))) - log((double)power)) < 3e-7 * (1 + fabsf(x)));
    }
}

static void the_bound_on_a_root_is_just_above_it(void **state)
{
    (void)state;
    td_random random = {3};
    for (int i = 0; i < TRIALS; i++) {
        const float x = i < 40 ? ldexpf(1, i - 20) : expf((float)td_random_uniform(&random, -87, 88));
        const double ratio = td_own(td_sqrt_bound(td_splat(x))) / sqrt((double)x);
        assert_true(ratio >= 1 && ratio < 1.061);
    }
}

static void activations_keep_a_nan(void **state)
{
    (void)state;
    for (td_activation activation = TD_IDENTITY; activation <= TD_TANH; activation++)
        assert_true(isnan(td_own(td_activate(activation, td_splat(NAN)))));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(atan2_is_close_in_every_direction),
        cmocka_unit_test(exp_and_log_are_close_over_their_range),
        cmocka_unit_test(the_bound_on_a_root_is_just_above_it),
        cmocka_unit_test(activations_keep_a_nan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
