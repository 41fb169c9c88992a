#include "src/analysis/scoring/track_score.h"

#include "common/array.h"
#include "common/ids.h"
#include "src/analysis/scoring/selection.h"

enum { MIN_HITS = 3 }; /* a shorter track is not scored */
enum { NOISE = -1 };   /* the owner of a hit that no particle made */

/* A hit, in a form that sorts by particle and layer. Its particle is known by its "owner", the row of that
 * particle's first hit, since a file of particles need not list them all. */
typedef struct {
    int32_t owner, volume_id, layer_id, row;
} mark;

/* What one particle has among some sorted marks. A repeated hit counts once. */
typedef struct {
    int32_t owner;
    int hits, layers;
} share;

typedef struct {
    const td_labelled_event *event;
    td_id_index first_hit;
    mark *marks;
    td_particle_match *by_owner;
    bool *has_track; /* by owner */
    int32_t *rows;   /* room for those of one track */
    int32_t *first_tracks;
} workspace;

static int compare_marks(const void *left, const void *right)
{
    const mark *a = left, *b = right;
    const int32_t keys[][2] = {
        {a->owner, b->owner}, {a->volume_id, b->volume_id}, {a->layer_id, b->layer_id}, {a->row, b->row}};
    for (size_t i = 0; i < TD_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* Fills `marks` with these rows of the event, or with its first `count` if `rows` is NULL, and sorts them. */
static void sort_marks(const workspace *work, const int32_t *rows, int64_t count)
{
    const td_labelled_event *event = work->event;
    for (int64_t i = 0; i < count; i++) {
        const int32_t row = rows ? rows[i] : (int32_t)i;
        work->marks[i] = row < 0 || event->particle_id[row] == 0
                             ? (mark){NOISE, .row = row}
                             : (mark){td_id_index_find(&work->first_hit, event->particle_id[row]),
                                      event->hits.volume_id[row], event->hits.layer_id[row], row};
    }
    qsort(work->marks, (size_t)count, sizeof *work->marks, compare_marks);
}

static share next_share(const mark *marks, int64_t count, int64_t *at)
{
    share found = {marks[*at].owner, 1, 1};
    for (++*at; *at < count && marks[*at].owner == found.owner; ++*at) {
        const mark *before = &marks[*at - 1], *own = &marks[*at];
        found.hits += own->row != before->row;
        found.layers += own->volume_id != before->volume_id || own->layer_id != before->layer_id;
    }
    return found;
}

/* Puts in `work->rows` the hits that count for a track, and returns their number. */
static int64_t take_hits(const workspace *work, const td_track_list *tracks, int32_t track, bool is_exclusive)
{
    int64_t count = 0;
    for (int32_t at = tracks->offsets[track]; at < tracks->offsets[track + 1]; at++) {
        const int32_t row = work->rows[count] = tracks->rows[at];
        if (row >= 0 && work->first_tracks[row] < 0)
            work->first_tracks[row] = track;
        count += !is_exclusive || row < 0 || work->first_tracks[row] == track;
    }
    return count;
}

static td_verdict judge(const workspace *work, const td_track_list *tracks, int32_t track)
{
    const bool needs_most_hits = td_selection_of(work->event)->needs_most_hits;
    const int64_t count = take_hits(work, tracks, track, needs_most_hits);
    sort_marks(work, work->rows, count);
    share largest = {NOISE};
    int64_t hits = 0;
    for (int64_t at = 0; at < count;) {
        const share own = next_share(work->marks, count, &at);
        hits += own.hits;
        if (own.hits > largest.hits)
            largest = own;
    }
    if (largest.owner == NOISE || largest.hits <= hits / 2)
        return hits < MIN_HITS ? TD_TRACK_TOO_SHORT : TD_TRACK_FAKE;
    td_particle_match *particle = &work->by_owner[largest.owner];
    if (needs_most_hits ? largest.hits > particle->hits / 2
                        : largest.layers >= TD_TARGET_LAYERS && largest.layers > particle->covered) {
        particle->covered = largest.layers;
        particle->track = track;
    }
    if (hits < MIN_HITS)
        return TD_TRACK_TOO_SHORT;
    const bool is_duplicate = work->has_track[largest.owner];
    work->has_track[largest.owner] = true;
    return is_duplicate ? TD_TRACK_DUPLICATE : TD_TRACK_GENUINE;
}

static void match_tracks(const workspace *work, const td_track_list *tracks, td_track_match *match)
{
    const td_labelled_event *event = work->event;
    sort_marks(work, NULL, event->hits.count);
    for (int64_t at = 0; at < event->hits.count;) {
        const share own = next_share(work->marks, event->hits.count, &at);
        if (own.owner != NOISE)
            work->by_owner[own.owner] = (td_particle_match){own.layers, .track = -1, own.hits};
    }
    for (int64_t row = 0; row < event->hits.count; row++)
        work->first_tracks[row] = -1;
    int64_t tally[TD_TRACK_GENUINE + 1] = {0}, found = 0;
    for (int32_t track = 0; track < tracks->count; track++)
        tally[match->verdicts[track] = judge(work, tracks, track)]++;

    td_score *score = &match->score;
    for (int64_t i = 0; i < event->particle_count; i++) {
        const uint64_t id = event->particles[i].id;
        const int32_t owner = id == 0 ? NOISE : td_id_index_find(&work->first_hit, id);
        const td_particle_match own = match->particles[i] =
            owner < 0 ? (td_particle_match){.track = -1} : work->by_owner[owner];
        if (!td_is_target(event, &event->particles[i], own.layers))
            continue;
        score->targets++;
        found += own.track >= 0;
        match->completeness += (double)own.covered / own.layers;
    }
    score->count = tracks->count - tally[TD_TRACK_TOO_SHORT];
    score->efficiency = td_share(found, score->targets);
    score->fake = td_share(tally[TD_TRACK_FAKE], score->count);
    score->duplicate = td_share(tally[TD_TRACK_DUPLICATE], score->count);
    match->completeness /= (double)TD_MAX(found, 1);
}

td_code td_match_tracks(const td_labelled_event *event, const td_track_list *tracks, td_track_match *match,
                        td_error *error)
{
    *match = (td_track_match){.verdicts = td_new_array(tracks->count, sizeof *match->verdicts),
                              .particles = td_new_array(event->particle_count, sizeof *match->particles),
                              .first_tracks = td_new_array(event->hits.count, sizeof *match->first_tracks)};
    const int64_t hits = event->hits.count;
    workspace work = {event,
                      .marks = td_new_array(TD_MAX(hits, tracks->offsets[tracks->count]), sizeof *work.marks),
                      .by_owner = td_new_array(hits, sizeof *work.by_owner),
                      .has_track = td_new_array(hits, sizeof *work.has_track),
                      .rows = td_new_array(tracks->offsets[tracks->count], sizeof *work.rows),
                      .first_tracks = match->first_tracks};
    const td_code code = match->verdicts && match->particles && work.marks && work.by_owner &&
                                 work.has_track && work.rows && work.first_tracks
                             ? td_id_index_build(event->particle_id, hits, &work.first_hit, error)
                             : td_fail_memory(error);
    if (code == TD_OK)
        match_tracks(&work, tracks, match);
    free(work.first_hit.slots);
    free(work.marks);
    free(work.by_owner);
    free(work.has_track);
    free(work.rows);
    return code;
}

void td_track_match_free(td_track_match *match)
{
    free(match->verdicts);
    free(match->particles);
    free(match->first_tracks);
    *match = (td_track_match){0};
}
