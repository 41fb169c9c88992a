#include "src/analysis/learning/map_learner.h"
#include "src/analysis/scoring/segments.h"
#include "tests/unit/building.h"

/* acorn's formulae in double precision, each with a bound on what single precision can make of it. */
typedef struct {
    double value[TD_MAP_TRIPLET_CUTS], slack[TD_MAP_TRIPLET_CUTS];
} measures;

typedef struct {
    double x, y, z, r, phi, eta;
} point;

static point point_of(const td_labelled_event *event, int64_t row)
{
    const double x = event->hits.x[row], y = event->hits.y[row], z = event->hits.z[row], r = hypot(x, y);
    return (point){x, y, z, r, atan2(y, x), -log(tan(atan2(r, z) / 2))};
}

static double quotient(double a, double b)
{
    return b == 0 ? 0 : a / b;
}

static void measure_doublet(point a, point b, int first, measures *m)
{
    const double dr = b.r - a.r, dphi = remainder(b.phi - a.phi, 2 * M_PI), dz_dr = quotient(b.z - a.z, dr);
    const double share = 3e-7 * (1 + quotient(b.r, fabs(dr))); /* of dr */
    const double values[] = {dr == 0 ? 0 : a.z - a.r * dz_dr, dphi, quotient(dphi, dr), a.eta - b.eta};
    const double slacks[] = {share * fabs(a.r * dz_dr) + 1e-4, 1e-6,
                             quotient(1e-6 + share * fabs(dphi), fabs(dr)), 2e-6};
    memcpy(m->value + first, values, sizeof values);
    memcpy(m->slack + first, slacks, sizeof slacks);
    m->slack[TD_MAP_DIFF_DZ_DR] += share * fabs(dz_dr);
    m->slack[TD_MAP_DIFF_DY_DX] += 1e-6 * fabs(quotient(b.y - a.y, b.x - a.x));
}

static measures measure_triplet(point a, point b, point c)
{
    measures m = {0};
    measure_doublet(a, b, TD_MAP_INNER, &m);
    measure_doublet(b, c, TD_MAP_OUTER, &m);
    m.value[TD_MAP_DIFF_DZ_DR] = quotient(b.z - a.z, b.r - a.r) - quotient(c.z - b.z, c.r - b.r);
    m.value[TD_MAP_DIFF_DY_DX] = quotient(b.y - a.y, a.x - b.x) - quotient(b.y - c.y, b.x - c.x);
    return m;
}

/* `doubt` is 1 for "may pass", and -1 for "surely passes". */
static bool passes(const td_map_row *row, const measures *m, double tolerance, int doubt)
{
    for (int cut = 0; cut < TD_MAP_TRIPLET_CUTS; cut++) {
        const double max = row->cuts[cut].max, min = row->cuts[cut].min, slack = doubt * m->slack[cut];
        if (m->value[cut] > max + tolerance * fabs(max) + slack ||
            m->value[cut] < min - tolerance * fabs(min) - slack)
            return false;
    }
    return true;
}

/* Returns how many there are. */
static int list_hits(const td_labelled_event *event, uint64_t module, int64_t *rows)
{
    int count = 0;
    for (int64_t row = 0; row < event->hits.count; row++)
        if (td_map_module_id(event->hits.volume_id[row], event->hits.layer_id[row], event->module_id[row]) ==
            module)
            rows[count++] = row;
    return count;
}

