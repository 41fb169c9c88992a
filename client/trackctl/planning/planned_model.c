#include "client/trackctl/planning/planned_model.h"

#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "client/trackctl/base/progress.h"
#include "client/trackctl/formats/json_file.h"
#include "common/command_line.h"
#include "src/analysis/scoring/score.h"
#include "src/analysis/statistics.h"
#include "src/analysis/survey/survey.h"
#include "src/core/model.h"
#include "src/core/plan_file.h"

enum { MIN_PT = 512, MAX_D0, EFFICIENCY, MAX_FAKES };

static const struct argp_option option_table[] = {
    {"min-pt", MIN_PT, "GEV", 0, "of the tracks to find (default: 1; 0.15 for all_tracks)"},
    {"max-d0", MAX_D0, "MM", 0, "of the tracks to find (default: 0.5; 10 for all_tracks)"},
    {"efficiency", EFFICIENCY, "SHARE", 0, "of the seeds, for prompt tracks (default: 0.99)"},
    {"max-fakes", MAX_FAKES, "SHARE", 0, "of the tracks (default: 0.01; 0.015 for all_tracks)"},
    {0},
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    static const char *const options[] = {"--min-pt", "--max-d0", "--efficiency", "--max-fakes"};
    static const char *const keys[] = {"min_pt", "max_d0", "efficiency", "max_fakes"};
    if (key < MIN_PT || key > MAX_FAKES)
        return ARGP_ERR_UNKNOWN;
    float value = 0;
    td_option_floats(state, options[key - MIN_PT], text, &value, 1);
    td_goal goal;
    td_error error;
    if (json_object_set_new(state->input, keys[key - MIN_PT], json_real(td_significant(value, FLT_DIG))) != 0)
        return ENOMEM;
    if (td_goal_read(state->input, TD_PLANNED_TRACKS, &(td_detector){0}, &goal, &error) != TD_OK)
        td_usage_error(state, "%s: %s", options[key - MIN_PT], error.message);
    return 0;
}

const struct argp goal_options = {option_table, parse_option};

void show_steps(int done, int total)
{
    show_progress(done, total);
}

td_code plan_with_progress(td_plan_request request, td_plan *plan, td_error *error)
{
    request.progress = show_steps;
    return td_make_plan(&request, plan, error) == TD_OK ? TD_OK : td_error_context(error, "planning");
}

td_code write_plan(const char *folder, const char *kind, json_t *goal, const td_plan *plan, td_error *error)
{
    json_t *settings =
        strcmp(kind, "seeds") == 0 ? json_object_get(plan->settings, "seeding") : plan->settings;
    return write_json(folder, TD_PLAN_FILE,
                      json_pack("{si ss sO sO}", "format", TD_PLAN_FORMAT, "description",
                                "Written by 'trackctl plan'. To change a setting, give it in model.json.",
                                "goal", goal, "settings", settings),
                      error);
}

void print_plan(const td_goal *goal, const td_plan *plan)
{
    static const char *const sorts[TD_TARGET_TYPES] = {
        [TD_GIVEN_TARGETS] = "of the given events",
        [TD_PROMPT_TARGETS] = "simulated",
        [TD_DAMAGED_TARGETS] = "with 3% of modules dead",
        [TD_JET_TARGETS] = "in jets",
        [TD_DISPLACED_TARGETS] = "displaced",
    };
    const td_plan_score *score = &plan->score;
    const size_t passes = json_array_size(json_object_get(plan->settings, "passes"));
    const bool follows = json_object_get(plan->settings, "following"), gives_tracks = follows || passes > 0;
    printf("planned for pT > %g GeV, |d0| < %g mm, |z0| < %g mm, |eta| < %g", goal->min_pt, goal->max_d0,
           goal->max_z0, goal->max_eta);
    if (goal->max_radius > 0)
        printf(", stiff tracks made up to %g mm away", goal->max_radius);
    printf(" and an efficiency of %g: %.0f %s an event", goal->efficiency,
           gives_tracks ? score->tracks : score->seeds, gives_tracks ? "tracks" : "seeds");
    if (passes > 0)
        printf(" in %zu passes", passes);
    printf(", with %.3f fakes\n", score->fakes);
    for (int sort = 0; sort < TD_TARGET_TYPES; sort++) {
        const int64_t targets = score->targets[sort];
        if (targets == 0)
            continue;
        printf("  %.4f of %" PRId64 " targets %s", td_share(score->found[sort], targets), targets,
               sorts[sort]);
        if (follows)
            printf("; %.4f have a seed", td_share(score->seeded[sort], targets));
        putchar('\n');
    }
    if (plan->truth_has_no_target)
        fputs("trackctl: warning: no particle of the given events is within the goal; check the detector's "
              "beam_spot\n",
              stderr);
}
