#include "src/analysis/planning/pass_planner.h"

#include "common/array.h"
#include "src/analysis/planning/cover.h"
#include "src/analysis/planning/ladder.h"
#include "src/analysis/planning/occupancy.h"
#include "src/analysis/planning/pass_trial.h"
#include "src/analysis/statistics.h"

typedef struct {
    const td_plan_request *request;
    td_plan_request near; /* the same, without large radii. Its targets are those that are counted */
    td_workbench bench;
    td_sample sample;                 /* its events lose the hits of each pass's tracks */
    double layer_hits[TD_MAX_LAYERS]; /* the mean in a whole event, by the detector's layer */
    td_pass_totals totals;
    json_t *passes;
    td_error *error;
} pass_planner;

/* The fit keeps all that the passes find, with room for the errors of soft tracks. */
static json_t *fit_for(const td_goal *goal)
{
    const double d0 = 10 + 2 * fmax(goal->max_d0, goal->max_radius), steep_tau = 5;
    return json_pack("{sf sf sf}", "min_pt", goal->min_pt / 2, "max_d0", d0, "max_z0",
                     goal->max_z0 + steep_tau * d0);
}

/* Opens a finder from a rung's settings, with the request's overrides. Call td_finder_close afterwards. */
static td_code open_finder(const pass_planner *self, const td_rung *rung, json_t *zones, double usual_hits,
                           td_finder *finder)
{
    const td_plan_request *request = self->request;
    const td_goal *goal = rung->purpose == TD_LARGE_RADIUS_PASS ? &request->goal : &self->near.goal;
    json_t *settings = td_rung_settings(request->detector, rung, zones, usual_hits);
    const td_code code =
        json_object_set_new(settings, "fit", fit_for(goal)) == 0 &&
                (!request->overrides || json_object_update_recursive(settings, request->overrides) == 0)
            ? td_finder_open(finder, &self->bench, request->detector, settings, self->error)
            : td_fail_memory(self->error);
    json_decref(settings);
    return code;
}

static double usual_hits(const pass_planner *self, const td_seeder *seeder)
{
    double hits = 0;
    for (int i = 0; i < seeder->layer_count; i++)
        hits += self->layer_hits[seeder->detector_layers[i]];
    return hits;
}

/* Tries a pass with these zones, and adds it to the plan. It fails if seeding an event takes over
 * `most_work`. */
static td_code keep_pass(pass_planner *self, const td_rung *rung, json_t *zones, double hits,
                         double most_work)
{
    td_finder finder = {0};
    double min_weight = 0;
    td_code code = open_finder(self, rung, json_incref(zones), hits, &finder);
    finder.seeder.cuts.max_work = (uint64_t)fmin((double)finder.seeder.cuts.max_work, most_work);
    if (code == TD_OK)
        code = td_try_pass(&finder, rung->goal.max_fakes, &self->sample, &self->totals, &min_weight,
                           self->error);
    td_finder_close(&finder);
    TD_TRY(code);
    json_t *settings = td_rung_settings(self->request->detector, rung, json_incref(zones), hits);
    return json_array_append_new(self->passes, settings) == 0 &&
                   json_object_set_new(json_object_get(settings, "following"), "min_weight",
                                       json_real(min_weight)) == 0
               ? TD_OK
               : td_fail_memory(self->error);
}

/* Chooses fewer and fewer zones until the pass is within its work. It is left out if it has none. */
static td_code fit_pass(pass_planner *self, const td_rung *rung, const td_seeder *widest,
                        const td_zones *zones)
{
    const double least_work = 2e8; /* some tens of ms, so that a sparse detector is not stinted */
    const double most_work =
        rung->work_share * fmax(self->totals.work / self->sample.event_count, least_work);
    for (double most_cost = TD_WORK_COST * most_work;;) {
        td_cover cover = {0};
        td_code code = td_cover_targets(widest, zones, rung->zone_price, most_cost, &cover, self->error);
        if (code == TD_OK && json_array_size(cover.middle_zones) > 0)
            code = keep_pass(self, rung, cover.middle_zones, usual_hits(self, widest), 2 * most_work);
        json_decref(cover.middle_zones);
        if (code != TD_RESOURCE_EXHAUSTED || td_error_is_memory(self->error))
            return code;
        most_cost = fmin(most_cost, cover.cost) / 2;
        if (most_cost < TD_WORK_COST * least_work / 1000)
            return TD_OK;
    }
}

