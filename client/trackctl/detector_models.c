#include "client/trackctl/detector_models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "client/trackctl/backend.h"
#include "client/trackctl/output.h"
#include "src/scoring/track_score.h"

enum { USUAL_LEVEL = 4, LEVELS = 8, ENOUGH_TARGETS = 5000, LINE_WIDTH = 120 };

/* What does not fit on a line has one line for each of its parts. */
static bool print_json(gzFile stream, json_t *value, int depth) // NOLINT(misc-no-recursion): our own, shallow
{
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(7));
    bool ok = text;
    const bool fits = text && depth > 0 && strlen(text) <= LINE_WIDTH, is_object = json_is_object(value);
    if (fits)
        gzputs(stream, text);
    free(text);
    if (fits || !ok)
        return ok;
    gzputc(stream, is_object ? '{' : '[');
    void *member = json_object_iter(value);
    for (size_t i = 0; member || i < json_array_size(value);
         i++, member = json_object_iter_next(value, member)) {
        gzprintf(stream, "%s\n%*s", i ? "," : "", 2 * depth + 2, "");
        if (member)
            gzprintf(stream, "\"%s\": ", json_object_iter_key(member));
        ok &=
            print_json(stream, member ? json_object_iter_value(member) : json_array_get(value, i), depth + 1);
    }
    gzprintf(stream, "\n%*s%c%s", 2 * depth, "", is_object ? '}' : ']', depth ? "" : "\n");
    return ok;
}

td_code write_json(const char *folder, const char *name, json_t *value, td_error *error)
{
    char path[PATH_MAX];
    output_file file = {0};
    td_code code = td_join_path(folder, name, path, error);
    if (code == TD_OK)
        code = output_open(&file, path, error);
    if (code == TD_OK)
        code =
            value && print_json(file.stream, value, 0) ? output_commit(&file, error) : td_fail_memory(error);
    output_discard(&file);
    json_decref(value);
    return code;
}

/* The mean over the pixel layers of one shape. */
typedef struct {
    double phi_error, long_error, material;
} pixel_summary;

static pixel_summary summarise(const td_detector *detector, bool is_barrel)
{
    const double least_error = 1e-3; /* mm */
    pixel_summary sum = {0};
    int count = 0;
    for (const td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++) {
        if (!layer->is_pixel || layer->is_barrel != is_barrel)
            continue;
        count++;
        sum.phi_error += fmax(layer->resolution[0], least_error);
        sum.long_error += fmax(layer->resolution[1], least_error);
        sum.material += layer->material;
    }
    return count ? (pixel_summary){td_significant(sum.phi_error / count, 2),
                                   td_significant(sum.long_error / count, 2),
                                   td_significant(sum.material / count, 2)}
                 : (pixel_summary){0.015, 0.015, 0.02};
}

/* The errors and the material are the detector's, and every tolerance grows with the level. The detector's
 * layer pairs stand in for cuts on a doublet's length. */
static json_t *seeding_at(const td_detector *detector, int level)
{
    const double flat = 0.002, min_pt = 0.96 - 0.02 * level, max_d0 = 0.1 + 0.1 * level * level;
    const int any = 100000;
    const pixel_summary barrel = summarise(detector, true), disc = summarise(detector, false);
    const double max_z0 = ceil(fabsf(detector->beam_spot[2]) + (3 + 0.25 * level) * detector->beam_size[2]);
    json_t *doublets =
        json_pack("{si s[iii] s[ii] s[ff] sf s[ii] sf}", "max_length", any, "max_length_by_eta", any, 0, 0,
                  "max_barrel_dr", any, any, "min_pt", min_pt - 0.03, min_pt - 0.03, "d0_allowance", max_d0,
                  "long_dr", 60, any, "long_d0_allowance", 0.1);
    json_t *triplets = json_pack("{sf sf si sf sf s[ff] sb sf}", "min_pt", min_pt, "max_d0", max_d0,
                                 "max_dtau", 1, "breaking_sigmas", 2 + 0.5 * level, "margin_sigmas",
                                 1.5 + 0.25 * level, "material", barrel.material, disc.material,
                                 "inclined_path", true, "phi_error", fmax(barrel.phi_error, disc.phi_error));
    json_t *quality = json_pack(
        "{ss sf sf si sf si si sf sf}", "rank_by", "likelihood", "max_d0_penalty", 5.5, "pt_penalty", 1.5,
        "unconfirmed_penalty", 5, "trusted", -0.5, "max_unconfirmed", 2 + 2 * level, "max_confirmed",
        8 + 2 * level, "max_unconfirmed_excess", 1 + 0.5 * level, "max_confirmed_excess", 2 + 0.5 * level);
    return json_pack("{s[ff] s[ff] sf si sf so so s{si si si} so si}", "barrel_errors", flat,
                     barrel.long_error, "disc_errors", disc.long_error, flat, "max_z0", fmax(max_z0, 10),
                     "z0_margin", 15, "eta_margin", 0.05, "doublets", doublets, "triplets", triplets,
                     "confirmation", "max_dq_over_pt", 0, "sigmas", 3, "votes", 0, "quality", quality,
                     "seeds_per_middle", 1 + (level + 1) / 3);
}

