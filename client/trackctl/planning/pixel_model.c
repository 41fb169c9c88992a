#include "client/trackctl/planning/pixel_model.h"

#include <math.h>

#include "common/array.h"
#include "kernels/tuplets/args.h"
#include "src/analysis/statistics.h"
#include "src/detector/helix.h"

/* For each outer and inner layer, about how many tracks need that pair. */
typedef float pair_needs[TD_MAX_LAYERS][TD_MAX_LAYERS];

/* A track needs the pairs of its successive pixel layers, and one that skips a layer as often as that fails.
 */
static void add_line(const td_detector *detector, double z0, double tau, float weight, pair_needs needs)
{
    const float least_failures = 0.01F;
    td_line_crossing met[TD_MAX_LAYERS];
    int count = 0;
    for (int i = 0, all = td_detector_cross(detector, z0, tau, 0, met); i < all; i++)
        if (detector->layers[met[i].layer].is_pixel)
            met[count++] = met[i];
    for (int i = 1; count >= 3 && i < count; i++) {
        needs[met[i].layer][met[i - 1].layer] += weight;
        if (i > 1 && count > 3)
            needs[met[i].layer][met[i - 2].layer] +=
                weight * fmaxf(1 - detector->layers[met[i - 1].layer].efficiency, least_failures);
    }
}

/* Lists, for each outer layer, the inner ones that most tracks need. */
static json_t *list_pairs(const td_detector *detector, const td_goal *goal, pair_needs needs)
{
    enum { Z0_STEPS = 8, ETA_STEPS = 200 };     /* the lines that are tried, on either side of zero */
    const double beam_lengths = 3, rare = 1e-4; /* a pair that a smaller share of tracks need is left out */
    double total = 0;
    for (int i = -Z0_STEPS; i <= Z0_STEPS; i++)
        for (int j = -ETA_STEPS; j <= ETA_STEPS; j++) {
            const double place = (double)i / Z0_STEPS, weight = exp(-0.5 * pow(beam_lengths * place, 2));
            add_line(detector, detector->beam_spot[2] + goal->max_z0 * place,
                     td_tau_of((float)goal->max_eta * (float)j / ETA_STEPS), (float)weight, needs);
            total += weight;
        }
    json_t *list = json_array();
    int failures = 0;
    for (int outer = 0; outer < detector->layer_count; outer++)
        for (int taken = 0; taken < TD_MAX_INNER_LAYERS; taken++) {
            int best = 0;
            for (int inner = 1; inner < detector->layer_count; inner++)
                best = needs[outer][inner] > needs[outer][best] ? inner : best;
            const td_detector_layer *in = &detector->layers[best], *out = &detector->layers[outer];
            if (needs[outer][best] > rare * total)
                failures += json_array_append_new(list, json_pack("{s[ii] s[ii]}", "inner", in->volume_id,
                                                                  in->layer_id, "outer", out->volume_id,
                                                                  out->layer_id));
            needs[outer][best] = 0;
        }
    if (failures == 0)
        return list;
    json_decref(list);
    return NULL;
}

json_t *pixel_track_settings(const td_detector *detector, const td_goal *goal)
{
    const double pt_share = 0.85, fitted_pt_share = 0.5;     /* of the goal's, which leaves room for errors */
    const double fishbone_sigmas = 4, least_fishbone = 0.08; /* two hits of one track are this close; mm */
    double error = 0, failures = 0, pixels = 0;
    for (const td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++) {
        pixels += layer->is_pixel;
        error += layer->is_pixel ? layer->resolution[0] : 0;
        failures += layer->is_pixel ? 1 - layer->efficiency : 0;
    }
    const double usual_failures =
        0.05; /* the kind's own default, which allows for gaps and particles that stop */
    pair_needs *needs = td_new_array(1, sizeof *needs);
    json_t *settings = json_pack(
        "{so s{sf sf sf sf} s{sf} s{sf}}", "layer_pairs", needs ? list_pairs(detector, goal, *needs) : NULL,
        "doublets", "min_pt", td_significant(pt_share * goal->min_pt, 3), "max_z0", goal->max_z0, "max_eta",
        goal->max_eta + 0.1, "fishbone_distance",
        td_significant(fmin(fmax(fishbone_sigmas * error / pixels, least_fishbone), 10), 2), "fit", "min_pt",
        td_significant(fitted_pt_share * goal->min_pt, 3), "ambiguity", "hole_weight",
        td_significant(log(fmax(failures / pixels, usual_failures)), 2));
    free(needs);
    return settings;
}
