#include "client/trackctl/formats/made_hits.h"

#include <string.h>

#include "common/array.h"
#include "src/cells/clusterer.h"

typedef struct {
    int32_t cluster;
    float charge;
    int64_t hit_id;
} deposit;

static int compare_deposits(const void *left, const void *right)
{
    const deposit *a = left, *b = right;
    if (a->cluster != b->cluster)
        return a->cluster < b->cluster ? -1 : 1;
    if (a->hit_id != b->hit_id)
        return a->hit_id < b->hit_id ? -1 : 1;
    return (a->charge > b->charge) - (a->charge < b->charge);
}

/* Sets each cluster's id to that of the hit that gave it the most charge. */
static void choose_sources(deposit *deposits, int64_t count, int64_t *sources)
{
    qsort(deposits, (size_t)count, sizeof *deposits, compare_deposits);
    double sum = 0, best = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool is_new = i == 0 || deposits[i].cluster != deposits[i - 1].cluster;
        sum = deposits[i].charge + (is_new || deposits[i].hit_id != deposits[i - 1].hit_id ? 0 : sum);
        if (is_new || sum > best) {
            best = sum;
            sources[deposits[i].cluster] = deposits[i].hit_id;
        }
    }
}

static td_code name_hits(const td_tensor *made, const td_cells *cells, int64_t *ids, td_error *error)
{
    const int32_t *cell_cluster = made[TD_CELL_CLUSTER].data, *hit_clusters = made[TD_HIT_CLUSTERS].data;
    const int64_t hits = made[TD_HIT_X].shape[0];
    bool fits = made[TD_CELL_CLUSTER].shape[0] == cells->count;
    for (int64_t i = 0; fits && i < cells->count; i++)
        fits = cell_cluster[i] >= 0 && cell_cluster[i] < cells->count;
    for (int64_t i = 0; fits && i < hits; i++)
        fits = hit_clusters[2 * i] >= 0 && hit_clusters[2 * i] < cells->count;
    if (!fits)
        return td_fail(error, TD_INTERNAL, "the reply's clusters do not fit the cells that were sent");

    deposit *deposits = td_new_array(cells->count, sizeof *deposits);
    int64_t *sources = td_new_array(cells->count, sizeof *sources);
    const td_code code = deposits && sources ? TD_OK : td_fail_memory(error);
    if (deposits && sources) {
        for (int64_t i = 0; i < cells->count; i++)
            deposits[i] = (deposit){cell_cluster[i], cells->charge ? cells->charge[i] : 1, cells->hit_id[i]};
        choose_sources(deposits, cells->count, sources);
        for (int64_t i = 0; i < hits; i++)
            ids[i] = sources[hit_clusters[2 * i]];
    }
    free(sources);
    free(deposits);
    return code;
}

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
    return cells->hit_id ? name_hits(hits, cells, ids, error) : TD_OK;
}

void made_hits_release(made_hits *made)
{
    free(made->numbers);
    td_labelled_event_free(&made->named);
}
