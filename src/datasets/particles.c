#include "src/datasets/particles.h"

#include <inttypes.h>
#include <math.h>
#include <xxhash.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/datasets/agreement.h"

enum {
    VERTEX = TD_PARTICLE_ID_COLUMNS,
    MOMENTUM = VERTEX + 3,
    CHARGE = MOMENTUM + 3,
    HIT_COUNT,
    TYPE,
    PRIMARY
};
/* ACTS's particle id has five parts. The last two, in the lowest DESCENT_BITS, are 0 for a primary. */
enum { ID_PARTS = TD_PARTICLE_ID_COLUMNS - 1, DESCENT_BITS = 24 };

/* Packs the parts into the one number that ACTS wrote up to version 43. If a part is too large for its bits
 * there, the id is a hash instead, made odd so that it is neither 0 nor a primary's. */
static uint64_t join_id(const uint64_t parts[ID_PARTS])
{
    static const int bits[ID_PARTS] = {12, 12, 16, 8, 16};
    uint64_t id = 0;
    for (int i = 0; i < ID_PARTS; i++) {
        if (parts[i] >> bits[i])
            return XXH3_64bits(parts, ID_PARTS * sizeof *parts) | 1;
        id = id << bits[i] | parts[i];
    }
    return id;
}

static bool is_acts_primary(uint64_t id)
{
    return id % (1 << DESCENT_BITS) == 0;
}

/* TrackML's ids have 12 bits that number a primary's secondaries. */
static bool is_trackml_primary(uint64_t id)
{
    enum { SECONDARY_SHIFT = 24, SECONDARY_BITS = 12 };
    return (id >> SECONDARY_SHIFT) % (1 << SECONDARY_BITS) == 0;
}

td_code td_read_particle_table(td_event_file *file, const char *path, td_table *table, td_error *error)
{
    static const char *const names[TD_PARTICLE_ID_COLUMNS] = {"particle_id",     "particle_id_pv",
                                                              "particle_id_sv",  "particle_id_part",
                                                              "particle_id_gen", "particle_id_subpart"};
    td_column *columns = table->columns;
    for (int i = 0; i < TD_PARTICLE_ID_COLUMNS; i++)
        columns[i] = (td_column){names[i], TD_UINT64, .optional = true};
    TD_TRY(td_event_file_read(file, path, table, error));
    if (columns[0].data)
        return TD_OK;
    for (int i = 1; i <= ID_PARTS; i++)
        if (!columns[i].data)
            return td_fail(error, TD_INVALID_ARGUMENT, "%s: line %d: the header has no column '%s' or '%s'",
                           path, table->header_line, names[0], names[i]);
    uint64_t *ids = columns[0].data = td_new_array(table->rows, sizeof *ids);
    for (int64_t row = 0; ids && row < table->rows; row++) {
        uint64_t parts[ID_PARTS];
        for (int i = 0; i < ID_PARTS; i++)
            parts[i] = ((const uint64_t *)columns[1 + i].data)[row];
        ids[row] = join_id(parts);
    }
    return ids ? TD_OK : td_fail_memory(error);
}

/* A value of an optional column, or NaN if it is not given. */
static double optional_value(const td_column *column, int64_t row)
{
    return column->data ? ((const double *)column->data)[row] : NAN;
}

/* The same, as a whole number of at most `limit` either way, and 0 if it is not given. */
static int optional_integer(const td_column *column, int64_t row, double limit)
{
    const double value = optional_value(column, row);
    return isnan(value) ? 0 : (int)fmax(fmin(value, limit), -limit);
}

static td_code take_rows(const td_table *table, bool has_acts_ids, td_labelled_event *event, td_error *error)
{
    const td_column *columns = table->columns;
    const uint64_t *id = columns[0].data;
    const double *vx = columns[VERTEX].data, *vy = columns[VERTEX + 1].data, *vz = columns[VERTEX + 2].data;
    const double *px = columns[MOMENTUM].data, *py = columns[MOMENTUM + 1].data,
                 *pz = columns[MOMENTUM + 2].data;
    event->particles = td_new_array(table->rows, sizeof *event->particles);
    if (!event->particles)
        return td_fail_memory(error);
    event->particle_count = table->rows;
    for (int64_t i = 0; i < table->rows; i++) {
        const double pt = hypot(px[i], py[i]), primary = optional_value(&columns[PRIMARY], i);
        const bool has_primary_id = has_acts_ids ? is_acts_primary(id[i]) : is_trackml_primary(id[i]);
        event->particles[i] =
            (td_particle){pt,
                          asinh(pz[i] / pt),
                          atan2(py[i], px[i]),
                          .charge = optional_integer(&columns[CHARGE], i, 100),
                          .vertex = {vx[i], vy[i], vz[i]},
                          .id = id[i],
                          .hit_count = TD_MAX(optional_integer(&columns[HIT_COUNT], i, INT16_MAX), 0),
                          .type = optional_integer(&columns[TYPE], i, INT32_MAX),
                          .is_secondary = isnan(primary) ? !has_primary_id : primary == 0};
    }
    return TD_OK;
}

static float squared_radius(const td_hit_columns *hits, int64_t row)
{
    return hits->x[row] * hits->x[row] + hits->y[row] * hits->y[row];
}

/* Sets `first_hits` to the row plus 1 of each particle's innermost hit. Fails if a hit names a particle that
 * the file should list and does not. */
