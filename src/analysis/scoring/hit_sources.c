#include "src/analysis/scoring/hit_sources.h"

#include "common/array.h"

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

/* Most clusters have the cells of only one hit, and need no sorting. `hit_counts` starts as zeros, and counts
 * each cluster's hits up to two. */
static void find_sources(const td_cells *cells, const int32_t *cell_cluster, uint8_t *hit_counts,
                         deposit *deposits, int64_t *sources)
{
    for (int64_t i = 0; i < cells->count; i++) {
        const int32_t cluster = cell_cluster[i];
        if (hit_counts[cluster] == 0 || sources[cluster] != cells->hit_id[i])
            hit_counts[cluster] = hit_counts[cluster] == 0 ? 1 : 2;
        sources[cluster] = cells->hit_id[i];
    }
    int64_t count = 0;
    for (int64_t i = 0; i < cells->count; i++)
        if (hit_counts[cell_cluster[i]] > 1)
            deposits[count++] =
                (deposit){cell_cluster[i], cells->charge ? cells->charge[i] : 1, cells->hit_id[i]};
    choose_sources(deposits, count, sources);
}

td_code td_find_hit_sources(const td_cells *cells, const td_tensor *clusters_of_cells,
                            const td_tensor *clusters_of_hits, int64_t *ids, td_error *error)
{
    const int32_t *cell_cluster = clusters_of_cells->data, *hit_clusters = clusters_of_hits->data;
    const int64_t hits = td_tensor_elements(clusters_of_hits) / 2;
    bool fits = td_tensor_elements(clusters_of_cells) == cells->count;
    for (int64_t i = 0; fits && i < cells->count; i++)
        fits = cell_cluster[i] >= 0 && cell_cluster[i] < cells->count;
    for (int64_t i = 0; fits && i < hits; i++)
        fits = hit_clusters[2 * i] >= 0 && hit_clusters[2 * i] < cells->count;
    if (!fits)
        return td_fail(error, TD_INTERNAL, "the reply's clusters do not fit the cells that were sent");

    deposit *deposits = td_new_array(cells->count, sizeof *deposits);
    int64_t *sources = td_new_array(cells->count, sizeof *sources);
    uint8_t *hit_counts = td_new_array(cells->count, sizeof *hit_counts);
    const td_code code = deposits && sources && hit_counts ? TD_OK : td_fail_memory(error);
    if (code == TD_OK) {
        find_sources(cells, cell_cluster, hit_counts, deposits, sources);
        for (int64_t i = 0; i < hits; i++)
            ids[i] = sources[hit_clusters[2 * i]];
    }
    free(hit_counts);
    free(sources);
    free(deposits);
    return code;
}
