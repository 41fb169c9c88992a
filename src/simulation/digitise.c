#include "src/simulation/digitise.h"

#include <math.h>

#include "common/array.h"
#include "src/simulation/simulate.h"

/* A particle's straight path through a sensor. */
typedef struct {
    double entry[2], step[2]; /* where it enters, and how far it moves, along u and v in cells */
    double length;            /* mm */
} sensor_path;

/* A noise hit has no momentum, so it is taken to cross at right angles. */
static sensor_path path_through(const td_sensor_module *module, const td_true_hit *truth)
{
    const double point[] = {truth->position[0], truth->position[1], truth->position[2]};
    double direction[3] = {0}, slopes[2];
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            direction[axis] += truth->momentum[i] * module->axes[axis][i];
    sensor_path path;
    for (int axis = 0; axis < 2; axis++) {
        const double slope = direction[2] != 0 ? direction[axis] / direction[2] : 0;
        slopes[axis] = fmin(fmax(slope, -TD_MAX_SLANT), TD_MAX_SLANT);
        const double middle = td_module_offset(module, axis, point) + td_module_half_size(module, axis);
        path.entry[axis] = (middle - slopes[axis] * module->thickness / 2) / module->pitch[axis];
        path.step[axis] = slopes[axis] * module->thickness / module->pitch[axis];
    }
    path.length = module->thickness * hypot(1, hypot(slopes[0], slopes[1]));
    return path;
}

/* Steps along a hit's path from cell to cell. It counts them, and also writes them once `cells` has its
 * columns. */
static void fire_cells(const td_labelled_event *event, int64_t hit, const td_sensor_module *module,
                       td_cells *cells)
{
    const sensor_path path = path_through(module, &event->true_hits[hit]);
    double cell[] = {floor(path.entry[0]), floor(path.entry[1])};
    for (double done = 0; done < 1;) {
        double exits[2]; /* where the path leaves the cell's row and column, as a share of its length */
        bool is_inside = true;
        for (int axis = 0; axis < 2; axis++) {
            const double step = path.step[axis];
            exits[axis] = step == 0 ? INFINITY : (cell[axis] + (step > 0) - path.entry[axis]) / step;
            is_inside &= cell[axis] >= 0 && cell[axis] < td_module_cells(module, axis);
        }
        const int leaves = exits[1] < exits[0];
        const double next = fmin(exits[leaves], 1);
        if (is_inside && cells->hit_id) {
            const int64_t at = cells->count;
            cells->volume_id[at] = event->hits.volume_id[hit];
            cells->layer_id[at] = event->hits.layer_id[hit];
            cells->module_id[at] = module->id;
            cells->row[at] = (int32_t)cell[0];
            cells->column[at] = (int32_t)cell[1];
            cells->charge[at] = (float)(fmax(next - done, 0) * path.length);
            cells->hit_id[at] = event->hit_id[hit];
        }
        cells->count += is_inside;
        cell[leaves] += path.step[leaves] > 0 ? 1 : -1;
        done = next;
    }
}

static void fire_all(const td_labelled_event *event, const td_module_table *table, td_cells *cells)
{
    const td_hit_columns *hits = &event->hits;
    for (int64_t hit = 0; hit < hits->count; hit++) {
        const int32_t found =
            td_module_find(table, hits->volume_id[hit], hits->layer_id[hit], event->module_id[hit]);
        fire_cells(event, hit, &table->modules[found], cells);
    }
}

td_code td_digitise(const td_labelled_event *event, const td_module_table *table, td_cells *cells,
                    td_error *error)
{
    *cells = (td_cells){0};
    fire_all(event, table, cells);
    const int64_t count = cells->count;
    *cells = (td_cells){td_new_array(count, sizeof(int32_t)), td_new_array(count, sizeof(int32_t)),
                        td_new_array(count, sizeof(int32_t)), td_new_array(count, sizeof(int32_t)),
                        td_new_array(count, sizeof(int32_t)), td_new_array(count, sizeof(float)),
                        td_new_array(count, sizeof(int64_t))};
    if (!cells->volume_id || !cells->layer_id || !cells->module_id || !cells->row || !cells->column ||
        !cells->charge || !cells->hit_id) {
        td_cells_free(cells);
        return td_fail_memory(error);
    }
    fire_all(event, table, cells);
    return TD_OK;
}

td_code td_simulate_cells(const td_detector *detector, td_simulation simulation, int pileup, td_cells *cells,
                          td_error *error)
{
    *cells = (td_cells){0};
    td_module_table *table = NULL;
    TD_TRY(td_module_table_make(detector, false, &table, error));
    simulation.modules = table;
    td_labelled_event event;
    td_code code = td_simulate_event(detector, &simulation, pileup, &event, error);
    if (code == TD_OK)
        code = td_digitise(&event, table, cells, error);
    td_labelled_event_free(&event);
    td_module_table_free(table);
    return code;
}