typedef struct {
    char models[PATH_MAX];
    const td_detector *detector;
    const td_survey_input *input;
} workshop;

static bool is_seeds(const char *kind)
{
    return strcmp(kind, "seeds") == 0;
}

static td_code write_model(const workshop *shop, const char *kind, int level, td_error *error)
{
    char folder[PATH_MAX];
    TD_TRY(td_join_path(shop->models, kind, folder, error));
    TD_TRY(make_folder(folder, error));
    json_t *model =
        json_pack("{si ss ss}", "format", TD_MODEL_FORMAT, "kind", kind, "detector", "../../detector.json");
    json_t *seeding = seeding_at(shop->detector, level);
    if ((is_seeds(kind) ? json_object_update_new(model, seeding)
                        : json_object_set_new(model, "seeding", seeding)) == 0)
        return write_json(folder, "model.json", model, error);
    json_decref(model);
    return td_fail_memory(error);
}

static td_code score_outputs(const workshop *shop, const td_labelled_event *event, const tensor_list *outputs,
                             td_score *score, td_error *error)
{
    const td_tensor *seeds = td_tensor_find(outputs->items, outputs->count, "seeds");
    if (seeds)
        return td_score_seeds(shop->detector, event, seeds->data, seeds->shape[0], score, error);
    const td_tensor *offsets = td_tensor_find(outputs->items, outputs->count, "track_offsets");
    const td_track_list tracks = {offsets->shape[0] - 1, offsets->data,
                                  td_tensor_find(outputs->items, outputs->count, "track_hits")->data};
    td_track_match match;
    const td_code code = td_match_tracks(event, &tracks, &match, error);
    *score = match.score;
    td_track_match_free(&match);
    return code;
}

static td_code score_event(const workshop *shop, backend *runner, const td_survey_event *event,
                           td_score *score, td_error *error)
{
    td_labelled_event labelled = event->labelled;
    memcpy(labelled.beam_spot, shop->detector->beam_spot, sizeof labelled.beam_spot);
    tensor_list inputs = {.count = TD_HIT_TENSORS};
    td_hit_tensors(&labelled.hits, inputs.items);
    inputs.items[inputs.count++] = (td_tensor){"beam_spot", TD_FP32, 1, {3}, labelled.beam_spot};
    if (event->var_r)
        inputs.items[inputs.count++] = (td_tensor){"var_r", TD_FP32, 1, {labelled.hits.count}, event->var_r};
    if (event->var_z)
        inputs.items[inputs.count++] = (td_tensor){"var_z", TD_FP32, 1, {labelled.hits.count}, event->var_z};
    backend_answer answer;
    td_code code = backend_run(runner, &inputs, &answer, error);
    if (code == TD_OK)
        code = score_outputs(shop, &labelled, &answer.outputs, score, error);
    backend_answer_release(&answer);
    return code;
}

static void add_score(td_score *total, const td_score *more)
{
    total->targets += more->targets;
    total->count += more->count;
    total->efficiency += (more->efficiency - total->efficiency) * td_share(more->targets, total->targets);
    total->fake += (more->fake - total->fake) * td_share(more->count, total->count);
}

/* Writes the model, and runs it on the events with truth. */
static td_code try_model(const workshop *shop, const char *kind, int level, td_score *total, td_error *error)
{
    *total = (td_score){0};
    TD_TRY(write_model(shop, kind, level, error));
    backend runner;
    td_code code =
        backend_open(&runner, &(backend_options){kind, true, .models = shop->models, "cpu"}, error);
    for (int i = 0; code == TD_OK && i < shop->input->event_count && total->targets < ENOUGH_TARGETS; i++) {
        td_score score = {0};
        if (shop->input->events[i].labelled.particle_id)
            code = score_event(shop, &runner, &shop->input->events[i], &score, error);
        add_score(total, &score);
    }
    backend_close(&runner);
    return code == TD_OK ? TD_OK : td_error_context(error, "the proposed %s model", kind);
}

/* Two more losses are assumed, so that a few targets cannot vouch for strict cuts. */
static bool reaches(const td_score *score, double efficiency)
{
    return score->efficiency * td_share(score->targets, score->targets + 2) >= efficiency;
}

td_code propose_models(const char *folder, const td_detector *detector, const td_survey_input *input,
                       double efficiency, proposal *result, td_error *error)
{
    workshop shop = {.detector = detector, .input = input};
    TD_TRY(td_join_path(folder, "models", shop.models, error));
    *result = (proposal){0};
    int chosen = USUAL_LEVEL;
    for (int level = 0; level < LEVELS && !result->is_reached; level++) {
        td_score score;
        TD_TRY(try_model(&shop, "seeds", level, &score, error));
        result->is_reached = reaches(&score, efficiency);
        if (result->is_reached || level == USUAL_LEVEL ||
            (level > USUAL_LEVEL && score.efficiency > result->seeds.efficiency)) {
            chosen = level;
            result->seeds = score;
        }
    }
    TD_TRY(write_model(&shop, "seeds", chosen, error));
    return try_model(&shop, "ftf_tracks", chosen, &result->tracks, error);
}