/* Tries every three hits of every row. `bounds` gets the edges that must be there, and those that may be. */
static void brute_force(const td_map_rows *map, double tolerance, const td_labelled_event *event,
                        graph bounds[2])
{
    enum { MOST_HITS = 256 };
    int64_t hits[3][MOST_HITS];
    for (const td_map_row *row = map->rows; row < map->rows + map->count; row++) {
        int counts[3];
        for (int i = 0; i < 3; i++)
            counts[i] = list_hits(event, row->modules[i], hits[i]);
        for (int n = 0; n < counts[0] * counts[1] * counts[2]; n++) {
            const int64_t a = hits[0][n % counts[0]], b = hits[1][n / counts[0] % counts[1]],
                          c = hits[2][n / counts[0] / counts[1]];
            const measures m = measure_triplet(point_of(event, a), point_of(event, b), point_of(event, c));
            for (int may = 0; a != b && b != c && may < 2; may++) {
                if (!passes(row, &m, tolerance, may ? 1 : -1))
                    continue;
                add_edge(&bounds[may], a, b);
                add_edge(&bounds[may], b, c);
            }
        }
    }
    settle(&bounds[0]);
    settle(&bounds[1]);
}

static td_map_learner learner_of(const td_labelled_event *event)
{
    td_map_learner learner = {{1, 1}};
    td_error error;
    expect_ok(
        td_map_learn(&learner, event, &(td_tensor){.dtype = TD_INT32, .data = event->module_id}, &error),
        &error);
    td_map_learner_finish(&learner);
    return learner;
}

/* Through the text format. */
static builder open_rows(const td_map_rows *map, json_t *settings)
{
    char *text = must_allocate((size_t)map->count + 1, TD_MAP_LINE_BYTES), *end = text;
    for (int32_t i = 0; i < map->count; i++, end += strlen(end))
        td_map_format(&map->rows[i], end);
    json_object_set_new(settings, "map", json_string("file"));
    const builder opened = open_builder(&td_module_map_builder, settings, text, strlen(text));
    free(text);
    return opened;
}

/* What every device shares, since the brute force is slow. */
enum { TRACKS = 70 };
static const double tolerances[] = {0, 0.2};
static struct {
    td_map_learner learner;
    td_labelled_event event, other;
    graph bounds[TD_COUNT(tolerances)][2], first_answers[TD_COUNT(tolerances)];
} shared;

static void prepare_shared(void)
{
    td_detector *detector = shipped_detector("trackml");
    td_labelled_event lesson = crowded_event(detector, 1, 600);
    shared.learner = learner_of(&lesson);
    shared.event = crowded_event(detector, 2, TRACKS);
    shared.other = crowded_event(detector, 3, 9);
    for (size_t i = 0; i < TD_COUNT(tolerances); i++)
        brute_force(&shared.learner.learnt, tolerances[i], &shared.event, shared.bounds[i]);
    td_labelled_event_free(&lesson);
    td_detector_free(detector);
}

static void agrees_with_brute_force_and_with_other_devices(void **state)
{
    (void)state;
    for (size_t i = 0; i < TD_COUNT(tolerances); i++) {
        builder map = open_rows(&shared.learner.learnt, json_pack("{sf}", "tolerance", tolerances[i]));
        const graph built = build_one(&map, &shared.event), *sure = &shared.bounds[i][0],
                    *possible = sure + 1;
        assert_true(sure->count > 500 && possible->count < sure->count * 101 / 100);
        assert_int_equal(count_missing(sure, &built), 0);
        assert_int_equal(count_missing(&built, possible), 0);
        if (shared.first_answers[i].edges)
            expect_same_graph(&shared.first_answers[i], built);
        else
            shared.first_answers[i] = built;
        close_builder(&map);
    }
    assert_true(shared.first_answers[1].count > shared.first_answers[0].count);
}

static void keeps_every_triplet_that_it_learnt_from(void **state)
{
    (void)state;
    td_map_learner learner = learner_of(&shared.other);
    builder map = open_rows(&learner.learnt, json_object());
    const graph built = build_one(&map, &shared.other);
    td_segments truth;
    td_error error;
    expect_ok(td_segments_find(&shared.other, &truth, &error), &error);
    int64_t kept = 0;
    for (size_t i = 0; i < built.count; i++)
        kept += td_label_edge(&truth, (int32_t)(built.edges[i] >> 32), (int32_t)built.edges[i]) ==
                TD_TARGET_SEGMENT;
    assert_int_equal(learner.particles, shared.other.particle_count);
    assert_int_equal(kept, truth.count);
    td_segments_free(&truth);
    free(built.edges);
    close_builder(&map);
    td_map_learner_release(&learner);
}

