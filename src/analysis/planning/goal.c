#include "src/analysis/planning/goal.h"

#include <math.h>

#include "src/core/settings.h"

const char *const td_planned_kinds[] = {"seeds", "ftf_tracks", "all_tracks", NULL};

td_code td_goal_read(json_t *section, td_planned_kind kind, const td_detector *detector, td_goal *goal,
                     td_error *error)
{
    const double beam_lengths = 4; /* standard deviations, which hold all but 1 in 16,000 collisions */
    const double least_z0 = 40;    /* mm: for a very short beam spot */
    *goal = (td_goal){.min_pt = kind == TD_PLANNED_PASSES ? 0.15 : 1,
                      .max_d0 = kind == TD_PLANNED_PASSES ? 10 : 0.5,
                      .max_z0 = fmax(ceil(beam_lengths * detector->beam_size[2]), least_z0),
                      .max_eta = 4,
                      .efficiency = kind == TD_PLANNED_PASSES ? 0.98 : 0.99,
                      .max_fakes = kind == TD_PLANNED_PASSES ? 0.015 : 0.01};
    const td_setting fields[] = {
        {"min_pt", TD_SETTING_DOUBLE, &goal->min_pt, 0.1, 100},
        {"max_d0", TD_SETTING_DOUBLE, &goal->max_d0, 0, 10},
        {"max_z0", TD_SETTING_DOUBLE, &goal->max_z0, 1, 1e4},
        {"max_eta", TD_SETTING_DOUBLE, &goal->max_eta, 0.1, 6},
        {"efficiency", TD_SETTING_DOUBLE, &goal->efficiency, 1e-6, 1},
        {"max_fakes", TD_SETTING_DOUBLE, &goal->max_fakes, 0, 1},
        {"max_radius", TD_SETTING_DOUBLE, &goal->max_radius, 0, 1000},
    };
    return td_settings_read_section("goal", section, fields, TD_COUNT(fields) - (kind != TD_PLANNED_PASSES),
                                    error);
}

json_t *td_goal_describe(const td_goal *goal, td_planned_kind kind)
{
    return json_pack("{sf sf sf sf sf so* so*}", "min_pt", goal->min_pt, "max_d0", goal->max_d0, "max_z0",
                     goal->max_z0, "max_eta", goal->max_eta, "efficiency", goal->efficiency, "max_fakes",
                     kind == TD_PLANNED_SEEDS ? NULL : json_real(goal->max_fakes), "max_radius",
                     goal->max_radius > 0 ? json_real(goal->max_radius) : NULL);
}
