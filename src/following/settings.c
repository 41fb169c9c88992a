/* Reads the section "following" of a model. docs/reference/ftf.md lists its settings. */
#include <math.h>

#include "src/core/settings.h"
#include "src/following/follower.h"
#include "src/tracks/contest.h"

/* The logarithm is taken in double precision and then rounded, so that the float is the same with every C
 * library. */
static td_follow_layer describe_layer(const td_detector_layer *layer)
{
    const double best_efficiency = 0.995; /* no layer is trusted more, or one miss would rule a track out */
    const double reliable = 0.9; /* in a less efficient layer, a miss is too common to count as a hole */
    return (td_follow_layer){
        .is_barrel = layer->is_barrel,
        .half_thickness = td_layer_half_thickness(layer),
        .area = td_layer_area(layer),
        .hole_weight = (float)log(1 - fmin(layer->efficiency, best_efficiency)),
        .counts_holes = layer->efficiency >= reliable,
    };
}

td_code td_follower_load(td_follower *follower, const td_seeder *seeder, json_t *settings, td_error *error)
{
    const double no_limit = 1e9;
    td_follow_cuts *cuts = &follower->cuts;
    /* The defaults are empirical. Weights are logs of odds, so 0 is an even chance. A true hit with Gaussian
     * errors fails the cut on chi2 about 4 times in a million. */
    *cuts = (td_follow_cuts){.max_chi2 = 25,
                             .road_width = 20, /* mm: skips a layer that the seed's helix misses by more */
                             .edge = 2,        /* mm: this near a layer's end, a missing hit is not a hole */
                             .doubtful_weight = 0, /* a lighter hit is also tried without, in a branch */
                             /* The most that a track loses for ending early, as real ones may. */
                             .stop_weight = -4,
                             .start_weight = (float)-no_limit,
                             .hopeless_weight = (float)-no_limit,
                             .contest = {.min_weight = -7, /* drops a lighter track as a fake */
                                         .trusted_weight = 3,
                                         .vertex_weight = 1.5F,
                                         .vertex_reach = {0.08F, 0.05F},
                                         .max_shared = 0.25F},
                             .max_holes = 2, /* drops a track with more, which real ones seldom have */
                             .max_holes_in_a_row = 2,
                             .max_branches = 4,
                             .rounds = 3,
                             .weighs_seeds = seeder->cuts.quality.ranking == TD_RANK_BY_LIKELIHOOD};
    double max_work = 2e9;
    const td_setting fields[] = {
        {"max_chi2", TD_SETTING_FLOAT, &cuts->max_chi2, 0, 1e4},
        {"road_width", TD_SETTING_FLOAT, &cuts->road_width, 0, 1e4},
        {"edge", TD_SETTING_FLOAT, &cuts->edge, 0, 1e4},
        {"loop_radius", TD_SETTING_FLOAT, &cuts->loop_radius, 0, 1e5},
        {"doubtful_weight", TD_SETTING_FLOAT, &cuts->doubtful_weight, -no_limit, no_limit},
        {"start_weight", TD_SETTING_FLOAT, &cuts->start_weight, -no_limit, 0},
        {"stop_weight", TD_SETTING_FLOAT, &cuts->stop_weight, -no_limit, 0},
        {"hopeless_weight", TD_SETTING_FLOAT, &cuts->hopeless_weight, -no_limit, no_limit},
        TD_CONTEST_SETTINGS(&cuts->contest),
        {"max_holes", TD_SETTING_INT, &cuts->max_holes, 0, TD_MAX_FOLLOW_STEPS},
        {"max_holes_in_a_row", TD_SETTING_INT, &cuts->max_holes_in_a_row, 0, TD_MAX_FOLLOW_STEPS},
        {"max_branches", TD_SETTING_INT, &cuts->max_branches, 1, TD_MAX_BRANCHES},
        {"rounds", TD_SETTING_INT, &cuts->rounds, 1, 16},
        {"max_work", TD_SETTING_DOUBLE, &max_work, 1, 1e15},
    };
    TD_TRY(td_settings_read_section("following", settings, fields, TD_COUNT(fields), error));
    cuts->max_work = (uint64_t)max_work;
    follower->layer_count = seeder->detector->layer_count;
    for (int i = 0; i < follower->layer_count; i++)
        follower->layers[i] = describe_layer(&seeder->detector->layers[i]);
    return TD_OK;
}
