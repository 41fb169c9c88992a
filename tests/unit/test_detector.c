#include "kernels/fit/dead.h"
#include "src/detector/locator.h"
#include "src/device/cpu.h"
#include "src/fit/fitter.h"
#include "src/simulation/random.h"
#include "src/simulation/simulate.h"
#include "tests/unit/events.h"

/* `text` is JSON with single quotes. */
static td_code parse(const char *text, td_detector **detector, td_error *error)
{
    char json[1024];
    snprintf(json, sizeof json, "%s", text);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *object = json_loads(json, 0, NULL);
    assert_non_null(object);
    const td_code code = td_detector_parse(object, NULL, detector, error);
    json_decref(object);
    return code;
}

#define WITH_VOLUME(keys) "{'format': 1, 'field': [[0, 2]], 'volumes': [{'volume_id': 1, " keys "}]}"
#define BARREL "'shape': 'barrel', 'r': [30, 32], 'z': [-9, 9], "
#define TWO_LAYERS(keys)                                                                                     \
    "{'format': 1, " keys ", 'volumes': [{'volume_id': 1, 'layers': [{" BARREL                               \
    "'layer_id': 1}, {'shape': 'disc', 'r': [30, 90], 'z': [99, 99], 'layer_id': 2}]}]}"
#define WITH_DEAD(keys) TWO_LAYERS("'field': [[0, 2]], 'dead_modules': [{'volume_id': 1, " keys "}]")
#define WITH_MAP(keys) TWO_LAYERS("'field_map': {'r': [0, 100], " keys "}")

static void layers_inherit_from_their_volume_and_are_mirrored(void **state)
{
    (void)state;
    td_detector *detector = NULL;
    td_error error;
    expect_ok(
        parse(WITH_VOLUME(
                  "'mirror_volume_id': 0, 'shape': 'disc', 'sensor': 'strip', 'r': [30, 90], 'noise': 5, "
                  "'layers': [{'layer_id': 2, 'z': [100, 104], 'mirror_layer_id': 7}, "
                  "{'layer_id': 3, 'z': [200, 204], 'noise': 6}]"),
              &detector, &error),
        &error);
    assert_int_equal(detector->layer_count, 4);
    const td_detector_layer *mirror = &detector->layers[td_detector_find_layer(detector, 0, 7)];
    assert_true(mirror->z_min == -104 && mirror->z_max == -100 && mirror->r_max == 90 && mirror->noise == 5);
    assert_false(mirror->is_barrel || mirror->is_pixel);
    assert_true(detector->layers[td_detector_find_layer(detector, 0, 3)].noise == 6);
    const int32_t absent[][2] = {{0, 2}, {1, 7}, {2, 2}, {1, 8}, {-1, 2}, {1, INT32_MIN}, {INT32_MAX, 2}};
    for (size_t i = 0; i < TD_COUNT(absent); i++)
        assert_int_equal(td_detector_find_layer(detector, absent[i][0], absent[i][1]), -1);
    td_detector_free(detector);
}

