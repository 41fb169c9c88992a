/* The pixel_hits kind, against a flood fill, on every device. */
#include "src/cells/clusterer.h"
#include "src/simulation/random.h"
#include "tests/support/served.h"
#include "tests/unit/devices.h"
#include "tests/unit/events.h"

enum { ROWS = 20, COLUMNS = 30, MODULES = 2, MOST = 2 * MODULES * ROWS * COLUMNS };

/* Pixel modules 0 and 1, with u along y and v along z; and the stereo pair 5 and 6. */
static const char table[] =
    "volume_id,layer_id,module_id,cx,cy,cz,rot_xu,rot_yu,rot_zu,rot_xv,rot_yv,rot_zv,rot_xw,rot_yw,rot_zw,"
    "module_minhu,module_maxhu,module_hv,pitch_u,pitch_v,partner_id\n"
    "8,2,0,32,0,0,0,1,0,0,0,1,1,0,0,1,1,3,0.1,0.2,-1\n"
    "8,2,1,32,0,10,0,1,0,0,0,1,1,0,0,1,1,3,0.1,0.2,-1\n"
    "17,2,5,819,0,0,0,1,0,0,0,1,1,0,0,200,200,50,0.1,100,6\n"
    "17,2,6,821,0,0,0,0.9992,0.04,0,-0.04,0.9992,1,0,0,200,200,50,0.1,100,5\n";

typedef struct {
    int32_t ids[TD_CELL_CHARGE][2 * MOST];
    float charge[2 * MOST];
    int count;
    td_tensor inputs[TD_CELL_INPUTS];
} cell_list;

static served serve(void)
{
    char path[PATH_MAX], absolute[PATH_MAX];
    return serve_settings(json_pack("{si ss ss ss}", "format", 1, "kind", "pixel_hits", "detector",
                                    realpath(shipped_detector_path("trackml", path), absolute), "modules",
                                    "weights"),
                          table, strlen(table), test_device());
}

static void add(cell_list *cells, int module, int row, int column, float charge)
{
    const int32_t ids[] = {module < MODULES ? 8 : 17, 2, module, row, column};
    for (int i = 0; i < TD_CELL_CHARGE; i++)
        cells->ids[i][cells->count] = ids[i];
    cells->charge[cells->count++] = charge;
}

static td_event event_of(cell_list *cells)
{
    for (int i = 0; i < TD_CELL_INPUTS; i++)
        cells->inputs[i] = (td_tensor){td_cell_inputs[i].name,
                                       td_cell_inputs[i].dtype,
                                       1,
                                       {cells->count},
                                       i == TD_CELL_CHARGE ? (void *)cells->charge : cells->ids[i]};
    return (td_event){cells->inputs, TD_CELL_INPUTS};
}

static float value(const td_event *event, int slot, int hit)
{
    return ((const float *)event->outputs[slot].data)[hit];
}

typedef struct {
    double charge, y, z;
    int low, high;
} blob;

static void flood(float grid[ROWS][COLUMNS], int row, int column, blob *sums)
{
    if (row < 0 || row >= ROWS || column < 0 || column >= COLUMNS || grid[row][column] == 0)
        return;
    const double charge = grid[row][column];
    grid[row][column] = 0;
    *sums = (blob){sums->charge + charge, sums->y + charge * (0.1 * row - 0.95),
                   sums->z + charge * (0.2 * column - 2.9), TD_MIN(sums->low, column),
                   TD_MAX(sums->high, column)};
    for (int step = 0; step < 9; step++)
        flood(grid, row + step / 3 - 1, column + step % 3 - 1, sums);
}

static void expect_flooded(float grids[MODULES][ROWS][COLUMNS], const td_event *event)
{
    int hit = 0;
    for (int at = 0; at < MODULES * ROWS * COLUMNS; at++) {
        const int module = at / (ROWS * COLUMNS);
        blob sums = {.low = COLUMNS};
        flood(grids[module], at / COLUMNS % ROWS, at % COLUMNS, &sums);
        if (sums.charge == 0)
            continue;
        assert_true(hit < event->outputs[TD_HIT_X].shape[0]);
        expect_near(value(event, TD_HIT_Y, hit), sums.y / sums.charge, 1e-5);
        expect_near(value(event, TD_HIT_Z, hit), 10 * module + sums.z / sums.charge, 1e-5);
        expect_near(value(event, TD_HIT_CLUSTER_WIDTH, hit), 0.2 * (sums.high - sums.low + 1), 1e-5);
        expect_near(value(event, TD_HIT_VAR_Z, hit), 0.2 * 0.2 / 12, 1e-8);
        hit++;
    }
    assert_int_equal(hit, event->outputs[TD_HIT_X].shape[0]);
}