static td_code add_pass(pass_planner *self, const td_rung *rung)
{
    /* Only a sweeping pass needs to know the rare ways through the layers. */
    const int targets_for_a_zone =
        rung->purpose == TD_SWEEPING_PASS || rung->purpose == TD_GLEANING_PASS ? 80 : 20;
    td_plan_request request = *self->request;
    request.goal = rung->goal;
    td_finder widest = {0};
    td_zones zones = {0};
    td_code code = open_finder(self, rung, json_array(), 0, &widest);
    if (code == TD_OK)
        code = td_zones_make(&(td_planning){&request, &widest.seeder, .seeds_in_strips = true}, NULL,
                             targets_for_a_zone, &zones, self->error);
    if (code == TD_OK)
        code = td_zones_count_hits(&widest.seeder, &self->sample, &zones, self->error);
    if (code == TD_OK)
        code = fit_pass(self, rung, &widest.seeder, &zones);
    td_zones_release(&zones);
    td_finder_close(&widest);
    return code;
}

static td_code make_sample(pass_planner *self)
{
    const td_sample *sample = &self->sample;
    td_finder widest = {0};
    td_code code = open_finder(self, &(td_rung){.goal = self->near.goal}, json_array(), 0, &widest);
    if (code == TD_OK)
        code = td_sample_make_plain(&(td_planning){&self->near, &widest.seeder, .seeds_in_strips = true},
                                    &self->sample, self->error);
    td_finder_close(&widest);
    TD_TRY(code);
    for (const td_trial_event *event = sample->events; event < sample->events + sample->event_count; event++)
        for (int64_t row = 0; row < event->count; row++)
            self->layer_hits[td_detector_find_layer(self->request->detector, event->volume_id[row],
                                                    event->layer_id[row])] += 1.0 / sample->event_count;
    self->totals.is_found = td_new_array(sample->target_count, sizeof *self->totals.is_found);
    return self->totals.is_found ? TD_OK : td_fail_memory(self->error);
}

/* Makes a plan of the passes so far. */
static td_code describe(const pass_planner *self, const td_goal *goal, td_plan *plan)
{
    const double headroom = 4; /* on the work, for events that are more crowded than these */
    const td_sample *sample = &self->sample;
    const td_pass_totals *totals = &self->totals;
    if (json_array_size(self->passes) == 0)
        return td_fail(self->error, TD_INVALID_ARGUMENT, "no track within the goal crosses three layers");
    for (int32_t i = 0; i < sample->target_count; i++) {
        plan->score.targets[sample->types[i]]++;
        plan->score.found[sample->types[i]] += totals->is_found[i];
    }
    plan->score.tracks = totals->tracks / sample->event_count;
    plan->score.fakes = totals->fakes / fmax(totals->judged, 1);
    plan->is_reached = true;
    plan->settings =
        json_pack("{sf so so}", "max_work",
                  fmax(td_significant(headroom * totals->work / sample->event_count, 2), TD_USUAL_PASS_WORK),
                  "fit", fit_for(goal), "passes", json_copy(self->passes));
    return plan->settings ? TD_OK : td_fail_memory(self->error);
}

static double share_found(const pass_planner *self)
{
    double found = 0;
    for (int32_t i = 0; i < self->sample.target_count; i++)
        found += self->totals.is_found[i];
    return found / fmax(self->sample.target_count, 1);
}

static td_code make_plans(pass_planner *self, td_plan *plan, td_plan *near)
{
    const td_plan_request *request = self->request;
    td_rung rungs[TD_MAX_PASSES];
    const int count = td_lay_ladder(&request->goal, rungs);
    TD_TRY(td_workbench_open(&self->bench, self->error));
    TD_TRY(make_sample(self));
    /* Without truth, fakes are counted in simulated events. Real ones have more loose hits, and so more
     * fakes. */
    const double simulated_share = 0.4;
    for (int i = 0; i < count; i++) {
        rungs[i].goal.max_fakes *= self->sample.events[0].shows_fakes ? 1 : simulated_share;
        if (rungs[i].purpose != TD_GLEANING_PASS || share_found(self) < request->goal.efficiency)
            TD_TRY(add_pass(self, &rungs[i]));
        if (near && !near->settings && (i + 1 == count || rungs[i + 1].purpose == TD_LARGE_RADIUS_PASS))
            TD_TRY(describe(self, &self->near.goal, near));
        if (request->progress)
            request->progress(i + 1, count);
    }
    return describe(self, &request->goal, plan);
}

td_code td_plan_passes(const td_plan_request *request, td_plan *plan, td_plan *near, td_error *error)
{
    pass_planner self = {request, *request, .passes = json_array(), .error = error};
    self.near.goal.max_radius = 0;
    const td_code code = self.passes ? make_plans(&self, plan, near) : td_fail_memory(error);
    json_decref(self.passes);
    free(self.totals.is_found);
    td_sample_release(&self.sample);
    td_workbench_close(&self.bench);
    return code;
}
