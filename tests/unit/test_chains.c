/* What chaining adds to a seed's quality, on every device. The track is one of the ITk's pixel barrel. */
#include "tests/unit/events.h"
#include "tests/unit/seeding.h"

enum { LAYERS = 5, PROBED = 3 }; /* the seed is on the first three */

#define HOLE_PENALTY 3.0
#define STOP_PENALTY 4.0

/* Keeps every seed whose middle hit is on that barrel layer, with partners on the layers either side. */
static served serve_middle(int layer, double late_penalty, int usual_hits)
{
    json_t *settings =
        json_pack("{si ss so s[{s[ii] s[[ii]] s[[ii]]}] s{si} s{ss sf sf} s{sf sf sf si}}", "format", 1,
                  "kind", "seeds", "detector", json_sprintf("%s/deploy/detectors/itk.json", source_folder()),
                  "middle_zones", "layer", 1, layer, "inner", 1, layer - 1, "outer", 1, layer + 1,
                  "confirmation", "votes", 0, "quality", "rank_by", "likelihood", "max_confirmed", 1e3,
                  "max_unconfirmed", 1e3, "chaining", "hole_penalty", HOLE_PENALTY, "stop_penalty",
                  STOP_PENALTY, "late_penalty", late_penalty, "usual_hits", usual_hits);
    return serve_settings(settings, NULL, 0, test_device());
}

/* Each letter is for a layer: 'o' keeps the track's hit, 'x' moves it to the far side of the detector, '~'
 * moves it 5 mm in z, and ' ' leaves the layer with no hit at all. */
static double quality_with(const served *model, double phi, const char *layers)
{
    hit_event track = make_tracks(model, 1, 1, (track_ranges){{2, 2}, {0.3, 0.3}, {phi, phi}}, 0);
    const td_hit_columns *all = &track.truth.hits;
    float x[LAYERS], y[LAYERS], z[LAYERS];
    int32_t volume_id[LAYERS], layer_id[LAYERS];
    td_hit_columns hits = {x, y, z, volume_id, layer_id};
    for (int i = 0; i < LAYERS; i++) {
        assert_true(all->volume_id[i] == 1 && all->layer_id[i] == i);
        x[hits.count] = layers[i] == 'x' ? -all->x[i] : all->x[i];
        y[hits.count] = layers[i] == 'x' ? -all->y[i] : all->y[i];
        z[hits.count] = all->z[i] + (layers[i] == '~' ? 5.0F : 0.0F);
        volume_id[hits.count] = 1;
        layer_id[hits.count] = i;
        hits.count += layers[i] != ' ';
    }
    td_hit_tensors(&hits, track.inputs);
    td_event answer = find_seeds(model, &track);
    assert_int_equal(seed_count(&answer), 1);
    const double quality = *(const float *)answer.outputs[3].data;
    td_event_release(&answer);
    td_labelled_event_free(&track.truth);
    return quality;
}

/* The track's directions go either side of the seam at phi = pi. */
static void each_further_hit_makes_a_seed_better(void **state)
{
    (void)state;
    served model = serve_middle(1, 0, 0);
    for (int step = -6; step <= 6; step++) {
        const double phi = M_PI + 0.01 * step, alone = quality_with(&model, phi, "ooo  ");
        const double with_one = quality_with(&model, phi, "oooo "),
                     with_two = quality_with(&model, phi, "ooooo");
        assert_true(with_one < alone - 5 && with_two < with_one - 5);
    }
    unserve(&model);
}

static void a_miss_counts_only_on_a_layer_that_was_read_out(void **state)
{
    (void)state;
    served model = serve_middle(1, 0, 0);
    const double alone = quality_with(&model, 1, "ooo  ");
    expect_near(quality_with(&model, 1, "ooox "), alone + HOLE_PENALTY, 1e-3);
    expect_near(quality_with(&model, 1, "ooo~ "), alone + HOLE_PENALTY, 1e-3);
    expect_near(quality_with(&model, 1, "oooxx"), alone + STOP_PENALTY, 1e-3);
    expect_near(quality_with(&model, 1, "oooxo"), quality_with(&model, 1, "ooo o") + HOLE_PENALTY, 1e-3);
    assert_true(quality_with(&model, 1, "oooxo") < alone);
    unserve(&model);
}

static void a_track_cannot_stop_on_its_way_in(void **state)
{
    (void)state;
    served model = serve_middle(PROBED, 0, 0), wary = serve_middle(PROBED, 1.5, 0);
    const double alone = quality_with(&model, 1, "  ooo");
    expect_near(quality_with(&model, 1, "xxooo"), alone + 2 * HOLE_PENALTY, 1e-3);
    assert_true(quality_with(&model, 1, "ooooo") < alone - 10);
    expect_near(quality_with(&wary, 1, "ooooo"), quality_with(&model, 1, "ooooo") + 2 * 1.5, 1e-3);
    expect_near(quality_with(&wary, 1, "  ooo"), alone, 1e-3);
    unserve(&model);
    unserve(&wary);
}

static void a_crowded_event_lengthens_the_odds(void **state)
{
    (void)state;
    served model = serve_middle(1, 0, 0), sparse = serve_middle(1, 0, 1), dense = serve_middle(1, 0, 1000);
    const double usual = quality_with(&model, 1, "ooooo");
    expect_near(quality_with(&sparse, 1, "ooooo"), usual + 2 * log(LAYERS), 1e-3);
    expect_near(quality_with(&dense, 1, "ooooo"), usual + 2 * log(0.2), 1e-3);
    unserve(&model);
    unserve(&sparse);
    unserve(&dense);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_further_hit_makes_a_seed_better),
        cmocka_unit_test(a_miss_counts_only_on_a_layer_that_was_read_out),
        cmocka_unit_test(a_track_cannot_stop_on_its_way_in),
        cmocka_unit_test(a_crowded_event_lengthens_the_odds),
    };
    return RUN_ON_DEVICES(tests);
}
