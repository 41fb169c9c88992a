#include "src/intake/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/model.h"
#include "src/datasets/cells.h"
#include "src/simulation/digitise.h"

/* An event as the kind sees it. */
typedef struct {
    td_event event;
    td_tensor inputs[TD_MAX_TENSORS];
} hit_view;

td_code td_cell_intake_load(td_model *model, const td_detector *detector, json_t *settings, td_error *error)
{
    model->cells = calloc(1, sizeof *model->cells);
    return model->cells ? td_clusterer_load(&model->cells->clusterer, model, detector, settings, error)
                        : td_fail_memory(error);
}

td_code td_cell_intake_declare(td_model *model, td_error *error)
{
    td_cell_intake *intake = model->cells;
    memcpy(intake->kind_inputs, model->inputs, sizeof model->inputs);
    intake->kind_input_count = model->input_count;
    memcpy(intake->clusterer.host_reads, model->host_reads, sizeof intake->clusterer.host_reads);
    for (size_t slot = 0; slot < TD_MADE_COLUMNS; slot++) /* or one of all zeros would count as not given */
        intake->kind_inputs[slot].optional = false;
    memcpy(model->inputs, td_cell_inputs, sizeof td_cell_inputs);
    model->input_count = TD_CELL_INPUTS;
    model->takes = TD_TAKES_CELLS;
    for (size_t slot = TD_MADE_COLUMNS; slot < intake->kind_input_count; slot++) {
        const td_tensor_spec *input = &intake->kind_inputs[slot];
        if (input->shape[0] != TD_DIM('N'))
            model->inputs[model->input_count++] = *input;
        else if (!input->optional)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "the model needs the hit column '%s', which cannot be made from cells",
                           input->name);
    }
    if (model->output_count + TD_CELL_OUTPUTS + model->is_finder > TD_MAX_TENSORS)
        return td_fail(error, TD_INVALID_ARGUMENT, "a model has at most %d outputs", TD_MAX_TENSORS);
    memcpy(model->outputs + model->output_count, td_cell_outputs, sizeof td_cell_outputs);
    model->output_count += TD_CELL_OUTPUTS;
    return TD_OK;
}

void td_cell_intake_free(td_cell_intake *intake)
{
    if (intake)
        td_clusterer_release(&intake->clusterer);
    free(intake);
}

/* Checks the hit columns `hits`, with the event's inputs that are not cells. The view keeps any failure. */
static td_code view_as_hits(const td_model *model, const td_event *event, const td_tensor *hits,
                            hit_view *view)
{
    size_t count = TD_MADE_COLUMNS;
    memcpy(view->inputs, hits, count * sizeof *hits);
    for (size_t slot = TD_CELL_INPUTS; slot < model->input_count; slot++)
        if (event->bound[slot])
            view->inputs[count++] = *event->bound[slot];
    view->event = (td_event){view->inputs, count, event->wanted, event->wanted_count, .beam = event->beam};
    TD_TRY(td_event_bind(&view->event, model->cells->kind_inputs, model->cells->kind_input_count));
    return model->kind->check(model, &view->event);
}

td_code td_cell_intake_check(const td_model *model, td_event *event)
{
    /* So many count as one hit in a batch's size. Even an empty event takes memory for each module. */
    enum { CELLS_PER_ROW = 2, MODULES_PER_ROW = 16 };
    const td_clusterer *clusterer = &model->cells->clusterer;
    const int64_t cells = td_cell_count(event);
    if (cells > clusterer->max_cells)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the event has %" PRId64 " cells, but the model's max_cells is %d", cells,
                       clusterer->max_cells);
    TD_TRY(td_check_not_negative(event->bound[TD_CELL_CHARGE], &event->error));

    td_tensor no_hits[TD_MADE_COLUMNS];
    for (int i = 0; i < TD_MADE_COLUMNS; i++)
        no_hits[i] = (td_tensor){td_cell_outputs[i].name, td_cell_outputs[i].dtype, 1, {0}};
    hit_view view;
    view_as_hits(model, event, no_hits, &view);
    event->error = view.event.error;
    event->rows = view.event.rows + cells / CELLS_PER_ROW + clusterer->table->count / MODULES_PER_ROW;
    return event->error.code;
}

