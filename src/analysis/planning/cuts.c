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
    [TD_BRANCHES] = {4, 2, {4, 3, 2, 1}},
    [TD_HOPELESS_WEIGHT] = {4, 1, {-24, -19, -16, -14}},
    [TD_TRACK_VERTEX_WEIGHT] = {2, 0, {2, 1.2}},
};

td_dials td_usual_dials(bool follows)
{
    td_dials dials;
    for (int dial = 0; dial < TD_DIALS; dial++)
        dials.notches[dial] = scales[dial].usual;
    if (follows) {
        dials.notches[TD_CONFIRMED_LIMIT] = 1;
        dials.notches[TD_UNCONFIRMED_LIMIT] = 0;
        dials.notches[TD_TRIPLET_LIMIT] = 2;
        dials.notches[TD_D0_PENALTY] = 2;
    }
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

/* A doublet's length is left open, since the zones already say which layers it may join. */
static json_t *doublet_cuts(double min_pt, double d0_allowance)
{
    const int any = 100000; /* mm */
    return json_pack("{si si s[iii] s[ii] s[ff] sf}", "min_length", 1, "max_length", any, "max_length_by_eta",
                     any, 0, 0, "max_barrel_dr", any, any, "min_pt", min_pt, min_pt, "d0_allowance",
                     d0_allowance);
}

/* How near in z0 two tracks of one collision are: mm, and more for each unit of |tau|. That is mostly set by
 * the errors of the layer nearest to the beam. `roughness` is 1 for a fitted track, and more for a seed. */
static json_t *vertex_reach(const td_detector *detector, double roughness)
{
    const double sigmas = 2.5, scattered[] = {0.04, 0.03}; /* what scattering alone gives at 1 GeV */
    const td_detector_layer *nearest = &detector->layers[td_innermost_layer(detector)];
    return json_pack("[ff]",
                     td_significant(fmax(roughness * scattered[0], sigmas * nearest->resolution[1]), 2),
                     td_significant(fmax(roughness * scattered[1], sigmas * nearest->depth_error), 2));
}

/* "unconfirmed_penalty" is not a dial. With chaining it only shifts the weights of short tracks, on which the
 * limit is chosen afterwards. */
static json_t *quality_cuts(const td_detector *detector, const td_dials *dials)
{
    const double excess = td_dial_value(dials, TD_EXCESS),
                 vertex_weight = td_dial_value(dials, TD_VERTEX_WEIGHT);
    return json_pack("{ss si sf sf sf sf sf sf sf s[ff] so}", "rank_by", "likelihood", "unconfirmed_penalty",
                     7, "max_d0_penalty", td_dial_value(dials, TD_D0_PENALTY), "pt_penalty", 0.0, "trusted",
                     td_dial_value(dials, TD_TRUSTED), "max_unconfirmed",
                     td_dial_value(dials, TD_UNCONFIRMED_LIMIT), "max_confirmed",
                     td_dial_value(dials, TD_CONFIRMED_LIMIT), "max_unconfirmed_excess", excess,
                     "max_confirmed_excess", excess, "vertex_weights", vertex_weight, vertex_weight,
                     "vertex_reach", vertex_reach(detector, 1.8));
}

json_t *td_cuts_for(const td_detector *detector, const td_goal *goal, double usual_hits,
                    const td_dials *dials)
{
    const double min_pt = td_significant(goal->min_pt * td_dial_value(dials, TD_PT_SHARE), 3);
    const double d0_allowance = td_significant(goal->max_d0 * td_dial_value(dials, TD_D0_SHARE), 3);
    /* "max_dtau" is so large that it never cuts: "breaking_sigmas" limits the same angle by its own error. */
    json_t *triplets =
        json_pack("{sf sf si sf sf}", "min_pt", min_pt, "max_d0", fmax(d0_allowance, goal->max_d0),
                  "max_dtau", 10, "breaking_sigmas", td_dial_value(dials, TD_BREAKING_SIGMAS),
                  "margin_sigmas", td_dial_value(dials, TD_MARGIN_SIGMAS));
    json_t *chaining = json_pack("{si sf si sf}", "usual_hits", (int)td_significant(usual_hits, 3),
                                 "late_penalty", td_dial_value(dials, TD_LATE_PENALTY), "candidates",
                                 (int)td_dial_value(dials, TD_CANDIDATES), "max_triplet_quality",
                                 td_dial_value(dials, TD_TRIPLET_LIMIT));
    return json_pack("{ss sf sf si sf so so s{si} so so si si}", "errors", "detector", "max_z0", goal->max_z0,
                     "max_eta", goal->max_eta, "z0_margin", 5, "eta_margin", 0.05, "doublets",
                     doublet_cuts(min_pt, d0_allowance), "triplets", triplets, "confirmation", "votes", 0,
                     "chaining", chaining, "quality", quality_cuts(detector, dials), "seeds_per_middle",
                     (int)td_dial_value(dials, TD_SEEDS_PER_MIDDLE), "phi_bins", 1024);
}

json_t *td_following_for(const td_detector *detector, const td_dials *dials, double min_weight)
{
    return json_pack("{si sf so sf sf}", "max_branches", (int)td_dial_value(dials, TD_BRANCHES),
                     "hopeless_weight", td_dial_value(dials, TD_HOPELESS_WEIGHT), "vertex_reach",
                     vertex_reach(detector, 1), "vertex_weight", td_dial_value(dials, TD_TRACK_VERTEX_WEIGHT),
                     "min_weight", min_weight);
}
