#include "src/analysis/scoring/score.h"

#include <math.h>
#include <string.h>

#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/scoring/selection.h"

enum { NO_OWNER = -1 };

typedef struct {
    int layer_count;   /* the pixel layers that it was seen on */
    int32_t last_mark; /* the row plus 1 of its hit on the last of those to be counted, or 0 */
    bool found;
} tally;

/* A particle is known by its "owner", the row of its first hit, since a file of particles need not list them
 * all. */
typedef struct {
    td_id_index first_hit;
    int64_t hit_count;
    int32_t *owner;        /* of each hit */
    int32_t *earlier_mark; /* for a hit that was counted: what its particle's last_mark was before */
    tally *tallies;
    int32_t (*seeds)[3];
} workspace;

/* The share over two events together. It goes back to whole counts, so that adding one event to an empty
 * total changes no digit. */
static double pool(double share, int64_t whole, double other_share, int64_t other_whole)
{
    return td_share(llround(share * (double)whole) + llround(other_share * (double)other_whole),
                    whole + other_whole);
}

void td_score_add(td_score *total, const td_score *score)
{
    *total = (td_score){total->count + score->count, total->targets + score->targets,
                        pool(total->efficiency, total->targets, score->efficiency, score->targets),
                        pool(total->fake, total->count, score->fake, score->count),
                        pool(total->duplicate, total->count, score->duplicate, score->count)};
}

static void note_layer(const td_hit_columns *hits, workspace *work, int32_t row)
{
    tally *particle = &work->tallies[work->owner[row]];
    if (particle->layer_count == TD_MAX_LAYERS) /* no selection asks for more */
        return;
    for (int32_t mark = particle->last_mark; mark > 0; mark = work->earlier_mark[mark - 1])
        if (hits->volume_id[mark - 1] == hits->volume_id[row] &&
            hits->layer_id[mark - 1] == hits->layer_id[row])
            return;
    work->earlier_mark[row] = particle->last_mark;
    particle->last_mark = row + 1;
    particle->layer_count++;
}

static bool is_trackml_pixel(int32_t volume_id)
{
    return volume_id >= 7 && volume_id <= 9;
}

static bool is_pixel_in(const td_detector *detector, int32_t volume_id, int32_t layer_id)
{
    const int layer = td_detector_find_layer(detector, volume_id, layer_id);
    return layer >= 0 && detector->layers[layer].is_pixel;
}

static void assign_hits(const td_detector *detector, const td_labelled_event *event, workspace *work)
{
    bool is_trackml = false, is_wide[TD_MAX_VOLUME_ID + 1] = {0};
    for (int64_t row = 0; row < work->hit_count; row++)
        is_trackml |= is_trackml_pixel(event->hits.volume_id[row]);
    for (int64_t row = 0; !detector && !is_trackml && row < work->hit_count; row++) {
        is_wide[event->hits.volume_id[row] & TD_MAX_VOLUME_ID] |=
            hypotf(event->hits.x[row], event->hits.y[row]) > TD_WIDEST_PIXEL_VOLUME;
    }
    for (int64_t row = 0; row < work->hit_count; row++) {
        const int32_t volume = event->hits.volume_id[row], layer = event->hits.layer_id[row];
        const bool is_pixel = detector     ? is_pixel_in(detector, volume, layer)
                              : is_trackml ? is_trackml_pixel(volume)
                                           : !is_wide[volume & TD_MAX_VOLUME_ID];
        work->owner[row] = NO_OWNER;
        if (!is_pixel || event->particle_id[row] == 0)
            continue;
        work->owner[row] = td_id_index_find(&work->first_hit, event->particle_id[row]);
        note_layer(&event->hits, work, (int32_t)row);
    }
}

static int compare_seeds(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(int32_t[3]));
}

/* Puts each seed's rows in rising order, and sorts the seeds, so that repeats are neighbours. A seed with a
 * row twice gets equal first and second rows, by which match_seeds knows it. */
static void sort_seeds(const int32_t *seeds, int64_t count, int32_t (*sorted)[3])
{
    for (int64_t i = 0; i < count; i++) {
        const int32_t a = seeds[3 * i], b = seeds[3 * i + 1], c = seeds[3 * i + 2];
        const int32_t least = TD_MIN(a, TD_MIN(b, c)), greatest = TD_MAX(a, TD_MAX(b, c));
        const int32_t middle = a ^ b ^ c ^ least ^ greatest;
        sorted[i][0] = least;
        sorted[i][1] = middle == greatest ? least : middle;
        sorted[i][2] = greatest;
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_seeds);
}

static void match_seeds(workspace *work, int64_t count, td_score *score)
{
    int64_t fakes = 0, duplicates = 0;
    for (int64_t i = 0; i < count; i++) {
        const int32_t *seed = work->seeds[i];
        const int32_t owner = seed[0] >= 0 && seed[2] < work->hit_count ? work->owner[seed[0]] : NO_OWNER;
        if (i > 0 && compare_seeds(work->seeds[i - 1], seed) == 0)
            continue;
        score->count++;
        if (owner == NO_OWNER || seed[0] == seed[1] || work->owner[seed[1]] != owner ||
            work->owner[seed[2]] != owner) {
            fakes++;
            continue;
        }
        duplicates += work->tallies[owner].found;
        work->tallies[owner].found = true;
    }
    score->fake = td_share(fakes, score->count);
    score->duplicate = td_share(duplicates, score->count);
}

static void count_targets(const td_labelled_event *event, const workspace *work, td_score *score)
{
    int64_t found = 0;
    for (int64_t i = 0; i < event->particle_count; i++) {
        const int32_t row = td_id_index_find(&work->first_hit, event->particles[i].id);
        if (row < 0 || !td_is_target(event, &event->particles[i], work->tallies[row].layer_count))
            continue;
        score->targets++;
        found += work->tallies[row].found;
    }
    score->efficiency = td_share(found, score->targets);
}

td_code td_score_seeds(const td_detector *detector, const td_labelled_event *event, const int32_t *seeds,
                       int64_t count, td_score *score, td_error *error)
{
    *score = (td_score){0};
    workspace work = {.hit_count = event->hits.count,
                      .owner = td_new_array(event->hits.count, sizeof *work.owner),
                      .earlier_mark = td_new_array(event->hits.count, sizeof *work.earlier_mark),
                      .tallies = td_new_array(event->hits.count, sizeof *work.tallies),
                      .seeds = td_new_array(count, sizeof *work.seeds)};
    const td_code code =
        work.owner && work.earlier_mark && work.tallies && work.seeds
            ? td_id_index_build(event->particle_id, event->hits.count, &work.first_hit, error)
            : td_fail_memory(error);
    if (code == TD_OK) {
        assign_hits(detector, event, &work);
        sort_seeds(seeds, count, work.seeds);
        match_seeds(&work, count, score);
        count_targets(event, &work, score);
    }
    free(work.first_hit.slots);
    free(work.owner);
    free(work.earlier_mark);
    free(work.tallies);
    free(work.seeds);
    return code;
}