/* The event takes over the view's outputs, before its own, and its error. */
static void take_answer(td_event *event, const td_event *view)
{
    memmove(event->outputs + view->output_count, event->outputs,
            event->output_count * sizeof *event->outputs);
    memcpy(event->outputs, view->outputs, view->output_count * sizeof *event->outputs);
    event->output_count += view->output_count;
    const bool cells_were_sound = event->error.code == TD_OK;
    event->error = view->error;
    /* A row of the made hits would mean nothing to the client, which sent cells. */
    if (cells_were_sound && event->error.code != TD_OK && event->error.row != TD_NO_ROW)
        td_error_place(&event->error, "", TD_NO_ROW);
    event->beam = view->beam;
}

static td_code make_hits(const td_model *model, const void *placed_modules, td_lane *lane,
                         td_event *const *events, size_t count, td_made_hits *hits)
{
    float *beams = NULL;
    if (!TD_HOST_SCRATCH(lane, beams, 3 * count))
        return lane->error.code;
    for (size_t i = 0; i < count; i++)
        memcpy(beams + 3 * i, events[i]->beam.spot, sizeof events[i]->beam.spot);
    return td_clusterer_run(&model->cells->clusterer, placed_modules, lane, events, beams, count, hits);
}

/* Lists the views that pass their check in `sound`, and returns their number. */
static size_t view_batch(const td_model *model, td_event *const *events, size_t count, hit_view *views,
                         td_event **sound)
{
    size_t sound_count = 0;
    for (size_t i = 0; i < count; i++) {
        views[i].event = (td_event){.beam = events[i]->beam, .error = events[i]->error};
        if (!events[i]->error.code && view_as_hits(model, events[i], events[i]->outputs, &views[i]) == TD_OK)
            sound[sound_count++] = &views[i].event;
    }
    return sound_count;
}

td_code td_cell_intake_run(const td_model *model, const void *placed_modules, const void *resident,
                           td_lane *lane, td_event *const *events, size_t count)
{
    td_made_hits hits = {0};
    TD_TRY(make_hits(model, placed_modules, lane, events, count, &hits));
    hit_view *views = NULL;
    td_event **sound = lane->device->ops->host_scratch(lane, count * sizeof(td_event *));
    if (!TD_HOST_SCRATCH(lane, views, count))
        return lane->error.code;
    size_t sound_count = view_batch(model, events, count, views, sound);
    /* The host needs the hits to find a stray one. And if an event has dropped out, those of the others are
     * sent again without it. */
    if (hits.strays > 0 || sound_count < count) {
        TD_TRY(td_clusterer_fetch_rest(lane, events, &hits));
        sound_count = view_batch(model, events, count, views, sound);
    }
    for (size_t i = 0; sound_count == count && i < count; i++)
        sound[i]->sent_hits = &hits.batch;
    const td_code code =
        sound_count > 0 ? model->kind->run(model, resident, lane, sound, sound_count) : TD_OK;
    for (size_t i = 0; i < count; i++)
        take_answer(events[i], &views[i].event);
    return code;
}

td_code td_cell_intake_sample(const td_model *model, const td_labelled_event *simulated, td_event *sample)
{
    td_cells cells;
    TD_TRY(td_digitise(simulated, model->cells->clusterer.table, &cells, &sample->error));
    td_tensor columns[TD_CELL_TENSORS];
    td_cell_tensors(&cells, columns);
    for (int i = 0; i < TD_CELL_INPUTS; i++) {
        void *copy = td_event_add_output(sample, &td_cell_inputs[i], cells.count);
        if (copy)
            memcpy(copy, columns[i].data, td_tensor_bytes(&columns[i]));
    }
    td_cells_free(&cells);
    return sample->error.code;
}
