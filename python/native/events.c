/* The calls that make events: by reading CSV files, and by simulation. */
#include <string.h>

#include "common/array.h"
#include "python/native/labelled.h"
#include "src/datasets/energies.h"
#include "src/datasets/read.h"
#include "src/datasets/track_file.h"
#include "src/datasets/truth.h"
#include "src/detector/acts_geometry.h"
#include "src/hits/columns.h"
#include "src/simulation/calorimeter.h"
#include "src/simulation/digitise.h"
#include "src/simulation/setup.h"
#include "src/simulation/simulate.h"

static void give_all(td_python_call *call, json_t *columns, const td_tensor *tensors, size_t count)
{
    for (size_t i = 0; i < count; i++)
        td_python_give_copy(call, columns, tensors[i]);
}

static void give_table(td_python_call *call, json_t *columns, const td_table *table)
{
    for (const td_column *column = table->columns; column->name; column++)
        if (column->data)
            td_python_give_copy(call, columns,
                                (td_tensor){column->name, column->dtype, 1, {table->rows}, column->data});
}

static void give_cells(td_python_call *call, json_t *columns, const td_cells *cells)
{
    td_tensor tensors[TD_CELL_TENSORS];
    give_all(call, columns, tensors, td_cell_tensors(cells, tensors));
    if (cells->hit_id)
        td_python_give_copy(call, columns, (td_tensor){"hit_id", TD_INT64, 1, {cells->count}, cells->hit_id});
}

typedef struct {
    td_python_call *call;
    json_t *events;
    int wants_truth;
} reading;

/* Adds the event in hand to the list, and returns its object. */
static json_t *add_event(const reading *work, const td_event_file *file)
{
    json_t *event = json_pack("{s:s?}", "name", file->label);
    if (json_array_append_new(work->events, event) == 0)
        return event;
    work->call->has_lost_result = true;
    return NULL;
}

static json_t *add_columns(const reading *work, const td_event_file *file)
{
    return td_python_set(work->call, add_event(work, file), "columns", json_object());
}

static td_code read_hits(void *context, td_event_file *file, td_error *error)
{
    const reading *work = context;
    td_table more = {0};
    for (int slot = TD_HIT_MODULE_ID; slot <= TD_HIT_VAR_Z; slot++) {
        const td_tensor_spec *spec = &td_hit_inputs[slot];
        more.columns[slot - TD_HIT_MODULE_ID] =
            (td_column){spec->name, spec->other_dtype ? spec->other_dtype : spec->dtype, .optional = true};
    }
    /* Each input, which has no rows, names a further column that a model takes. */
    for (size_t i = 0, at = TD_HIT_VAR_Z + 1 - TD_HIT_MODULE_ID; i < work->call->input_count; i++)
        more.columns[at++] =
            (td_column){work->call->inputs[i].name, work->call->inputs[i].dtype, .optional = true};
    td_labelled_event event;
    td_code code = td_read_current_hits(file, &event, &more, error);
    if (code == TD_OK && work->wants_truth)
        code = td_read_current_truth(file, &event, error);
    if (code == TD_OK)
        give_table(work->call, td_python_give_event(work->call, add_event(work, file), &event), &more);
    td_table_release(&more);
    td_labelled_event_free(&event);
    return code;
}

static td_code read_cells(void *context, td_event_file *file, td_error *error)
{
    const reading *work = context;
    td_cells cells;
    TD_TRY(td_read_current_cells(file, &cells, error));
    give_cells(work->call, add_columns(work, file), &cells);
    td_cells_free(&cells);
    return TD_OK;
}

static td_code read_tracks(void *context, td_event_file *file, td_error *error)
{
    const reading *work = context;
    td_track_file tracks;
    td_tensor tensors[TD_TRACK_FILE_TENSORS];
    const td_code code = td_read_current_tracks(&tracks, file, error);
    if (code == TD_OK)
        give_all(work->call, add_columns(work, file), tensors, td_track_file_tensors(&tracks, tensors));
    td_track_file_release(&tracks);
    return code;
}

static td_code read_energies(void *context, td_event_file *file, td_error *error)
{
    const reading *work = context;
    td_table table;
    const td_code code = td_read_current_energies(file, &table, error);
    if (code == TD_OK)
        give_table(work->call, add_columns(work, file), &table);
    td_table_release(&table);
    return code;
}

/* For any other model whose inputs are all columns. The call's inputs, which have no rows, name them. */
static td_code read_columns(void *context, td_event_file *file, td_error *error)
{
    const reading *work = context;
    td_table table = {0};
    for (size_t i = 0; i < work->call->input_count; i++)
        table.columns[i] =
            (td_column){work->call->inputs[i].name, work->call->inputs[i].dtype, .optional = true};
    const td_code code = td_event_file_read(file, file->path, &table, error);
    if (code == TD_OK)
        give_table(work->call, add_columns(work, file), &table);
    td_table_release(&table);
    return code;
}

td_code td_python_read_csv(td_python_call *call, json_t *result, td_error *error)
{
    static td_event_visitor *const readers[TD_EVENT_SORTS] = {[TD_TAKES_HITS] = read_hits,
                                                              [TD_TAKES_CELLS] = read_cells,
                                                              [TD_TAKES_TRACKS] = read_tracks,
                                                              [TD_TAKES_ENERGIES] = read_energies};
    const char *path = NULL, *takes = NULL;
    reading work = {call, td_python_set(call, result, "events", json_array())};
    TD_TRY(td_python_unpack(call, error, "{s:s, s:s, s:b}", "path", &path, "takes", &takes, "truth",
                            &work.wants_truth));
    for (int sort = 0; sort < TD_EVENT_SORTS; sort++)
        if (readers[sort] && strcmp(takes, td_event_sort_names[sort]) == 0)
            return td_visit_events(path, readers[sort], &work, error);
    if (call->input_count > 0)
        return td_visit_events(path, read_columns, &work, error);
    return td_fail(error, TD_INVALID_ARGUMENT, "%s: the model takes %s, which a CSV file cannot hold", path,
                   takes);
}