static td_code find_first_hits(const char *path, td_particle_list list, const td_id_index *index,
                               const td_labelled_event *event, int32_t *first_hits, td_error *error)
{
    uint64_t last_listed = 0, least_missing = UINT64_MAX;
    for (int64_t i = 0; i < event->particle_count; i++)
        last_listed = TD_MAX(last_listed, index->ids[i]);
    int64_t orphans = 0;
    for (int32_t hit = 0; hit < event->hits.count; hit++) {
        const uint64_t id = event->particle_id[hit];
        const int32_t row = id ? td_id_index_find(index, id) : -1;
        if (row >= 0 && (!first_hits[row] || squared_radius(&event->hits, hit) <
                                                 squared_radius(&event->hits, first_hits[row] - 1)))
            first_hits[row] = hit + 1;
        if (row < 0 && id && (list == TD_LISTS_ALL || is_acts_primary(id))) {
            orphans++;
            least_missing = TD_MIN(least_missing, id);
        }
    }
    if (orphans == 0 || list == TD_LISTS_ANY ||
        (list == TD_LISTS_ACTS_SELECTION && least_missing < last_listed))
        return TD_OK;
    return td_fail(error, TD_INVALID_ARGUMENT,
                   "%s lacks the particles of %" PRId64 " hits, such as %" PRIu64
                   "; it is cut short or filtered, or of another event",
                   path, orphans, least_missing);
}

/* Fails if too many particles point away from their first hits, as those of another event would. */
static td_code check_directions(const char *path, const td_labelled_event *event, const int32_t *first_hits,
                                td_error *error)
{
    /* Only stiff particles from near the beam, with an early hit, are compared. Others may have turned far.
     */
    const double least_pt = 0.5;                   /* GeV */
    const double beam_reach = 10, hit_reach = 400; /* mm from the axis */
    const int one_in = 20;                         /* a few in the right file do scatter hard */
    td_agreement tally = {0};
    for (int64_t i = 0; i < event->particle_count; i++) {
        const td_particle *particle = &event->particles[i];
        const int32_t hit = first_hits[i] - 1;
        if (hit >= 0 && particle->pt > least_pt &&
            hypot(particle->vertex[0], particle->vertex[1]) < beam_reach &&
            squared_radius(&event->hits, hit) < hit_reach * hit_reach)
            td_compare_bearings(&tally, cos(particle->phi), sin(particle->phi),
                                event->hits.x[hit] - particle->vertex[0],
                                event->hits.y[hit] - particle->vertex[1]);
    }
    return td_often_disagree(tally, one_in)
               ? td_fail(error, TD_INVALID_ARGUMENT,
                         "%s: %" PRId64 " of %" PRId64 " particles point away from their hits; it or the "
                         "hits' truth is of another event",
                         path, tally.disagreeing, tally.compared)
               : TD_OK;
}

static td_code check_particles(const char *path, td_particle_list list, const uint64_t *ids,
                               const td_labelled_event *event, td_error *error)
{
    td_id_index index = {0};
    int32_t *first_hits = td_new_array(event->particle_count, sizeof *first_hits);
    td_code code =
        first_hits ? td_id_index_build(ids, event->particle_count, &index, error) : td_fail_memory(error);
    if (code == TD_OK)
        code = find_first_hits(path, list, &index, event, first_hits, error);
    if (code == TD_OK)
        code = check_directions(path, event, first_hits, error);
    free(index.slots);
    free(first_hits);
    return code;
}

td_code td_read_particles(td_event_file *file, const char *path, td_particle_list list,
                          td_labelled_event *event, int64_t *listed_hits, td_error *error)
{
    td_table table = {{[VERTEX] = {"vx", TD_FP64},
                       {"vy", TD_FP64},
                       {"vz", TD_FP64},
                       [MOMENTUM] = {"px", TD_FP64},
                       {"py", TD_FP64},
                       {"pz", TD_FP64},
                       [CHARGE] = {"q", TD_FP64, .optional = true},
                       [HIT_COUNT] = {"nhits", TD_FP64, .optional = true, .takes_words = true},
                       [TYPE] = {"particle_type", TD_FP64, .optional = true, "pdg_id", .takes_words = true},
                       [PRIMARY] = {"primary", TD_FP64, .optional = true, .takes_words = true}}};
    td_code code = td_read_particle_table(file, path, &table, error);
    if (code == TD_OK)
        code = td_table_check_unique(path, &table, 0, error);
    if (code == TD_OK)
        code = take_rows(&table, list == TD_LISTS_ACTS_PRIMARIES || list == TD_LISTS_ACTS_SELECTION, event,
                         error);
    if (code == TD_OK)
        code = check_particles(path, list, table.columns[0].data, event, error);
    const bool counts = table.columns[HIT_COUNT].data != NULL;
    *listed_hits = counts ? 0 : -1;
    for (int64_t i = 0; code == TD_OK && counts && i < table.rows; i++)
        *listed_hits += event->particles[i].hit_count;
    td_table_release(&table);
    return code;
}

td_code td_set_particles(const char *name, const uint64_t *ids,
                         const double *const numbers[TD_PARTICLE_NUMBERS], int64_t count,
                         td_labelled_event *event, td_error *error)
{
    td_table view = {{{.data = (void *)ids}}, .rows = count};
    for (int i = 0; i < TD_PARTICLE_NUMBERS; i++)
        view.columns[VERTEX + i].data = (void *)numbers[i];
    TD_TRY(take_rows(&view, false, event, error));
    return check_particles(name, TD_LISTS_ANY, ids, event, error);
}
