#include "python/native/labelled.h"

#include <math.h>

#include "common/array.h"
#include "src/analysis/scoring/true_beam.h"
#include "src/analysis/scoring/true_helix.h"
#include "src/datasets/particles.h"

static const char *const particle_names[TD_PARTICLE_NUMBERS] = {
    "vx", "vy", "vz", "px", "py", "pz", "q", "nhits", "particle_type", "primary"};

static void give_particles(td_python_call *call, json_t *object, const td_labelled_event *event)
{
    const int64_t count = event->particle_count;
    uint64_t *ids = td_new_array(count, sizeof *ids);
    for (int64_t i = 0; ids && i < count; i++)
        ids[i] = event->particles[i].id;
    td_python_give(call, object, (td_tensor){"particle_id", TD_UINT64, 1, {count}, ids});
    double *columns[TD_PARTICLE_NUMBERS];
    for (int column = 0; column < TD_PARTICLE_NUMBERS; column++)
        columns[column] = td_new_array(count, sizeof(double));
    for (int64_t i = 0; i < count; i++) {
        const td_particle *particle = &event->particles[i];
        const double *vertex = particle->vertex, pt = particle->pt;
        /* A particle along the beam has an infinite eta, which has lost its pz. */
        const double pz = pt > 0 ? pt * sinh(particle->eta) : 0;
        const double numbers[] = {vertex[0],
                                  vertex[1],
                                  vertex[2],
                                  pt * cos(particle->phi),
                                  pt * sin(particle->phi),
                                  pz,
                                  particle->charge,
                                  particle->hit_count,
                                  particle->type,
                                  !particle->is_secondary};
        for (int column = 0; column < TD_PARTICLE_NUMBERS; column++)
            if (columns[column])
                columns[column][i] = numbers[column];
    }
    for (int column = 0; column < TD_PARTICLE_NUMBERS; column++)
        td_python_give(call, object,
                       (td_tensor){particle_names[column], TD_FP64, 1, {count}, columns[column]});
}

json_t *td_python_give_event(td_python_call *call, json_t *object, const td_labelled_event *event)
{
    const int64_t count = event->hits.count;
    json_t *columns = td_python_set(call, object, "columns", json_object());
    td_python_give_copy(call, columns, (td_tensor){"hit_id", TD_INT64, 1, {count}, event->hit_id});
    td_tensor hits[TD_HIT_TENSORS];
    td_hit_tensors(&event->hits, hits);
    for (int i = 0; i < TD_HIT_TENSORS; i++)
        td_python_give_copy(call, columns, hits[i]);
    if (event->module_id)
        td_python_give_copy(call, columns, (td_tensor){"module_id", TD_INT32, 1, {count}, event->module_id});
    if (event->particle_id && !event->has_partial_truth) {
        td_python_give_copy(call, columns,
                            (td_tensor){"particle_id", TD_UINT64, 1, {count}, event->particle_id});
        give_particles(call, td_python_set(call, object, "particles", json_object()), event);
    }
    return columns;
}

static td_code view_hits(const td_python_call *call, td_hit_columns *hits, td_error *error)
{
    td_tensor wanted[TD_HIT_TENSORS];
    const td_tensor *given[TD_HIT_TENSORS];
    td_hit_tensors(hits, wanted);
    for (int i = 0; i < TD_HIT_TENSORS; i++)
        TD_TRY(td_python_input(call, wanted[i].name, wanted[i].dtype, i ? td_tensor_elements(given[0]) : -1,
                               &given[i], error));
    *hits = (td_hit_columns){.count = td_tensor_elements(given[0]),
                             .x = given[0]->data,
                             .y = given[1]->data,
                             .z = given[2]->data,
                             .volume_id = given[3]->data,
                             .layer_id = given[4]->data};
    return TD_OK;
}

static td_code view_truth(const td_python_call *call, td_labelled_event *event, td_error *error)
{
    const td_tensor *owners = NULL, *ids = NULL, *column = NULL;
    TD_TRY(td_python_input(call, "particle_id", TD_UINT64, event->hits.count, &owners, error));
    event->particle_id = (uint64_t *)owners->data;
    TD_TRY(td_python_input(call, "listed_id", TD_UINT64, -1, &ids, error));
    const double *numbers[TD_PARTICLE_NUMBERS] = {NULL};
    for (int i = 0; i < TD_PARTICLE_NUMBERS; i++) {
        if (i >= TD_NEEDED_PARTICLE_NUMBERS && !td_python_has(call, particle_names[i]))
            continue;
        TD_TRY(td_python_input(call, particle_names[i], TD_FP64, td_tensor_elements(ids), &column, error));
        numbers[i] = column->data;
    }
    return td_set_particles("the table of particles", ids->data, numbers, td_tensor_elements(ids), event,
                            error);
}

td_code td_python_view_event(const td_python_call *call, const td_detector *detector,
                             td_labelled_event *event, td_error *error)
{
    *event = (td_labelled_event){0};
    TD_TRY(view_hits(call, &event->hits, error));
    if (detector)
        TD_TRY(td_detector_check_hits(detector, &event->hits, error));
    if (td_python_has(call, "particle_id"))
        TD_TRY(view_truth(call, event, error));
    const td_tensor *beam = NULL;
    if (td_python_has(call, "beam_spot"))
        TD_TRY(td_python_input(call, "beam_spot", TD_FP32, 3, &beam, error));
    TD_TRY(td_settle_true_field(event, error));
    return td_settle_true_beam(detector, beam ? beam->data : NULL, event, error);
}