td_code td_python_unpack_geometry(td_python_call *call, json_t *result, td_error *error)
{
    static const char *const names[] = {"volume_id", "layer_id", "module_id"};
    const td_tensor *ids = NULL;
    TD_TRY(td_python_input(call, "geometry_id", TD_UINT64, -1, &ids, error));
    const int64_t count = td_tensor_elements(ids);
    for (size_t part = 0; part < TD_COUNT(names); part++) {
        int32_t *values = td_new_array(count, sizeof *values);
        for (int64_t i = 0; values && i < count; i++) {
            const td_geometry_id id = td_unpack_geometry_id(((const uint64_t *)ids->data)[i]);
            values[i] = (int32_t[]){id.volume_id, id.layer_id, id.module_id}[part];
        }
        td_python_give(call, result, (td_tensor){names[part], TD_INT32, 1, {count}, values});
    }
    return TD_OK;
}

/* Reads the arguments that a tracker and a calorimeter share. */
static td_code read_simulation(const td_python_call *call, td_simulation *simulation, int *pileup,
                               td_error *error)
{
    json_int_t seed = 0, number = 0;
    json_t *without = NULL, *collisions = NULL;
    TD_TRY(td_python_unpack(call, error, "{s:I, s:I, s:o, s:o}", "seed", &seed, "number", &number, "without",
                            &without, "pileup", &collisions));
    const json_int_t given = json_is_integer(collisions) ? json_integer_value(collisions) : -1;
    if (!json_is_null(collisions) && (given < 0 || given > TD_MAX_PILEUP))
        return td_fail(error, TD_INVALID_ARGUMENT, "pileup must be a whole number from 0 to %d",
                       TD_MAX_PILEUP);
    if (seed < 0 || number < 0)
        return td_fail(error, TD_INVALID_ARGUMENT, "seed and number must not be negative");
    *pileup = json_is_null(collisions) ? TD_USUAL_PILEUP : (int)given;
    *simulation = (td_simulation){(uint64_t)seed, (uint64_t)number, TD_ALL_EFFECTS};
    for (size_t i = 0; i < json_array_size(without); i++) {
        const char *name = json_string_value(json_array_get(without, i));
        const unsigned effect = name ? td_effect_named(name) : 0;
        if (!effect)
            return td_fail(error, TD_INVALID_ARGUMENT, "there is no effect '%.100s' to leave out",
                           name ? name : "");
        simulation->effects &= ~effect;
    }
    const td_tensor *beam = NULL;
    if (td_python_has(call, "beam_spot"))
        TD_TRY(td_python_input(call, "beam_spot", TD_FP32, 3, &beam, error));
    simulation->beam_spot = beam ? beam->data : NULL;
    return TD_OK;
}

static td_code give_simulated(td_python_call *call, json_t *result, const td_labelled_event *event,
                              const td_module_table *cell_modules, td_error *error)
{
    td_python_give_event(call, result, event);
    if (!cell_modules)
        return TD_OK;
    td_cells cells;
    TD_TRY(td_module_table_check_cells(cell_modules, error));
    TD_TRY(td_digitise(event, cell_modules, &cells, error));
    give_cells(call, td_python_set(call, result, "cells", json_object()), &cells);
    td_cells_free(&cells);
    return TD_OK;
}

td_code td_python_simulate(td_python_call *call, json_t *result, td_error *error)
{
    const char *name = NULL, *table = NULL, *particle = NULL;
    int pileup = 0, has_cells = 0;
    td_simulation simulation;
    TD_TRY(read_simulation(call, &simulation, &pileup, error));
    TD_TRY(td_python_unpack(call, error, "{s:s, s?s, s:b, s:s}", "detector", &name, "modules", &table,
                            "cells", &has_cells, "particle", &particle));
    simulation.particle = td_species_named(particle);
    if (simulation.particle == TD_SPECIES)
        return td_fail(error, TD_INVALID_ARGUMENT, "there is no particle '%.100s'", particle);
    td_detector *detector = NULL;
    td_module_table *modules = NULL;
    td_labelled_event event = {0};
    td_code code =
        td_load_simulated_detector(name, (td_module_choice){table, has_cells}, &detector, &modules, error);
    simulation.modules = modules;
    if (code == TD_OK)
        code = td_simulate_event(detector, &simulation, pileup, &event, error);
    if (code == TD_OK)
        code = give_simulated(call, result, &event, has_cells ? modules : NULL, error);
    td_labelled_event_free(&event);
    td_module_table_free(modules);
    td_detector_free(detector);
    return code;
}

td_code td_python_simulate_showers(td_python_call *call, json_t *result, td_error *error)
{
    const char *name = NULL;
    int pileup = 0;
    td_simulation simulation;
    td_calorimeter calorimeter;
    TD_TRY(read_simulation(call, &simulation, &pileup, error));
    TD_TRY(td_python_unpack(call, error, "{s:s}", "calorimeter", &name));
    TD_TRY(td_calorimeter_load(name, &calorimeter, error));
    float *energy = td_new_array(calorimeter.cell_count, sizeof *energy);
    if (energy)
        td_simulate_showers(&calorimeter, &simulation, pileup, energy);
    td_python_give(call, result, (td_tensor){"energy", TD_FP32, 1, {calorimeter.cell_count}, energy});
    return TD_OK;
}
