/* A survey recovers the errors, material, beam, field and dead regions of a simulated detector, with or
 * without truth. */
#include "src/analysis/linear.h"
#include "src/analysis/survey/survey.h"
#include "src/detector/file.h"
#include "src/simulation/simulate.h"
#include "tests/unit/events.h"

enum { EVENTS = 2, PILEUP = 70 };
enum { PIXELS = 0, DISCS = 5, STRIPS = 13 }; /* the first layer of each sort */

/* Nothing in it is what a survey would assume. */
static const char description[] =
    "{\"format\": 1, \"field\": [[0, -3]], \"beam_spot\": [1.2, -0.8, 20], \"beam_size\": [0.01, 0.01, 30],"
    " \"collisions\": {\"max_eta\": 2.7, \"min_pt\": 0.5, \"particles\": 14, \"secondaries\": 0},"
    " \"supports\": [{\"shape\": \"barrel\", \"r\": [290, 290], \"z\": [-1000, 1000], \"material\": 0.06}],"
    " \"volumes\": ["
    "  {\"volume_id\": 1, \"shape\": \"barrel\", \"z\": [-400, 400], \"resolution\": [0.03, 0.05], "
    "\"material\": 0.012,"
    "   \"efficiency\": 0.96, \"overlap\": 0.25, \"layers\": [{\"layer_id\": 0, \"r\": [34, 38]},"
    "   {\"layer_id\": 1, \"r\": [68, 72]}, {\"layer_id\": 2, \"r\": [108, 112], \"material\": 0.04},"
    "   {\"layer_id\": 3, \"r\": [148, 152]}, {\"layer_id\": 4, \"r\": [188, 192]}]},"
    "  {\"volume_id\": 2, \"mirror_volume_id\": 3, \"shape\": \"disc\", \"r\": [40, 190], \"resolution\": "
    "[0.025, 0.025],"
    "   \"overlap\": 0.2, \"layers\": [{\"layer_id\": 0, \"z\": [457, 463]}, {\"layer_id\": 1, \"z\": [557, "
    "563]},"
    "   {\"layer_id\": 2, \"z\": [677, 683]}, {\"layer_id\": 3, \"z\": [817, 823]}]},"
    "  {\"volume_id\": 4, \"shape\": \"barrel\", \"sensor\": \"strip\", \"z\": [-1000, 1000], "
    "\"resolution\": [0.06, 0.7],"
    "   \"overlap\": 0.2, \"layers\": [{\"layer_id\": 0, \"r\": [386, 394]}, {\"layer_id\": 1, \"r\": [496, "
    "504]},"
    "   {\"layer_id\": 2, \"r\": [616, 624]}]}]}";

typedef struct {
    td_detector *real;
    td_survey_event events[EVENTS];
    td_survey survey;
} scene;

/* The detector, with the keys of `changes` in place of its own. */
static scene simulate(const char *changes)
{
    scene made = {0};
    td_error error;
    json_t *file = json_loads(description, 0, NULL);
    assert_int_equal(json_object_update_new(file, json_loads(changes, 0, NULL)), 0);
    expect_ok(td_detector_parse(file, NULL, &made.real, &error), &error);
    json_decref(file);
    for (int i = 0; i < EVENTS; i++)
        expect_ok(td_simulate_event(made.real, &(td_simulation){7, (uint64_t)i, TD_ALL_EFFECTS}, PILEUP,
                                    &made.events[i].labelled, &error),
                  &error);
    return made;
}

static void forget_truth(scene *own, bool keeps_particles)
{
    for (td_survey_event *event = own->events; event < own->events + EVENTS; event++) {
        td_labelled_event *labelled = &event->labelled;
        free(labelled->true_hits);
        labelled->true_hits = NULL;
        if (keeps_particles)
            continue;
        free(labelled->particle_id);
        free(labelled->particles);
        *labelled = (td_labelled_event){labelled->hits, labelled->hit_id, .module_id = labelled->module_id};
    }
}

