#include "src/intake/hit_model.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/core/model.h"
#include "src/core/settings.h"
#include "src/detector/file.h"
#include "src/fit/fitter.h"
#include "src/hits/beam.h"
#include "src/hits/notice.h"
#include "src/intake/cells.h"
#include "src/intake/features.h"
#include "src/intake/labels.h"
#include "src/io/files.h"
#include "src/simulation/simulate.h"

static bool gives_labels(const td_model *model)
{
    return model->features && strcmp(model->outputs[0].name, td_track_outputs[0].name) == 0;
}

static td_code declare(td_model *model, td_error *error)
{
    if (model->cells)
        TD_TRY(td_cell_intake_declare(model, error));
    if (model->is_finder)
        model->outputs[model->output_count++] = td_beam_output;
    if (model->features && td_feature_intake_declare(model, error) != TD_OK)
        return td_error_context(error, TD_FEATURE_NAMES_KEY);
    if (gives_labels(model))
        model->outputs[model->output_count++] = td_labels_output;
    return TD_OK;
}

static void unload(td_model *model)
{
    td_cell_intake_free(model->cells);
    td_feature_intake_free(model->features);
}

static td_code place(const td_model *model, td_device *device, void **placed, td_error *error)
{
    return model->cells ? td_clusterer_place(&model->cells->clusterer, device, placed, error) : TD_OK;
}

static size_t room(const td_model *model, const td_event *event)
{
    const td_tensor *features = td_features_of(model, event);
    return features ? td_features_room(model, features) : 0;
}

static td_code check_bound(const td_model *model, td_event *event)
{
    td_beam_begin(model, event);
    event->is_passed_over = td_is_passed_over(model, event);
    event->is_crowded = td_is_crowded(model, event);
    return model->cells ? td_cell_intake_check(model, event) : model->kind->check(model, event);
}

static td_code check(const td_model *model, td_event *event)
{
    if (gives_labels(model) && td_event_wants(event, &td_labels_output))
        event->wanted_count = 0; /* they are made from other outputs */
    const td_tensor *features = td_features_of(model, event);
    TD_TRY(features ? td_features_bind(model, features, event)
                    : td_event_bind(event, model->inputs, model->input_count));
    const td_code code = check_bound(model, event);
    return features && code != TD_OK ? td_features_blame(model, &event->error) : code;
}

static td_code run(const td_model *model, const void *placed, const void *resident, td_lane *lane,
                   td_event *const *events, size_t count)
{
    return model->cells ? td_cell_intake_run(model, placed, resident, lane, events, count)
                        : model->kind->run(model, resident, lane, events, count);
}

static td_code finish(const td_model *model, td_event *event)
{
    return gives_labels(model) ? td_labels_add(event) : TD_OK;
}

static const td_intake hit_intake = {.declare = declare,
                                     .unload = unload,
                                     .place = place,
                                     .room = room,
                                     .check = check,
                                     .run = run,
                                     .begin = td_beam_begin,
                                     .wants_rerun = td_beam_moves,
                                     .finish = finish,
                                     .notice = td_hits_notice};

static td_code read_detector(td_model *model, const char *path_or_name, td_detector **detector,
                             td_error *error)
{
    char installed[PATH_MAX], joined[PATH_MAX];
    const char *path = td_detector_path(path_or_name, installed);
    json_t *object = NULL;
    TD_TRY(td_model_read_json(model, path, &object, error));
    td_code code = td_join_path(model->folder, path, joined, error);
    if (code == TD_OK)
        code = td_detector_parse(object, joined, detector, error);
    json_decref(object);
    if (code == TD_OK && (*detector)->module_table) { /* for the model's hash */
        char *bytes = NULL;
        size_t size = 0;
        code = td_model_read_file(model, (*detector)->module_table, &bytes, &size, error);
        free(bytes);
    }
    return code == TD_OK ? TD_OK : td_error_context(error, "%s", path);
}

td_code td_hits_load(td_model *model, json_t *settings, td_detector **detector, int *max_hits,
                     td_error *error)
{
    const char *path = NULL, *feature_names = NULL;
    json_t *cells = NULL;
    *max_hits = 4000000;
    const td_setting fields[] = {
        {"detector", TD_SETTING_STRING, &path, .required = true},
        {"max_hits", TD_SETTING_INT, max_hits, 1, 1 << 25},
        {"cells", TD_SETTING_OBJECT, &cells},
        {TD_FEATURE_NAMES_KEY, TD_SETTING_STRING, &feature_names},
    };
    json_t *taken = NULL;
    td_code code = td_settings_take(settings, fields, TD_COUNT(fields), &taken, error);
    if (code == TD_OK)
        code = read_detector(model, path, detector, error);
    if (code == TD_OK && !(model->detector_name = strndup(basename(path), strcspn(basename(path), "."))))
        code = td_fail_memory(error);
    model->detector = *detector;
    model->intake = &hit_intake;
    model->takes = TD_TAKES_HITS;
    if (code == TD_OK && cells && td_cell_intake_load(model, *detector, cells, error) != TD_OK)
        code = td_error_context(error, "cells");
    if (code == TD_OK && feature_names && td_feature_intake_load(model, feature_names, error) != TD_OK)
        code = td_error_context(error, TD_FEATURE_NAMES_KEY);
    json_decref(taken);
    return code;
}

/* A required column that the simulator does not make is zero. */
static void copy_required_columns(const td_model *model, const td_labelled_event *simulated, td_event *sample)
{
    const td_hit_columns *hits = &simulated->hits;
    const void *made[] = {hits->x, hits->y, hits->z, hits->volume_id, hits->layer_id, simulated->module_id};
    for (size_t slot = 0; slot < model->input_count; slot++) {
        void *copy =
            model->inputs[slot].optional || model->inputs[slot].shape[0] != model->inputs[TD_HIT_X].shape[0]
                ? NULL
                : td_event_add_output(sample, &model->inputs[slot], hits->count);
        if (!copy || hits->count == 0)
            continue;
        const size_t bytes = td_tensor_bytes(&sample->outputs[sample->output_count - 1]);
        if (slot < TD_COUNT(made))
            memcpy(copy, made[slot], bytes);
        else
            memset(copy, 0, bytes);
    }
}

td_code td_hits_sample_with_truth(const td_model *model, td_event *sample, td_labelled_event *simulated)
{
    const td_detector *detector = model->detector;
    enum { TRACKS = 60 };
    const float *beam = detector->beam_spot;
    td_particle particles[TRACKS];
    for (int i = 0; i < TRACKS; i++)
        particles[i] = (td_particle){.pt = 1 + i % 7,
                                     .eta = 3.5 * sin(i),
                                     .phi = M_PI + 0.03 * cos(3 * i),
                                     .charge = i % 2 ? 1 : -1,
                                     .vertex = {beam[0], beam[1], beam[2] + (float)(i % 5 * 10)}};
    const td_simulation simulation = {.effects = TD_SMEARING | TD_SCATTERING | TD_OVERLAPS,
                                      .modules = model->cells ? model->cells->clusterer.table : NULL};
    TD_TRY(td_simulate_particles(detector, &simulation, particles, TRACKS, simulated, &sample->error));
    if (model->cells)
        td_cell_intake_sample(model, simulated, sample);
    else
        copy_required_columns(model, simulated, sample);
    return TD_OK;
}

td_code td_hits_sample(const td_model *model, td_event *sample)
{
    td_labelled_event simulated;
    TD_TRY(td_hits_sample_with_truth(model, sample, &simulated));
    td_labelled_event_free(&simulated);
    return sample->error.code;
}