static td_map_row open_row(uint64_t a, uint64_t b, uint64_t c)
{
    td_map_row row = {{a, b, c}, 1};
    for (int cut = 0; cut < TD_MAP_TRIPLET_CUTS; cut++)
        row.cuts[cut] = (td_map_range){INFINITY, -INFINITY};
    return row;
}

/* Hit i is in module 1 + i % 3. */
static td_labelled_event three_modules(int64_t hits)
{
    td_labelled_event event = blank_event(hits);
    for (int64_t row = 0; row < hits; row++) {
        event.module_id[row] = 1 + (int32_t)(row % 3);
        move_hit(&event, row, 30 * event.module_id[row] + 0.01 * (double)row, 5, 0.1 * (double)row);
    }
    return event;
}

static size_t count_edges(td_map_row *rows, int32_t count, const td_labelled_event *event)
{
    builder map = open_rows(&(td_map_rows){rows, count}, json_object());
    const graph built = build_one(&map, event);
    expect_ok(built.error.code, &built.error);
    free(built.edges);
    close_builder(&map);
    return built.count;
}

static void each_cut_decides_alone(void **state)
{
    (void)state;
    td_labelled_event event = three_modules(3);
    move_hit(&event, 0, -30, 1, 12);
    move_hit(&event, 1, -71, -2, 31);
    move_hit(&event, 2, -115, -9, 47);
    const measures m = measure_triplet(point_of(&event, 0), point_of(&event, 1), point_of(&event, 2));
    for (int cut = 0; cut < TD_MAP_TRIPLET_CUTS; cut++) {
        for (int shift = -1; shift <= 1; shift++) {
            td_map_row row = open_row(1, 2, 3);
            const double width = 1e-3 * fabs(m.value[cut]), middle = m.value[cut] + 2 * shift * width;
            row.cuts[cut] = (td_map_range){(float)(middle + width), (float)(middle - width)};
            assert_int_equal(count_edges(&row, 1, &event), shift == 0 ? 2 : 0);
        }
    }
    td_labelled_event_free(&event);
}

static void zero_denominators_give_zero_and_bounds_are_inclusive(void **state)
{
    (void)state;
    td_labelled_event event = three_modules(3);
    move_hit(&event, 0, 30, 4, 10);
    move_hit(&event, 1, 30, -4, 20);
    move_hit(&event, 2, 30, 4, 40);
    td_map_row row = open_row(1, 2, 3);
    const int zeros[] = {
        TD_MAP_Z0,         TD_MAP_PHI_SLOPE, TD_MAP_OUTER + TD_MAP_Z0, TD_MAP_OUTER + TD_MAP_PHI_SLOPE,
        TD_MAP_DIFF_DZ_DR, TD_MAP_DIFF_DY_DX};
    for (size_t i = 0; i < TD_COUNT(zeros); i++)
        row.cuts[zeros[i]] = (td_map_range){0, 0};
    assert_int_equal(count_edges(&row, 1, &event), 2);
    td_labelled_event_free(&event);
}

static void a_triplet_must_pass_all_the_cuts_of_one_row(void **state)
{
    (void)state;
    td_labelled_event event = three_modules(3);
    td_map_row rows[] = {open_row(1, 2, 3), open_row(1, 2, 3), open_row(1, 2, 4), open_row(1, 2, 3)};
    rows[0].cuts[TD_MAP_INNER + TD_MAP_DPHI] = rows[1].cuts[TD_MAP_OUTER + TD_MAP_DPHI] =
        (td_map_range){2, 1};
    assert_int_equal(count_edges(rows, 3, &event), 0);
    assert_int_equal(count_edges(rows, 4, &event), 2);
    td_labelled_event_free(&event);
}