/* Returns the detector as its file would have it. `tesla` is 0 if the user gives no field. */
static const td_detector *measure(scene *own, float tesla)
{
    td_error error;
    const td_survey_input input = {own->events, EVENTS, .has_field = tesla != 0, tesla != 0 ? tesla : 2};
    expect_ok(td_survey_detector(&input, &own->survey, &error), &error);
    json_t *file = td_survey_describe(own->survey.detector);
    td_detector_free(own->survey.detector);
    expect_ok(td_detector_parse(file, NULL, &own->survey.detector, &error), &error);
    json_decref(file);
    return own->survey.detector;
}

static void release(scene *own)
{
    for (int i = 0; i < EVENTS; i++)
        td_labelled_event_free(&own->events[i].labelled);
    td_survey_release(&own->survey);
    td_detector_free(own->real);
}

static void check_layers(const scene *own)
{
    const td_detector_layer *real = own->real->layers, *found = own->survey.detector->layers;
    assert_int_equal(own->survey.detector->layer_count, own->real->layer_count);
    for (int i = 0; i < own->real->layer_count; i++) {
        const double share = real[i].volume_id == 1 ? 0.15 : 0.35; /* fewer tracks cross the others */
        assert_true(found[i].is_pixel == real[i].is_pixel && found[i].is_barrel == real[i].is_barrel);
        expect_near(found[i].resolution[0], real[i].resolution[0], share * real[i].resolution[0]);
        expect_near(found[i].resolution[1], real[i].resolution[1], share * real[i].resolution[1]);
        expect_near(found[i].overlap, real[i].overlap, 0.08);
    }
    expect_near(found[PIXELS + 1].depth_error, 0, 0.02);
    expect_near(found[PIXELS + 1].efficiency, 0.96, 0.02);
    expect_near(found[DISCS + 1].efficiency, 1, 0.02);
    expect_near(found[PIXELS + 1].material, 0.012, 0.007);
    expect_near(found[PIXELS + 2].material, 0.04, 0.012);
    expect_near(found[STRIPS + 1].material, 0.02, 0.007);
    for (int direction = 0; direction < TD_DIRECTIONS; direction++)
        expect_near(td_pull_width(&own->survey.pulls[1][direction]), 1, 0.06);
}

static void check_the_rest(const td_detector *found)
{
    assert_null(found->field_map.tesla);
    expect_near(found->field[0][1], -3, 0.015);
    expect_near(found->beam_spot[0], 1.2, 0.01);
    expect_near(found->beam_spot[1], -0.8, 0.01);
    expect_near(found->beam_spot[2], 20, 8);
    expect_near(found->beam_size[2], 30, 7);
    assert_int_equal(found->dead_count, 0);
    double tube = 0; /* its material where the beam points at it, from the pieces on either side of z = 0 */
    for (const td_detector_layer *piece = found->supports; piece < found->supports + found->support_count;
         piece++)
        tube += piece->is_barrel && fabsf(piece->z_min + piece->z_max) < 200 ? piece->material / 2 : 0;
    expect_near(tube, 0.06, 0.025);
}

static void true_tracks_show_the_whole_detector(void **state)
{
    (void)state;
    scene own = simulate("{}");
    forget_truth(&own, true);
    check_the_rest(measure(&own, 0));
    check_layers(&own);
    assert_true(own.survey.has_truth && !own.survey.is_field_assumed);
    release(&own);
}

static void hits_alone_show_all_but_the_strength_of_the_field(void **state)
{
    (void)state;
    scene own = simulate("{}");
    forget_truth(&own, false);
    const td_detector *found = measure(&own, -3);
    check_the_rest(found);
    check_layers(&own);
    assert_false(own.survey.has_truth);

    td_labelled_event again;
    td_error error;
    expect_ok(td_simulate_event(found, &(td_simulation){.effects = TD_ALL_EFFECTS}, TD_USUAL_PILEUP, &again,
                                &error),
              &error);
    expect_near((double)again.hits.count / (double)own.events[0].labelled.hits.count, 1, 0.25);
    td_labelled_event_free(&again);
    release(&own);
}

static void hits_alone_show_the_shape_of_the_field(void **state)
{
    (void)state;
    scene own = simulate("{\"field\": [[0, 3], [300, 2.9], [600, 2.6], [900, 2.1]]}");
    forget_truth(&own, false);
    const td_detector *found = measure(&own, 3);
    expect_near(td_detector_field(found, 0, 0), 3, 0.001);
    expect_near(td_detector_field(found, 150, 600), 2.6, 0.1);
    expect_near(td_detector_field(found, 450, -750), 2.35, 0.1);
    release(&own);
}

