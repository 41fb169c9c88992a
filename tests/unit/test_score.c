#include "src/analysis/scoring/score.h"
#include "tests/unit/events.h"

#define HIGH_ID (UINT64_MAX - 1) /* equal to the next as a double */

/* Particle HIGH_ID has rows 0-3, the next rows 4-6, and particle 3 two pixel layers and a strip in rows 7-10.
 * Particle 4, in rows 11-13, is soft. The rest is noise. */
static uint64_t owners[] = {HIGH_ID, HIGH_ID, HIGH_ID, HIGH_ID, HIGH_ID + 1, HIGH_ID + 1, HIGH_ID + 1, 3, 3,
                            3,       3,       4,       4,       4,           0,           0,           0};
static const int32_t volumes[] = {8, 8, 8, 8, 8, 8, 9, 8, 8, 8, 13, 8, 8, 8, 8, 8, 8};
static const int32_t layers[] = {2, 4, 6, 8, 2, 4, 2, 2, 2, 4, 2, 2, 4, 6, 2, 4, 6};

static td_score score_of(const td_detector *detector, td_particle second, const int32_t *seeds, int64_t count)
{
    second.id = HIGH_ID + 1;
    td_particle particles[] = {{2, .id = HIGH_ID}, second, {2, .id = 3}, {1, .id = 4}, {2, .id = 5}};
    const td_labelled_event event = {{.volume_id = volumes, .layer_id = layers, .count = TD_COUNT(owners)},
                                     .particle_id = owners,
                                     .particles = particles,
                                     .particle_count = TD_COUNT(particles)};
    td_score score;
    td_error error;
    expect_ok(td_score_seeds(detector, &event, seeds, count, &score, &error), &error);
    return score;
}

static void seeds_are_true_duplicate_or_fake(void **state)
{
    (void)state;
    static const int32_t seeds[][3] = {
        {0, 1, 2},    {2, 0, 1}, /* one seed, twice */
        {1, 2, 3},               /* a duplicate */
        {11, 12, 13},            /* true, but not of a target */
        {0, 5, 6},               /* the rest are fake: two particles */
        {14, 15, 16},            /* noise */
        {7, 9, 10},              /* a strip hit */
        {4, 4, 5},    {4, 5, 5}, /* two hits only, twice */
        {-1, 5, 6},              /* not in the event */
    };
    td_detector *trackml = shipped_detector("trackml");
    const td_detector *const detectors[] = {trackml, NULL};
    for (size_t i = 0; i < TD_COUNT(detectors); i++) {
        const td_score score = score_of(detectors[i], (td_particle){2}, seeds[0], TD_COUNT(seeds));
        assert_int_equal(score.count, 8);
        assert_int_equal(score.targets, 2);
        assert_true(score.efficiency == 0.5 && score.fake == 5.0 / 8 && score.duplicate == 1.0 / 8);
    }
    td_detector_free(trackml);
}

static void targets_are_hard_central_and_from_the_beam(void **state)
{
    (void)state;
    assert_int_equal(score_of(NULL, (td_particle){1.01, -3.99, .vertex = {0.7, 0.7, 300}}, NULL, 0).targets,
                     2);
    assert_int_equal(score_of(NULL, (td_particle){1}, NULL, 0).targets, 1);
    assert_int_equal(score_of(NULL, (td_particle){2, -4}, NULL, 0).targets, 1);
    assert_int_equal(score_of(NULL, (td_particle){2, .vertex = {0.8, 0.8}}, NULL, 0).targets, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(seeds_are_true_duplicate_or_fake),
        cmocka_unit_test(targets_are_hard_central_and_from_the_beam),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
