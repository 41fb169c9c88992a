#include "src/analysis/learning/map_learner.h"

#include <inttypes.h>
#include <xxhash.h>

#include "common/array.h"
#include "common/ids.h"
#include "kernels/graphs/module_map_cuts.h"
#include "src/analysis/scoring/segments.h"
#include "src/core/event.h"

typedef struct {
    uint64_t module;
    float position[3];
} track_hit;

/* Even where modules overlap, a particle with more hits than this in one layer shows that the truth is
 * wrong. */
enum { MAX_HITS = 32 };
/* The hits that a particle leaves in crossing one layer. */
typedef struct {
    track_hit hits[MAX_HITS];
    int count;
} crossing;

typedef struct {
    td_segments truth;
    const td_tensor *module_ids;
} training_event;

static int32_t *find_slot(const td_map_learner *learner, const uint64_t modules[3])
{
    const size_t bytes = 3 * sizeof *modules, mask = (size_t)learner->slot_count - 1;
    size_t at = XXH3_64bits(modules, bytes) & mask;
    while (learner->slots[at] &&
           memcmp(learner->learnt.rows[learner->slots[at] - 1].modules, modules, bytes) != 0)
        at = (at + 1) & mask;
    return &learner->slots[at];
}

/* Makes room for one more row. The hash table is kept at most half full, so that probes are short. */
static td_code make_room(td_map_learner *learner, td_error *error)
{
    if (learner->learnt.count < learner->slot_count / 2)
        return TD_OK;
    if (learner->learnt.count == TD_MAX_MAP_ROWS)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "the map would have more than %d triplets",
                       TD_MAX_MAP_ROWS);
    const int32_t slot_count = TD_MAX(2 * learner->slot_count, 64);
    td_map_row *rows = reallocarray(learner->learnt.rows, (size_t)slot_count / 2, sizeof *rows);
    if (!rows)
        return td_fail_memory(error);
    learner->learnt.rows = rows;
    int32_t *slots = td_new_array(slot_count, sizeof *slots);
    if (!slots)
        return td_fail_memory(error);
    free(learner->slots);
    learner->slots = slots;
    learner->slot_count = slot_count;
    for (int32_t i = 0; i < learner->learnt.count; i++)
        *find_slot(learner, rows[i].modules) = i + 1;
    return TD_OK;
}

static void measure(const track_hit hits[3], float measured[TD_MAP_TRIPLET_CUTS])
{
    td_vf points[3][TD_MAP_COORDINATES], inner[TD_MAP_VALUES], outer[TD_MAP_VALUES];
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 3; axis++)
            points[i][axis] = td_splat(hits[i].position[axis]);
        td_map_complete_hit(points[i]);
    }
    td_map_doublet(points[0], points[1], inner);
    td_map_doublet(points[1], points[2], outer);
    for (int cut = 0; cut < TD_MAP_DOUBLET_CUTS; cut++) {
        measured[TD_MAP_INNER + cut] = td_own(inner[cut]);
        measured[TD_MAP_OUTER + cut] = td_own(outer[cut]);
    }
    measured[TD_MAP_DIFF_DZ_DR] = td_own(td_diff_dz_dr(inner[TD_MAP_DZ_DR], outer[TD_MAP_DZ_DR]));
    measured[TD_MAP_DIFF_DY_DX] = td_own(td_diff_dy_dx(inner[TD_MAP_DY_DX], outer[TD_MAP_DY_DX]));
}

static td_code add_triplet(td_map_learner *learner, const track_hit hits[3], td_error *error)
{
    float measured[TD_MAP_TRIPLET_CUTS];
    measure(hits, measured);
    if (td_find_nonfinite(measured, TD_MAP_TRIPLET_CUTS) >= 0)
        return td_fail(error, TD_INVALID_ARGUMENT,
                       "the hit at (%g, %g, %g) mm gives cuts that are not finite", hits[1].position[0],
                       hits[1].position[1], hits[1].position[2]);
    TD_TRY(make_room(learner, error));
    const td_map_row fresh = {{hits[0].module, hits[1].module, hits[2].module}};
    int32_t *slot = find_slot(learner, fresh.modules);
    if (!*slot) {
        learner->learnt.rows[learner->learnt.count] = fresh;
        *slot = ++learner->learnt.count;
    }
    td_map_row *row = &learner->learnt.rows[*slot - 1];
    bool is_new = row->occurrence == 0;
    for (int cut = 0; cut < TD_MAP_TRIPLET_CUTS; cut++) {
        const td_map_range seen = {measured[cut], measured[cut]};
        is_new |= seen.max > row->cuts[cut].max || seen.min < row->cuts[cut].min;
        row->cuts[cut] = row->occurrence ? td_map_range_join(row->cuts[cut], seen) : seen;
    }
    row->occurrence++;
    learner->triplets++;
    const double horizon = 10; /* the running mean looks back over the last tenth of the triplets */
    learner->missed += (is_new - learner->missed) * fmin(1, horizon / (double)learner->triplets);
    return TD_OK;
}

