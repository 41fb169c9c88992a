#include "src/analysis/planning/cuts.h"

#include <math.h>

#include "src/analysis/statistics.h"
#include "src/core/settings.h"

enum { MAX_NOTCHES = 10 };

/* The values at each dial's notches, and the notch to start from. They are empirical steps from loose to
 * tight. They are shares, standard deviations, counts and logs of odds, so they suit any detector. */
static const struct {
    int count, usual;
    double values[MAX_NOTCHES];
} scales[TD_DIALS] = {
    [TD_ZONE_PRICE] = {10, 1, {0.0003, 0.0015, 0.0022, 0.003, 0.004, 0.0055, 0.008, 0.015, 0.04, 0.1}},
    [TD_PT_SHARE] = {4, 2, {0.85, 0.9, 0.94, 0.98}},
    [TD_D0_SHARE] = {6, 2, {6, 3, 1, 0.7, 0.45, 0.25}},
    [TD_BREAKING_SIGMAS] = {5, 1, {4.5, 3.5, 2.9, 2.4, 2}},
    [TD_MARGIN_SIGMAS] = {3, 1, {3, 2, 1.2}},
    [TD_TRIPLET_LIMIT] = {5, 1, {15, 9, 7, 5.5, 4}},
    [TD_CANDIDATES] = {4, 1, {6, 4, 3, 2}},
    [TD_LATE_PENALTY] = {4, 1, {0, 1.5, 2.25, 3}},
    [TD_CONFIRMED_LIMIT] = {9, 2, {13, 10, 7, 5.5, 4.5, 3.5, 2, 0, -3}},
    [TD_UNCONFIRMED_LIMIT] = {9, 2, {13, 10, 8, 7, 6.4, 5.8, 5, 3, -3}},
    [TD_D0_PENALTY] = {3, 1, {3, 5, 8}},
    [TD_VERTEX_WEIGHT] = {3, 1, {1, 2, 3}},
    [TD_EXCESS] = {4, 1, {12, 8, 5, 3}},
    [TD_TRUSTED] = {3, 0, {-20, -10, 0}},
    [TD_SEEDS_PER_MIDDLE] = {3, 1, {4, 2, 1}},
};

td_dials td_usual_dials(void)
{
    td_dials dials;
    for (int dial = 0; dial < TD_DIALS; dial++)
        dials.notches[dial] = scales[dial].usual;
    return dials;
}

int td_dial_notches(td_dial dial)
{
    return scales[dial].count;
}

double td_dial_value(const td_dials *dials, td_dial dial)
{
    return scales[dial].values[dials->notches[dial]];
}

/* The mean errors, in mm, and material of the pixel barrels, or of the pixel discs. */
typedef struct {
    double phi_error, long_error, material;
    int flat_layers; /* those that scatter alike at any angle, less those that do not */
} pixel_summary;

static pixel_summary summarise(const td_detector *detector, bool is_barrel)
{
    const double least_error = 1e-3; /* mm: a detector file may give a resolution of 0 */
    pixel_summary sum = {0};
    int count = 0;
    for (const td_detector_layer *layer = detector->layers; layer < detector->layers + detector->layer_count;
         layer++) {
        if (!layer->is_pixel || layer->is_barrel != is_barrel)
            continue;
        count++;
        sum.phi_error += fmax(layer->resolution[0], least_error);
        sum.long_error += fmax(layer->resolution[1], least_error);
        sum.material += layer->scattering > 0 ? layer->scattering : layer->material;
        sum.flat_layers += layer->scattering > 0 ? 1 : -1;
    }
    /* With no such layers, the values are a detector file's defaults. */
    return count ? (pixel_summary){td_significant(sum.phi_error / count, 2),
                                   td_significant(sum.long_error / count, 2),
                                   td_significant(sum.material / count, 2), sum.flat_layers}
                 : (pixel_summary){0.015, 0.015, 0.02};
}

/* A doublet's length is left open, since the zones already say which layers it may join. */
static json_t *doublet_cuts(double min_pt, double d0_allowance)
{
    const int any = 100000; /* mm */
    return json_pack("{si si s[iii] s[ii] s[ff] sf}", "min_length", 1, "max_length", any, "max_length_by_eta",
                     any, 0, 0, "max_barrel_dr", any, any, "min_pt", min_pt, min_pt, "d0_allowance",
                     d0_allowance);
}

/* "unconfirmed_penalty" is not a dial. With chaining it matters only to track following, which the planner
 * does not try. */
static json_t *quality_cuts(const td_dials *dials)
{
    const double excess = td_dial_value(dials, TD_EXCESS),
                 vertex_weight = td_dial_value(dials, TD_VERTEX_WEIGHT);
    return json_pack("{ss si sf sf sf sf sf sf sf s[ff]}", "rank_by", "likelihood", "unconfirmed_penalty", 7,
                     "max_d0_penalty", td_dial_value(dials, TD_D0_PENALTY), "pt_penalty", 0.0, "trusted",
                     td_dial_value(dials, TD_TRUSTED), "max_unconfirmed",
                     td_dial_value(dials, TD_UNCONFIRMED_LIMIT), "max_confirmed",
                     td_dial_value(dials, TD_CONFIRMED_LIMIT), "max_unconfirmed_excess", excess,
                     "max_confirmed_excess", excess, "vertex_weights", vertex_weight, vertex_weight);
}

json_t *td_cuts_for(const td_detector *detector, const td_goal *goal, double usual_hits,
                    const td_dials *dials)
{
    /* A hit's error through its sensor, in mm. That is along r in a barrel, and along z on a disc. */
    const double depth_error = 0.002;
    const double min_pt = td_significant(goal->min_pt * td_dial_value(dials, TD_PT_SHARE), 3);
    const double d0_allowance = td_significant(goal->max_d0 * td_dial_value(dials, TD_D0_SHARE), 3);
    const pixel_summary barrel = summarise(detector, true), disc = summarise(detector, false);
    /* "max_dtau" is so large that it never cuts: "breaking_sigmas" limits the same angle by its own error. */
    json_t *triplets = json_pack(
        "{sf sf si sf sf s[ff] sb sf}", "min_pt", min_pt, "max_d0", fmax(d0_allowance, goal->max_d0),
        "max_dtau", 10, "breaking_sigmas", td_dial_value(dials, TD_BREAKING_SIGMAS), "margin_sigmas",
        td_dial_value(dials, TD_MARGIN_SIGMAS), "material", barrel.material, disc.material, "inclined_path",
        barrel.flat_layers + disc.flat_layers <= 0, "phi_error", fmax(barrel.phi_error, disc.phi_error));
    json_t *chaining = json_pack("{si sf si sf}", "usual_hits", (int)td_significant(usual_hits, 3),
                                 "late_penalty", td_dial_value(dials, TD_LATE_PENALTY), "candidates",
                                 (int)td_dial_value(dials, TD_CANDIDATES), "max_triplet_quality",
                                 td_dial_value(dials, TD_TRIPLET_LIMIT));
    return json_pack("{s[ff] s[ff] sf sf si sf so so s{si} so so si si}", "barrel_errors", depth_error,
                     barrel.long_error, "disc_errors", disc.long_error, depth_error, "max_z0", goal->max_z0,
                     "max_eta", goal->max_eta, "z0_margin", 5, "eta_margin", 0.05, "doublets",
                     doublet_cuts(min_pt, d0_allowance), "triplets", triplets, "confirmation", "votes", 0,
                     "chaining", chaining, "quality", quality_cuts(dials), "seeds_per_middle",
                     (int)td_dial_value(dials, TD_SEEDS_PER_MIDDLE), "phi_bins", 1024);
}
