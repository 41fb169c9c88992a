#include "src/analysis/explaining/report.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "common/array.h"
#include "src/analysis/scoring/selection.h"
#include "src/analysis/statistics.h"
#include "src/kinds/list.h"

/* A particle along the beam has no finite eta or perigee. */
static json_t *measured(double value)
{
    enum { DIGITS = 5 };
    const double rounded = td_significant(value, DIGITS);
    return isfinite(rounded) ? json_real(rounded) : json_null();
}

/* As text, since many readers of JSON keep only 53 bits of a number. */
static json_t *particle_id(uint64_t id)
{
    return json_sprintf("%" PRIu64, id);
}

json_t *td_report_particle(const td_labelled_event *event, const td_particle *particle)
{
    const td_perigee perigee = td_true_perigee(event, particle, event->beam_spot);
    return json_pack("{so si so so so so so so}", "id", particle_id(particle->id), "type", particle->type,
                     "pt", measured(particle->pt), "eta", measured(particle->eta), "phi",
                     measured(particle->phi), "d0", measured(perigee.d0), "z0", measured(perigee.z0),
                     "radius", measured(td_vertex_radius(event, particle)));
}

/* The particle that made more than half of a track's hits, or 0. */
static uint64_t owner_of(const td_labelled_event *event, const int32_t *rows, int count)
{
    for (int i = 0; i < count; i++) {
        int own = 0;
        for (int j = 0; j < count; j++)
            own += event->particle_id[rows[j]] == event->particle_id[rows[i]];
        if (2 * own > count)
            return event->particle_id[rows[i]];
    }
    return 0;
}

static json_t *report_hit(const td_labelled_event *event, const td_track_list *tracks, int32_t row)
{
    int32_t at = 0, track = 0;
    while (at < tracks->offsets[tracks->count] && tracks->rows[at] != row)
        at++;
    while (track < tracks->count && tracks->offsets[track + 1] <= at)
        track++;
    const bool is_taken = track < tracks->count;
    const uint64_t owner = is_taken ? owner_of(event, tracks->rows + tracks->offsets[track],
                                               tracks->offsets[track + 1] - tracks->offsets[track])
                                    : 0;
    return json_pack("{sI si si so so so so}", "hit_id", (json_int_t)event->hit_id[row], "volume_id",
                     event->hits.volume_id[row], "layer_id", event->hits.layer_id[row], "r",
                     measured(hypotf(event->hits.x[row], event->hits.y[row])), "z",
                     measured(event->hits.z[row]), "taken_by", is_taken ? json_integer(track) : json_null(),
                     "owner", owner ? particle_id(owner) : json_null());
}

/* Appends to a list, or frees it and returns NULL. */
static json_t *appended(json_t *list, json_t *item)
{
    if (json_array_append_new(list, item) == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *td_report_hits(const td_traced_particle *particle, const td_watched_answer *answer)
{
    json_t *hits = json_array();
    for (int32_t i = 0; i < particle->hit_count; i++)
        hits = appended(hits, report_hit(particle->event, &answer->tracks, particle->rows[i]));
    return hits;
}

json_t *td_report_loss(const td_finder_stage *stage, const td_change *change)
{
    const td_cut *cut = change->cut;
    const char *name = cut->stage ? cut->stage : stage->name;
    if (change->added)
        return json_pack("{ss ss ss sO}", "stage", name, "reason", cut->reason, "setting", change->path,
                         cut->quantity == TD_OF_SPECIES ? "set" : "add", change->added);
    char entry[48] = "", element[16] = "";
    if (cut->entry_key)
        snprintf(entry, sizeof entry, "[%d].%s", change->entry, cut->entry_key);
    if (cut->element)
        snprintf(element, sizeof element, "[%d]", cut->element - 1);
    return json_pack("{ss ss ss++ sf sf sf}", "stage", name, "reason", cut->reason, "setting", change->path,
                     entry, element, "cut", change->current, "value", change->needed, "set",
                     td_applied_value(change));
}

static json_t *list_missed(const td_labelled_event *event, const td_track_match *match)
{
    json_t *missed = json_array();
    for (int64_t i = 0; i < event->particle_count; i++)
        if (match->particles[i].track < 0 &&
            td_is_target(event, &event->particles[i], match->particles[i].layers))
            missed = appended(missed, td_report_particle(event, &event->particles[i]));
    return missed;
}

/* As for `trackctl eval`, only pixel hits count for seeds. The caller frees the result. */
static uint64_t *owners_of_pixels(const td_labelled_event *event, const td_detector *detector)
{
    uint64_t *owners = td_new_array(event->hits.count, sizeof *owners);
    for (int64_t row = 0; owners && row < event->hits.count; row++) {
        const int layer =
            td_detector_find_layer(detector, event->hits.volume_id[row], event->hits.layer_id[row]);
        owners[row] = detector->layers[layer].is_pixel ? event->particle_id[row] : 0;
    }
    return owners;
}

json_t *td_report_score(const td_labelled_event *event, const td_watched_answer *answer, bool lists_missed)
{
    const td_track_list *tracks = &answer->tracks;
    const bool of_seeds = answer->model->kind == &td_seeds_kind;
    uint64_t *pixel_owners = of_seeds ? owners_of_pixels(event, answer->model->detector) : NULL;
    td_labelled_event scored = *event;
    scored.particle_id = of_seeds ? pixel_owners : event->particle_id;
    td_track_match match = {0};
    td_error unused;
    td_code code =
        scored.particle_id ? td_match_tracks(&scored, tracks, &match, &unused) : TD_RESOURCE_EXHAUSTED;
    td_score score = match.score;
    if (code == TD_OK && of_seeds)
        code = td_score_seeds(answer->model->detector, event, tracks->rows, tracks->count, &score, &unused);
    json_t *report = code == TD_OK
                         ? json_pack("{sI sI sf sf sf}", "count", (json_int_t)score.count, "targets",
                                     (json_int_t)score.targets, "efficiency", score.efficiency, "fake",
                                     score.fake, "duplicate", score.duplicate)
                         : NULL;
    if (report && lists_missed && json_object_set_new(report, "missed", list_missed(&scored, &match)) != 0) {
        json_decref(report);
        report = NULL;
    }
    td_track_match_free(&match);
    free(pixel_owners);
    return report;
}
