#include "client/trackctl/formats/made_hits.h"

#include <string.h>

#include "client/trackctl/base/names.h"
#include "common/array.h"
#include "src/analysis/scoring/hit_sources.h"
#include "src/cells/clusterer.h"

static bool are_made_hits(const td_tensor *outputs)
{
    for (int i = 0; i < TD_CELL_OUTPUTS; i++) {
        const td_tensor_spec *spec = &td_cell_outputs[i];
        if (strcmp(outputs[i].name, spec->name) != 0 || outputs[i].dtype != spec->dtype ||
            outputs[i].rank != spec->rank || (spec->rank == 2 && outputs[i].shape[1] != spec->shape[1]) ||
            (i != TD_CELL_CLUSTER && outputs[i].shape[0] != outputs[0].shape[0]))
            return false;
    }
    return true;
}

td_code made_hits_take(made_hits *made, tensor_list *outputs, const td_cells *cells, td_error *error)
{
    *made = (made_hits){0};
    size_t first = 0;
    while (first + TD_CELL_OUTPUTS <= outputs->count && !are_made_hits(&outputs->items[first]))
        first++;
    if (first + TD_CELL_OUTPUTS > outputs->count)
        return TD_OK;
    td_tensor hits[TD_CELL_OUTPUTS], *place = &outputs->items[first];
    memcpy(hits, place, sizeof hits);
    outputs->count -= TD_CELL_OUTPUTS;
    memmove(place, place + TD_CELL_OUTPUTS, (outputs->count - first) * sizeof *place);
    const int64_t count = made->named.hits.count = hits->shape[0];
    made->numbers = td_new_array(count, sizeof *made->numbers);
    int64_t *ids = made->named.hit_id = td_new_array(count, sizeof *ids);
    if (!made->numbers || !ids)
        return td_fail_memory(error);
    for (int64_t i = 0; i < count; i++)
        made->numbers[i] = ids[i] = i;

    tensor_list *columns = &made->columns;
    columns->items[columns->count++] = (td_tensor){"hit_id", TD_INT64, 1, {count}, made->numbers};
    for (int i = 0; i < TD_MADE_COLUMNS; i++)
        columns->items[columns->count++] = hits[i];
    columns->items[columns->count++] = (td_tensor){SOURCE_ID_COLUMN, TD_INT64, 1, {count}, ids};
    return cells->hit_id
               ? td_find_hit_sources(cells, &hits[TD_CELL_CLUSTER], &hits[TD_HIT_CLUSTERS], ids, error)
               : TD_OK;
}

void made_hits_release(made_hits *made)
{
    free(made->numbers);
    td_labelled_event_free(&made->named);
}