static void faults_in_a_file_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'format': 2}", "'format' must be 1"},
        {"{'format': 1, 'volumes': []}", "'field' is missing"},
        {"{'format': 1, 'field': [], 'volumes': []}", "'field' must list"},
        {"{'format': 1, 'field': [[5, 2], [5, 1]], 'volumes': []}", "field[1]: |z| must rise"},
        {"{'format': 1, 'field': [[0, 2]], 'volumes': []}", "no layers"},
        {"{'format': 1, 'field': [[0, 2]], 'volumes': [], 'collisions': {'pt': 1}}",
         "collisions: unknown key 'pt'"},
        {"{'format': 1, 'field': [[0, 2]], 'volumes': [], 'supports': [{'noise': 1}]}",
         "supports[0]: unknown key 'noise'"},
        {WITH_VOLUME(BARREL "'layers': [{'layer_id': 1, 'radius': 3}]"),
         "volumes[0]: layers[0]: unknown key 'radius'"},
        {WITH_VOLUME(BARREL "'layers': [{}]"), "'layer_id' is missing"},
        {WITH_VOLUME(BARREL "'layers': [{'layer_id': 1}, {'layer_id': 1}]"), "two layers have"},
        {WITH_VOLUME(BARREL "'layers': [{'layer_id': 1, 'z': [9, -9]}]"), "'z' must be given"},
        {WITH_VOLUME("'shape': 'disc', 'layers': [{'layer_id': 1, 'z': [8, 9]}]"), "'r' must be given"},
        {WITH_VOLUME("'layers': [{'layer_id': 1}]"), "'shape' is missing"},
        {WITH_VOLUME(BARREL "'layers': [{'layer_id': 1, 'strip_rings': [{'modules': 8}]}]"),
         "only a disc has"},
        {WITH_VOLUME("'strip_rings': [{'modules': 8}, {'modules': 9}], 'layers': []"),
         "strip_rings[0]: key 'max_r' is missing"},
        {WITH_VOLUME("'strip_rings': [{'modules': 8, 'max_r': 9}, {'modules': 9, 'max_r': 9}], 'layers': []"),
         "strip_rings[1]: 'max_r' must be above"},
        {WITH_DEAD("'layer_id': 3"), "dead_modules[0]: the detector has no layer 3"},
        {WITH_DEAD("'layer_id': 1, 'r': [1, 2]"), "'z' in a barrel"},
        {WITH_DEAD("'layer_id': 1, 'phi': [0, 90]"), "'phi' must be"},
        {WITH_DEAD("'layer_id': 1, 'module_ids': [1]"), "needs the detector's 'module_table'"},
        {WITH_MAP("'z': [0, 9], 'bz': [[2, 2]]"), "field_map: 'bz' must have 2 to"},
        {WITH_MAP("'z': [0, 9], 'bz': [[2, 2], [2]]"), "bz[1]"},
        {WITH_MAP("'z': [9, 0], 'bz': [[2, 2], [2, 2]]"), "'z' must be [least, greatest]"},
        {WITH_MAP("'z': [0, 9], 'bz': [[2, 2], [2, 2]], 'br': []"), "as many rows"},
        {TWO_LAYERS("'field': [[0, 2]], 'field_map': {}"), "not both"},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        td_detector *detector = NULL;
        td_error error;
        expect_refusal(parse(cases[i][0], &detector, &error), &error, cases[i][1]);
        assert_null(detector);
    }
}

static void the_field_is_interpolated(void **state)
{
    (void)state;
    td_detector *detector = shipped_detector("trackml");
    for (int z = -1100; z <= 1100; z += 50)
        expect_near(td_detector_field(detector, 0, (float)z), 2 * (1 - pow(z / 4000.0, 2)), 0.005);
    assert_true(td_detector_field(detector, 0, 1e6F) == td_detector_field(detector, 0, 3000));
    td_detector_free(detector);
}

/* A detector, as the host and the kernels see it. */
typedef struct {
    td_detector *detector;
    td_device *cpu;
    td_placed_fitter *fitter;
    const td_fit_geometry *geometry;
} placed;

static placed place(const char *text)
{
    placed own = {0};
    td_error error;
    td_fitter fitter;
    expect_ok(parse(text, &own.detector, &error), &error);
    expect_ok(td_cpu_open(NULL, 1, &own.cpu, &error), &error);
    expect_ok(td_fitter_load(&fitter, own.detector, NULL, &error), &error);
    expect_ok(td_fitter_place(&fitter, own.cpu, &own.fitter, &error), &error);
    own.geometry = td_fitter_geometry(own.fitter);
    return own;
}

static void release(placed *own)
{
    td_fitter_evict(own->cpu, own->fitter);
    own->cpu->ops->close(own->cpu);
    td_detector_free(own->detector);
}