static void shifted_modules_widen_the_errors_and_stay_pixels(void **state)
{
    (void)state;
    const double shift = 0.1; /* mm, along each axis */
    scene own = simulate("{}");
    forget_truth(&own, false);
    for (int i = 0; i < EVENTS; i++) {
        const td_labelled_event *event = &own.events[i].labelled;
        float *axes[] = {(float *)event->hits.x, (float *)event->hits.y, (float *)event->hits.z};
        for (int64_t row = 0; row < event->hits.count; row++) {
            const int64_t module =
                (event->hits.volume_id[row] * 8 + event->hits.layer_id[row]) * 1000 + event->module_id[row];
            td_random random = td_event_random(
                &(td_simulation){(uint64_t)module, (uint64_t)(int64_t)floorf(axes[2][row] / 50)});
            for (int axis = 0; axis < 3; axis++)
                axes[axis][row] += (float)td_random_normal(&random, shift);
        }
    }
    const td_detector_layer *layer = &measure(&own, -3)->layers[PIXELS + 1];
    assert_true(layer->is_pixel);
    expect_near(layer->resolution[0], hypot(shift, 0.03), 0.02);
    expect_near(layer->resolution[1], hypot(shift, 0.05), 0.025);
    expect_near(layer->depth_error, shift, 0.025);
    release(&own);
}

static void a_dead_region_is_found_and_costs_no_efficiency(void **state)
{
    (void)state;
    scene own = simulate(
        "{\"dead_modules\": [{\"volume_id\": 1, \"layer_id\": 1, \"phi\": [2.6, -2.8], \"z\": [-60, 90]}]}");
    forget_truth(&own, false);
    const td_detector *found = measure(&own, -3);
    assert_in_range(found->dead_count, 1, 2);
    for (const td_dead_patch *patch = found->dead; patch < found->dead + found->dead_count; patch++)
        assert_int_equal(patch->layer, PIXELS + 1);
    assert_true(td_detector_is_dead(found, PIXELS + 1, TD_NO_MODULE, (float[]){-70, 20, -40}));
    assert_true(td_detector_is_dead(found, PIXELS + 1, TD_NO_MODULE, (float[]){-70, -15, 70}));
    assert_false(td_detector_is_dead(found, PIXELS + 1, TD_NO_MODULE, (float[]){-50, 50, 0}));
    assert_false(td_detector_is_dead(found, PIXELS + 1, TD_NO_MODULE, (float[]){-70, 0, 130}));
    expect_near(found->layers[PIXELS + 1].efficiency, 0.96, 0.02);
    release(&own);
}

static void any_positive_system_is_solved_and_no_other(void **state)
{
    (void)state;
    enum { MOST = 11 };
    td_random random = {5};
    for (int size = 1; size <= MOST; size++) {
        double rows[MOST][2 * MOST], matrix[MOST * MOST], right[MOST], vector[MOST];
        for (int i = 0; i < size; i++) {
            right[i] = td_random_normal(&random, 1);
            for (int j = 0; j < 2 * MOST; j++)
                rows[i][j] = td_random_normal(&random, 1);
        }
        for (int at = 0; at < size * size; at++)
            matrix[at] = td_dot(rows[at / size], rows[at % size], 2 * MOST);
        for (int i = 0; i < size; i++)
            vector[i] = td_dot(matrix + (ptrdiff_t)i * size, right, size);
        assert_true(td_solve_symmetric(matrix, size, vector));
        for (int i = 0; i < size; i++)
            expect_near(vector[i], right[i], 1e-10);
    }
    assert_false(td_cholesky((double[]){1, 2, 2, 1}, 2));
    assert_false(td_cholesky((double[]){NAN}, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(true_tracks_show_the_whole_detector),
        cmocka_unit_test(hits_alone_show_all_but_the_strength_of_the_field),
        cmocka_unit_test(hits_alone_show_the_shape_of_the_field),
        cmocka_unit_test(shifted_modules_widen_the_errors_and_stay_pixels),
        cmocka_unit_test(a_dead_region_is_found_and_costs_no_efficiency),
        cmocka_unit_test(any_positive_system_is_solved_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
