/* The numbers here are empirical. Like the planner's dials, they are shares, counts and logs of odds, or are
 * in proportion to the goal, so they suit any detector. */
#include "src/analysis/planning/ladder.h"

#include <math.h>

#include "src/analysis/planning/cuts.h"
#include "src/analysis/planning/strips.h"
#include "src/analysis/statistics.h"

#define STIFF_PT 1.0    /* GeV: where the ladder starts, and the least of a large-radius track */
#define MIDDLING_PT 0.4 /* GeV: below it, scattering makes a layer's best hit often the wrong one */

static td_rung rung_for(const td_goal *whole, td_pass_purpose purpose, double min_pt, double max_d0,
                        double max_radius, double zone_price)
{
    /* Displaced tracks are few, and without a limit would take most of the time in a crowded detector. */
    td_rung rung = {purpose, *whole, zone_price,
                    purpose == TD_DECAY_PASS          ? 0.15
                    : purpose == TD_LARGE_RADIUS_PASS ? 0.5
                                                      : INFINITY};
    rung.goal.min_pt = td_significant(fmax(min_pt, whole->min_pt), 2);
    rung.goal.max_d0 = td_significant(max_d0, 2);
    rung.goal.max_radius = max_radius;
    return rung;
}

/* The share of the goal's fakes that the passes up to one of each purpose may have used between them.
 * Large-radius passes come on top. */
static double share_of_fakes(const td_rung *rung, const td_rung *end)
{
    static const double shares[] = {[TD_CLEARING_PASS] = 0.3,
                                    [TD_SWEEPING_PASS] = 0.45,
                                    [TD_DECAY_PASS] = 0.65,
                                    [TD_GLEANING_PASS] = 1,
                                    [TD_LARGE_RADIUS_PASS] = 1.4};
    const double left_for_the_next = 0.05;
    return shares[rung->purpose] -
           (rung + 1 < end && rung[1].purpose == rung->purpose ? left_for_the_next : 0);
}

int td_lay_ladder(const td_goal *goal, td_rung rungs[TD_MAX_PASSES])
{
    /* Chance triplets grow with the cube of 1 / pT, and fall with the cube of the hits that are left. Steps
     * of this ratio keep the two about level. */
    const double step = 1.5, prompt_d0 = 0.3;
    const double pt = goal->min_pt, d0 = goal->max_d0;
    const int steps = (int)fmax(ceil(log(STIFF_PT / pt) / log(step)), 0);
    int count = 0;
    for (int i = 0; i <= steps; i++)
        rungs[count++] =
            rung_for(goal, TD_CLEARING_PASS, STIFF_PT * pow(pt / STIFF_PT, (double)i / fmax(steps, 1)),
                     fmin(d0, prompt_d0), 0, 0.015);
    const bool has_soft = pt < MIDDLING_PT;
    rungs[count++] =
        rung_for(goal, TD_SWEEPING_PASS, MIDDLING_PT, fmax(0.3 * d0, fmin(d0, prompt_d0)), 0, 0.001);
    if (has_soft)
        rungs[count++] =
            rung_for(goal, TD_SWEEPING_PASS, pt, fmax(0.15 * d0, fmin(d0, prompt_d0)), 0, 0.0015);
    const td_rung softest_sweep = rungs[count - 1];
    if (d0 > prompt_d0)
        rungs[count++] = rung_for(goal, TD_DECAY_PASS, MIDDLING_PT, 1.5 * d0, 10 * d0, 0.003);
    if (d0 > prompt_d0 && has_soft)
        rungs[count++] = rung_for(goal, TD_DECAY_PASS, pt, d0, 6 * d0, 0.02);
    rungs[count++] = rung_for(goal, TD_GLEANING_PASS, pt, softest_sweep.goal.max_d0, 0, 0.0005);
    /* Most decays' tracks point back near the beam, and are cheap to find first. */
    for (int is_wide = 0; goal->max_radius > 0 && is_wide < 2; is_wide++)
        rungs[count++] =
            rung_for(goal, TD_LARGE_RADIUS_PASS, STIFF_PT, goal->max_radius * (is_wide ? 1 : 0.15),
                     goal->max_radius, is_wide ? 0.02 : 0.004);
    for (int i = 0; i < count; i++)
        rungs[i].goal.max_fakes *= share_of_fakes(&rungs[i], rungs + count);
    return count;
}

static json_t *clearing_cuts(bool is_soft)
{
    return json_pack("{s{s{si si} s{sf sf} s{si sf} si} s{si si si si}}", "seeding", "quality",
                     "max_unconfirmed", -20, "max_confirmed", is_soft ? 3 : 0, "triplets", "breaking_sigmas",
                     3.0, "margin_sigmas", 1.6, "chaining", "candidates", 3, "max_triplet_quality", 5.5,
                     "seeds_per_middle", 1, "following", "min_weight", 11, "hopeless_weight", -10,
                     "max_branches", is_soft ? 2 : 1, "rounds", 2);
}

static json_t *sweeping_cuts(bool gleans)
{
    return json_pack("{s{s{si si} si} s{si si si}}", "seeding", "chaining", "candidates", gleans ? 14 : 4,
                     "late_penalty", 0, "seeds_per_middle", gleans ? 5 : 2, "following", "min_weight", -14,
                     "max_branches", gleans ? 10 : 3, "rounds", gleans ? 3 : 2);
}

/* Such a track has no hits before its start, and its d0 and z0 say nothing of whether it is real. Its line in
 * r and z misses its z0 by up to about twice its d0. */
static json_t *displaced_cuts(const td_rung *rung)
{
    const double d0 = rung->goal.max_d0;
    return json_pack("{s{s{si si} s{si s[ii]} sf} s{si si si si si sf}}", "seeding", "chaining",
                     "start_penalty", 2, "late_penalty", 0, "quality", "max_d0_penalty", 0, "vertex_weights",
                     0, 0, "z0_margin", 5 + 2 * d0, "following", "min_weight", -9, "hopeless_weight", -14,
                     "rounds", 2, "start_weight", -2, "vertex_weight", 0, "road_width", 20 + 2 * d0);
}

/* A track that turns far beyond the last layer is not followed back. */
static double loop_radius(const td_detector *detector)
{
    double radius = 0;
    for (int i = 0; i < detector->layer_count; i++)
        radius = fmax(radius, detector->layers[i].r_max);
    return td_significant(1.1 * radius, 2);
}

json_t *td_rung_settings(const td_detector *detector, const td_rung *rung, json_t *zones, double usual_hits)
{
    const td_dials dials = td_usual_dials(true);
    json_t *settings = json_pack("{so so}", "seeding", td_cuts_for(detector, &rung->goal, usual_hits, &dials),
                                 "following", td_following_for(detector, &dials, 0));
    json_t *changes[] = {json_pack("{s{so so} s{sf}}", "seeding", "layers",
                                   td_seeding_layers(detector, &rung->goal), "middle_zones", zones,
                                   "following", "loop_radius", loop_radius(detector)),
                         rung->purpose == TD_CLEARING_PASS ? clearing_cuts(rung->goal.min_pt < MIDDLING_PT)
                         : rung->goal.max_radius > 0       ? displaced_cuts(rung)
                                                     : sweeping_cuts(rung->purpose == TD_GLEANING_PASS)};
    int failures = 0;
    for (size_t i = 0; i < TD_COUNT(changes); i++) {
        failures += json_object_update_recursive(settings, changes[i]) != 0;
        json_decref(changes[i]);
    }
    if (failures == 0)
        return settings;
    json_decref(settings);
    return NULL;
}