static void a_field_map_is_interpolated_alike_everywhere(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        float r, z, tesla;
    } cases[] = {
        {WITH_MAP("'z': [0, 200], 'bz': [[2, 3], [1, 2], [0, 0]]"), 25, -50, 1.75F},
        {WITH_MAP("'z': [0, 200], 'bz': [[2, 3], [1, 2], [0, 7]]"), 1e9F, 1e9F, 7},
        {WITH_MAP("'z': [0, 200], 'bz': [[2, 3], [1, 2], [0, 7]]"), NAN, NAN, 2},
        {WITH_MAP("'z': [-100, 100], 'bz': [[2, 3], [1, 2], [0, 0]]"), 100, -50, 2.5F},
        {WITH_MAP("'z': [0, 200], 'bz': [[2, 2], [2, 2]], 'br': [[0, 0], [0, 0.1]]"), 0, 200, 1.8F},
        {TWO_LAYERS("'field': [[0, 2], [100, 1]]"), 70, -25, 1.75F},
    };
    for (size_t i = 0; i < TD_COUNT(cases); i++) {
        placed own = place(cases[i].text);
        expect_near(td_detector_field(own.detector, cases[i].r, cases[i].z), cases[i].tesla, 1e-5);
        expect_near(td_field_at_rz(own.geometry, td_splat(cases[i].r), td_splat(cases[i].z))[0],
                    cases[i].tesla, 1e-5);
        release(&own);
    }
}

#define DEAD_PATCHES                                                                                         \
    WITH_DEAD("'layer_id': 2, 'phi': [3, -3], 'r': [40, 60]}, {'volume_id': 1, 'layer_id': 1, 'z': [2, "     \
              "5]}, {'volume_id': 1, 'layer_id': 2, 'phi': [-2, 2], 'r': [70, 80]")

static bool is_in_dead_patches(int layer, double r, double phi, double z, double margin)
{
    if (layer == 0)
        return fabs(z - 3.5) < 1.5 + margin;
    const double turn = asin(margin / r);
    return (fabs(phi) > 3 - turn && fabs(r - 50) < 10 + margin) ||
           (fabs(phi) < 2 + turn && fabs(r - 75) < 5 + margin);
}

static void kernels_find_dead_patches_within_a_margin(void **state)
{
    (void)state;
    placed own = place(DEAD_PATCHES);
    td_random random = {1};
    for (int trial = 0; trial < 2000; trial++) {
        const float margin = (float)(trial % 3);
        td_points points;
        td_vi layers;
        uint32_t expected = 0;
        for (int element = 0; element < TD_ELEMENTS; element++) {
            const double r = td_random_uniform(&random, 30, 90),
                         phi = td_random_uniform(&random, -M_PI, M_PI);
            points.x[element] = (float)(r * cos(phi));
            points.y[element] = (float)(r * sin(phi));
            points.z[element] = (float)td_random_uniform(&random, -9, 9);
            layers[element] = td_random_chance(&random, 0.7);
            expected |= (uint32_t)is_in_dead_patches(layers[element], r, phi, points.z[element], margin)
                        << element;
        }
        assert_int_equal(
            td_mask_bits(td_on_dead_module(own.geometry, layers, points, td_splat(margin), td_splat(margin))),
            expected);
    }
    release(&own);
}

static void the_simulator_loses_just_the_hits_on_dead_patches(void **state)
{
    (void)state;
    int64_t counts[2][2] = {{0}}; /* without and with the patches; outside and inside them */
    for (int i = 0; i < 2; i++) {
        td_detector *detector = NULL;
        td_labelled_event event;
        td_error error;
        expect_ok(parse(i ? DEAD_PATCHES : TWO_LAYERS("'field': [[0, 2]]"), &detector, &error), &error);
        detector->layers[1].noise = 500;
        expect_ok(td_simulate_event(detector, &(td_simulation){1, .effects = TD_NOISE}, 50, &event, &error),
                  &error);
        const td_hit_columns *hits = &event.hits;
        for (int64_t row = 0; row < hits->count; row++)
            counts[i][is_in_dead_patches(hits->layer_id[row] - 1, hypotf(hits->x[row], hits->y[row]),
                                         atan2f(hits->y[row], hits->x[row]), hits->z[row], 0)]++;
        td_labelled_event_free(&event);
        td_detector_free(detector);
    }
    assert_true(counts[0][1] > 50 && counts[1][1] == 0);
    assert_int_equal(counts[0][0], counts[1][0]);
}