static void crowded_modules_lose_nothing_and_no_hit_joins_itself(void **state)
{
    (void)state;
    enum { EACH = 37 };
    td_labelled_event event = three_modules(3 * (int64_t)EACH);
    td_map_row rows[] = {open_row(1, 2, 3), open_row(1, 1, 2)};
    assert_int_equal(count_edges(rows, 1, &event), 2 * EACH * EACH);
    assert_int_equal(count_edges(rows + 1, 1, &event), EACH * (EACH - 1) + EACH * EACH);
    td_labelled_event_free(&event);
}

static void an_event_over_a_limit_leaves_its_batch_mates_alone(void **state)
{
    (void)state;
    td_labelled_event event = three_modules(30), other = three_modules(4), crowd = three_modules(150);
    td_map_row row = open_row(1, 2, 3);
    /* The crowd has 5000 doublets, which take 6600 to find and far more to join. */
    json_t *limits[] = {json_pack("{si}", "max_pairs", 4999), json_pack("{si}", "max_work", 6500),
                        json_pack("{si}", "max_work", 100000)};
    for (size_t i = 0; i < TD_COUNT(limits); i++) {
        builder map = open_rows(&(td_map_rows){&row, 1}, limits[i]);
        expect_independent(&map, &event, &other, &crowd, "max_work");
        close_builder(&map);
    }
    td_labelled_event_free(&event);
    td_labelled_event_free(&other);
    td_labelled_event_free(&crowd);
}

/* Its doublets take 1.3e8 comparisons to find, which is well within max_work, but falls to one warp. */
static void a_crowded_module_is_refused_before_its_work_is_done(void **state)
{
    (void)state;
    td_labelled_event crowd = three_modules(3L * 11500);
    td_map_row row = open_row(1, 2, 3);
    row.cuts[TD_MAP_INNER + TD_MAP_DPHI] = row.cuts[TD_MAP_OUTER + TD_MAP_DPHI] = (td_map_range){2, 1};
    builder map = open_rows(&(td_map_rows){&row, 1}, json_object());
    const graph refused = build_one(&map, &crowd);
    expect_refusal(refused.error.code, &refused.error, "one module's share");
    free(refused.edges);
    close_builder(&map);
    td_labelled_event_free(&crowd);
}

static void an_event_of_unknown_modules_is_refused_and_leaves_its_batch_mates_alone(void **state)
{
    (void)state;
    td_labelled_event strangers = blank_event(5000);
    builder map = open_rows(&shared.learner.learnt, json_object());
    expect_independent(&map, &shared.event, &shared.other, &strangers,
                       "no hit is in a module of the model's map");
    close_builder(&map);
    td_labelled_event_free(&strangers);
}

static void lack_of_memory_is_reported(void **state)
{
    (void)state;
    td_labelled_event event = three_modules(6);
    td_map_row row = open_row(1, 2, 3);
    builder map = open_rows(&(td_map_rows){&row, 1}, json_object());
    expect_clean_failures(&map, &event);
    close_builder(&map);
    td_labelled_event_free(&event);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_brute_force_and_with_other_devices),
        cmocka_unit_test(keeps_every_triplet_that_it_learnt_from),
        cmocka_unit_test(each_cut_decides_alone),
        cmocka_unit_test(zero_denominators_give_zero_and_bounds_are_inclusive),
        cmocka_unit_test(a_triplet_must_pass_all_the_cuts_of_one_row),
        cmocka_unit_test(crowded_modules_lose_nothing_and_no_hit_joins_itself),
        cmocka_unit_test(an_event_over_a_limit_leaves_its_batch_mates_alone),
        cmocka_unit_test(a_crowded_module_is_refused_before_its_work_is_done),
        cmocka_unit_test(an_event_of_unknown_modules_is_refused_and_leaves_its_batch_mates_alone),
        cmocka_unit_test(lack_of_memory_is_reported),
    };
    prepare_shared();
    return RUN_ON_DEVICES(tests);
}