static td_code add_triplets(td_map_learner *learner, const crossing *a, const crossing *b, const crossing *c,
                            td_error *error)
{
    for (int i = 0; i < a->count; i++)
        for (int j = 0; j < b->count; j++)
            for (int k = 0; k < c->count; k++)
                TD_TRY(add_triplet(learner, (track_hit[]){a->hits[i], b->hits[j], c->hits[k]}, error));
    return TD_OK;
}

/* Gathers a particle's hits from `*row` on, for as long as they are in one layer. It leaves `*row` at the
 * particle's next hit, or -1 if there is none. */
static td_code take_crossing(const training_event *from, int32_t *row, crossing *taken, td_error *error)
{
    const td_hit_columns *hits = &from->truth.event->hits;
    const int32_t volume_id = hits->volume_id[*row], layer_id = hits->layer_id[*row];
    taken->count = 0;
    for (; *row >= 0 && hits->volume_id[*row] == volume_id && hits->layer_id[*row] == layer_id;
         *row = from->truth.next[*row]) {
        if (taken->count == MAX_HITS)
            return td_fail(error, TD_INVALID_ARGUMENT,
                           "particle %" PRIu64 " has more than %d hits in one layer",
                           from->truth.event->particle_id[*row], MAX_HITS);
        taken->hits[taken->count++] =
            (track_hit){td_map_module_id(volume_id, layer_id, td_tensor_integer(from->module_ids, *row)),
                        {hits->x[*row], hits->y[*row], hits->z[*row]}};
    }
    return TD_OK;
}

static td_code add_particle(td_map_learner *learner, const training_event *from, int32_t row, td_error *error)
{
    crossing last[3];
    int count = 0;
    while (row >= 0) {
        const uint32_t volume_id = (uint32_t)from->truth.event->hits.volume_id[row];
        if (volume_id <= TD_MAX_VOLUME_ID && learner->selection.skips_volume[volume_id]) {
            row = from->truth.next[row];
            continue;
        }
        TD_TRY(take_crossing(from, &row, &last[count++ % 3], error));
        if (count >= 3)
            TD_TRY(add_triplets(learner, &last[count % 3], &last[(count + 1) % 3], &last[(count + 2) % 3],
                                error));
    }
    learner->particles += count >= 3;
    return TD_OK;
}

td_code td_map_learn(td_map_learner *learner, const td_labelled_event *event, const td_tensor *module_ids,
                     td_error *error)
{
    training_event from = {.module_ids = module_ids};
    td_id_index first_hit = {0};
    td_code code = td_segments_find(event, &from.truth, error);
    if (code == TD_OK)
        code = td_id_index_build(event->particle_id, event->hits.count, &first_hit, error);
    for (int64_t i = 0; code == TD_OK && i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        const int32_t owner = td_id_index_find(&first_hit, particle->id);
        if (owner >= 0 && particle->pt > learner->selection.min_pt &&
            hypot(particle->vertex[0], particle->vertex[1]) < learner->selection.max_vertex_r)
            code = add_particle(learner, &from, from.truth.innermost[owner], error);
    }
    free(first_hit.slots);
    td_segments_free(&from.truth);
    return code;
}

static int compare_rows(const void *left, const void *right)
{
    const uint64_t *a = ((const td_map_row *)left)->modules, *b = ((const td_map_row *)right)->modules;
    const int i = a[0] != b[0] ? 0 : a[1] != b[1] ? 1 : 2;
    return (a[i] > b[i]) - (a[i] < b[i]);
}

void td_map_learner_finish(td_map_learner *learner)
{
    if (learner->learnt.count > 0)
        qsort(learner->learnt.rows, (size_t)learner->learnt.count, sizeof(td_map_row), compare_rows);
}

void td_map_learner_release(td_map_learner *learner)
{
    free(learner->learnt.rows);
    free(learner->slots);
}