/* Rows are checked in blocks, so the fault is tried in every row. */
static void a_stray_hit_is_found_in_any_row(void **state)
{
    (void)state;
    enum { ROWS = 100 };
    static const struct {
        float x, z;
        int32_t volume, layer;
        const char *words;
    } faults[] = {{7.2F, 0, 8, 4, "must be in mm"}, {116, 0, 8, 4, "far from"},
                  {72, 520, 8, 4, "far from"},      {72, NAN, 8, 4, "far from"},
                  {72, 0, 8, 6, "far from"},        {72, 0, 8, 5, "no such layer"},
                  {72, 0, -8, 4, "no such layer"}};
    td_detector *detector = shipped_detector("trackml");
    float x[ROWS], y[ROWS] = {0}, z[ROWS];
    int32_t volume[ROWS], layer[ROWS];
    const td_hit_columns hits = {x, y, z, volume, layer, ROWS};
    td_error error;
    for (size_t i = 0; i < TD_COUNT(faults) * ROWS; i++) {
        for (int row = 0; row < ROWS; row++) {
            x[row] = 72;
            z[row] = 490;
            volume[row] = 8;
            layer[row] = 4;
        }
        expect_ok(td_detector_check_hits(detector, &hits, &error), &error);
        const size_t row = i % ROWS, fault = i / ROWS;
        x[row] = faults[fault].x;
        z[row] = faults[fault].z;
        volume[row] = faults[fault].volume;
        layer[row] = faults[fault].layer;
        char place[32];
        snprintf(place, sizeof place, "in row %zu ", row);
        const td_code code = td_detector_check_hits(detector, &hits, &error);
        expect_refusal(code, &error, place);
        expect_refusal(code, &error, faults[fault].words);
    }
    expect_ok(td_detector_check_hits(detector, &(td_hit_columns){0}, &error), &error);
    td_detector_free(detector);
}

/* The distance from a layer's extents, or infinity if the layer would refuse the hit. */
static float gap_from(const td_detector_layer *layer, float r, float z)
{
    const td_envelope envelope = td_layer_envelope(layer);
    return TD_IS_INSIDE(envelope, r * r, z) ? hypotf(r - fminf(fmaxf(r, layer->r_min), layer->r_max),
                                                     z - fminf(fmaxf(z, layer->z_min), layer->z_max))
                                            : INFINITY;
}

static void the_locator_finds_the_nearest_layer(void **state)
{
    (void)state;
    static const char *const names[] = {"trackml", "itk", "odd", "cms", "belle2"};
    td_random random = {1};
    for (size_t name = 0; name < TD_COUNT(names); name++) {
        td_detector *detector = shipped_detector(names[name]);
        td_locator *locator = td_locator_new(detector);
        assert_non_null(locator);
        for (int trial = 0; trial < 5000; trial++) {
            const td_detector_layer *near = &detector->layers[trial % detector->layer_count];
            const float r = fabsf((float)td_random_uniform(&random, near->r_min - 20, near->r_max + 20)),
                        z = (float)td_random_uniform(&random, near->z_min - 20, near->z_max + 20);
            float least = INFINITY;
            for (int layer = 0; layer < detector->layer_count; layer++)
                least = fminf(least, gap_from(&detector->layers[layer], r, z));
            const int found = td_locator_find(locator, 0, -r, z);
            assert_int_equal(found < 0, isinf(least) != 0);
            if (found >= 0)
                expect_near(gap_from(&detector->layers[found], r, z), least, 1e-3);
        }
        assert_int_equal(td_locator_find(locator, NAN, 0, 0), -1);
        free(locator);
        td_detector_free(detector);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_inherit_from_their_volume_and_are_mirrored),
        cmocka_unit_test(faults_in_a_file_are_named),
        cmocka_unit_test(the_field_is_interpolated),
        cmocka_unit_test(a_field_map_is_interpolated_alike_everywhere),
        cmocka_unit_test(kernels_find_dead_patches_within_a_margin),
        cmocka_unit_test(the_simulator_loses_just_the_hits_on_dead_patches),
        cmocka_unit_test(a_stray_hit_is_found_in_any_row),
        cmocka_unit_test(the_locator_finds_the_nearest_layer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
