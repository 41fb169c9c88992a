#include "tests/unit/events.h"

/* `text` is JSON with single quotes. */
static td_code parse(const char *text, td_detector **detector, td_error *error)
{
    char json[512];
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
    expect_near(td_detector_field(detector, 0, 1e6F), 0.2, 1e-6);
    td_detector_free(detector);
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_inherit_from_their_volume_and_are_mirrored),
        cmocka_unit_test(faults_in_a_file_are_named),
        cmocka_unit_test(the_field_is_interpolated),
        cmocka_unit_test(a_stray_hit_is_found_in_any_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