/* The second event has the first one's cells shuffled, and some again with less charge. */
static void clusters_match_a_flood_fill_in_any_order(void **state)
{
    (void)state;
    static const double occupancies[] = {0, 0.05, 0.2, 0.35, 0.45, 0.7, 1};
    static cell_list cells[2];
    served model = serve();
    td_random random = {7};
    for (size_t trial = 0; trial < TD_COUNT(occupancies); trial++) {
        float grids[MODULES][ROWS][COLUMNS] = {0};
        cells[0].count = cells[1].count = 0;
        for (int pass = 0; pass < 3; pass++)
            for (int i = 0; i < MOST / 2; i++) {
                const int at = pass == 0 ? i : i * 373 % (MOST / 2);
                const int module = at / (ROWS * COLUMNS), row = at / COLUMNS % ROWS, column = at % COLUMNS;
                float *charge = &grids[module][row][column];
                if (pass == 0 && td_random_chance(&random, occupancies[trial]))
                    *charge = (float)td_random_uniform(&random, 0.01, 1);
                if (*charge > 0 && (pass != 1 || i % 3 == 0))
                    add(&cells[pass > 0], module, row, column, pass == 1 ? *charge / 2 : *charge);
            }
        td_event events[] = {event_of(&cells[0]), event_of(&cells[1])};
        run_batch(&model, events, 2);
        expect_ok(events[0].error.code, &events[0].error);
        expect_ok(events[1].error.code, &events[1].error);
        expect_flooded(grids, &events[0]);
        td_event hits[] = {events[0], events[1]};
        hits[0].output_count = hits[1].output_count = TD_CELL_CLUSTER;
        assert_true(same_outputs(&hits[0], &hits[1]));
        td_event_release(&events[0]);
        td_event_release(&events[1]);
    }
    unserve(&model);
}

static void bad_events_leave_their_batch_mates_alone(void **state)
{
    (void)state;
    static cell_list cells[4];
    memset(cells, 0, sizeof cells);
    add(&cells[0], 3, 0, 0, 1);
    add(&cells[1], 0, ROWS, 0, 1);
    for (int row = 0; row < 2400; row += 2) {
        add(&cells[2], 5, row, 0, 1);
        add(&cells[2], 6, row, 0, 1);
    }
    add(&cells[3], 1, 0, 0, 0);
    add(&cells[3], 1, 1, 1, 0);
    add(&cells[3], 5, 2000, 0, 1); /* y = 0.05 */
    add(&cells[3], 6, 2010, 0, 1); /* u = 1.05 */
    add(&cells[3], 6, 2100, 0, 1); /* crosses far beyond the end */
    served model = serve();
    td_event events[] = {event_of(&cells[0]), event_of(&cells[1]), event_of(&cells[2]), event_of(&cells[3])};
    run_batch(&model, events, TD_COUNT(events));
    expect_refusal(events[0].error.code, &events[0].error, "no such module");
    expect_refusal(events[1].error.code, &events[1].error, "outside its module of 20 rows");
    expect_refusal(events[2].error.code, &events[2].error, "1440000 pairs of clusters");
    expect_ok(events[3].error.code, &events[3].error);
    assert_int_equal(events[3].outputs[TD_HIT_X].shape[0], 2);
    expect_near(value(&events[3], TD_HIT_Y, 0), -0.9, 1e-5);
    expect_near(value(&events[3], TD_HIT_Z, 1), (1.05 * 819 / 821 - 0.05 * 0.9992) / 0.04, 0.01);
    assert_memory_equal(events[3].outputs[TD_HIT_CLUSTERS].data, ((int32_t[]){0, -1, 1, 2}),
                        4 * sizeof(int32_t));
    assert_memory_equal(events[3].outputs[TD_CELL_CLUSTER].data, ((int32_t[]){0, 0, 1, 2, 3}),
                        5 * sizeof(int32_t));
    td_event_release(&events[3]);
    assert_true(fail_each_allocation(&model, cells[3].inputs, TD_CELL_INPUTS) > 20);
    unserve(&model);
}

static void a_cell_repeated_past_the_limit_of_its_module_is_refused(void **state)
{
    (void)state;
    enum { CELLS = (1 << 20) + 2 };
    int32_t(*ids)[CELLS] = must_allocate(TD_CELL_CHARGE, sizeof *ids);
    td_tensor inputs[TD_CELL_CHARGE];
    for (int slot = 0; slot < TD_CELL_CHARGE; slot++) {
        inputs[slot] = (td_tensor){td_cell_inputs[slot].name, TD_INT32, 1, {CELLS}, ids[slot]};
        for (int at = 0; at < CELLS; at++)
            ids[slot][at] = slot == TD_CELL_VOLUME_ID ? 8 : slot == TD_CELL_LAYER_ID ? 2 : at != CELLS / 2;
    }
    served model = serve();
    td_event event = {inputs, TD_CELL_CHARGE};
    run_batch(&model, &event, 1);
    assert_failed_with(&event.error, TD_RESOURCE_EXHAUSTED, "more than 1048576 cells on the module");
    unserve(&model);
    free(ids);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clusters_match_a_flood_fill_in_any_order),
        cmocka_unit_test(bad_events_leave_their_batch_mates_alone),
        cmocka_unit_test(a_cell_repeated_past_the_limit_of_its_module_is_refused),
    };
    return RUN_ON_DEVICES(tests);
}
