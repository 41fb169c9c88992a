#include "src/events/acts_truth.h"

#include <math.h>

#include "common/array.h"
#include "src/events/ids.h"
#include "src/events/table.h"

enum { GEOMETRY_ID, PARTICLE_ID, POSITION };

/* `next` chains the simulated hits of each module, from the one that `index` finds. */
static void match(const uint64_t *modules, const td_table *simulated, const td_id_index *index, int32_t *next,
                  td_labelled_event *event)
{
    const float *x = simulated->columns[POSITION].data, *y = simulated->columns[POSITION + 1].data,
                *z = simulated->columns[POSITION + 2].data;
    for (int32_t i = 0; i < simulated->rows; i++) {
        const int32_t first = td_id_index_find(index, index->ids[i]);
        next[i] = first == i ? -1 : next[first];
        if (first != i)
            next[first] = i;
    }
    const td_hit_columns *hits = &event->hits;
    for (int64_t row = 0; row < hits->count; row++) {
        float nearest = TD_HIT_TOLERANCE;
        for (int32_t i = td_id_index_find(index, modules[row]); i >= 0; i = next[i]) {
            const float distance =
                hypotf(hypotf(x[i] - hits->x[row], y[i] - hits->y[row]), z[i] - hits->z[row]);
            if (distance >= nearest)
                continue;
            nearest = distance;
            event->particle_id[row] = ((const uint64_t *)simulated->columns[PARTICLE_ID].data)[i];
            event->true_hits[row] = (td_true_hit){{x[i], y[i], z[i]}};
        }
    }
}

static td_code match_tables(const td_table *points, const td_table *simulated, td_labelled_event *event,
                            td_error *error)
{
    if (points->rows != event->hits.count)
        return td_fail(error, TD_FAILED_PRECONDITION, "the space points changed while they were being read");
    event->particle_id = td_new_array(points->rows, sizeof *event->particle_id);
    event->true_hits = td_new_array(points->rows, sizeof *event->true_hits);
    int32_t *next = td_new_array(simulated->rows, sizeof *next);
    td_id_index index = {0};
    const td_code code =
        event->particle_id && event->true_hits && next
            ? td_id_index_build(simulated->columns[GEOMETRY_ID].data, simulated->rows, &index, error)
            : td_fail_memory(error);
    if (code == TD_OK)
        match(points->columns[GEOMETRY_ID].data, simulated, &index, next, event);
    free(index.slots);
    free(next);
    return code;
}

td_code td_match_acts_hits(const char *space_points_path, const char *simulated_path,
                           td_labelled_event *event, td_error *error)
{
    td_table points = {{{"geometry_id", TD_UINT64, .other_name = "geometry_id_1"}}};
    td_table simulated = {{{"geometry_id", TD_UINT64},
                           {"particle_id", TD_UINT64},
                           {"tx", TD_FP32},
                           {"ty", TD_FP32},
                           {"tz", TD_FP32}}};
    td_code code = td_table_read(space_points_path, &points, error);
    if (code == TD_OK)
        code = td_table_read(simulated_path, &simulated, error);
    if (code == TD_OK)
        code = match_tables(&points, &simulated, event, error);
    td_table_release(&points);
    td_table_release(&simulated);
    return code;
}
