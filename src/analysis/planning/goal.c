#include "src/analysis/planning/goal.h"

#include <math.h>

#include "src/core/settings.h"

td_code td_goal_read(json_t *section, const td_detector *detector, td_goal *goal, td_error *error)
{
    const double beam_lengths = 4; /* standard deviations, which hold all but 1 in 16,000 collisions */
    const double least_z0 = 40;    /* mm: for a very short beam spot */
    *goal = (td_goal){.min_pt = 1,
                      .max_d0 = 0.5,
                      .max_z0 = fmax(ceil(beam_lengths * detector->beam_size[2]), least_z0),
                      .max_eta = 4,
                      .efficiency = 0.99,
                      .max_fakes = 0.01};
    const td_setting fields[] = {
        {"min_pt", TD_SETTING_DOUBLE, &goal->min_pt, 0.1, 100},
        {"max_d0", TD_SETTING_DOUBLE, &goal->max_d0, 0, 10},
        {"max_z0", TD_SETTING_DOUBLE, &goal->max_z0, 1, 1e4},
        {"max_eta", TD_SETTING_DOUBLE, &goal->max_eta, 0.1, 6},
        {"efficiency", TD_SETTING_DOUBLE, &goal->efficiency, 1e-6, 1},
        {"max_fakes", TD_SETTING_DOUBLE, &goal->max_fakes, 0, 1},
    };
    return td_settings_read_section("goal", section, fields, TD_COUNT(fields), error);
}

json_t *td_goal_describe(const td_goal *goal, bool follows)
{
    return json_pack("{sf sf sf sf sf so*}", "min_pt", goal->min_pt, "max_d0", goal->max_d0, "max_z0",
                     goal->max_z0, "max_eta", goal->max_eta, "efficiency", goal->efficiency, "max_fakes",
                     follows ? json_real(goal->max_fakes) : NULL);
}
