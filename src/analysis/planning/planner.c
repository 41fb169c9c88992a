/* The planner starts from cuts that are loose enough. It then keeps turning the dial that saves the most time
 * for each target that it loses, for as long as the goal still holds. */
#include "src/analysis/planning/planner.h"

#include <string.h>

#include "src/analysis/planning/cover.h"
#include "src/analysis/planning/cuts.h"
#include "src/analysis/planning/occupancy.h"
#include "src/analysis/planning/pass_planner.h"
#include "src/analysis/planning/strips.h"
#include "src/analysis/planning/trial.h"

enum { TARGETS_FOR_A_ZONE = 150 }; /* simulated ones, which show the ways through it */
enum { MAX_PRICES = 10 };          /* the notches of the dial TD_ZONE_PRICE */

/* The search ends after this many trials, or when they have cost this many estimated ns. */
enum { MAX_TRIALS = 100 };
#define MAX_COST 30e9

/* The estimated ns to rank a seed for following, and to fit a track. */
#define SEED_COST 300.0
#define TRACK_COST 1500.0

/* The ns that a seed costs whoever follows it with another program. A fake costs more, since no track that
 * has been found lets it be skipped. */
#define GIVEN_SEED_COST 2000.0
#define GIVEN_FAKE_COST 12000.0

enum { PREPARATION = 10 }; /* the progress that comes before the first trial, counted in trials */

typedef struct {
    td_planning planning;
    bool follows; /* the seeds will be followed and fitted */
    td_workbench bench;
    td_finder widest;
    int dial_count; /* those that matter to this kind of model */
    td_sample sample;
    td_zones zones;
    td_cover covers[MAX_PRICES]; /* by notch of the price; each is made when it is first needed */
    /* What the trials must show for given and for prompt targets, which may be above the goal's. */
    double efficiencies[TD_PROMPT_TARGETS + 1];
    int trials;
    double spent; /* the estimated ns of the trials so far */
    td_error *error;
} planner;

/* Opens a finder from `planned` with the request's overrides. It releases `planned`, and takes NULL there to
 * mean that memory ran out. Call td_finder_close afterwards. */
static td_code open_finder(const planner *self, json_t *planned, td_finder *finder)
{
    const td_plan_request *request = self->planning.request;
    json_t *overrides = request->overrides;
    const td_code code = planned && (!overrides || json_object_update_recursive(planned, overrides) == 0)
                             ? td_finder_open(finder, &self->bench, request->detector, planned, self->error)
                             : td_fail_memory(self->error);
    json_decref(planned);
    return code;
}

/* A plan's settings at these dials, which take over the reference to `zones`. Returns NULL if memory runs
 * out. */
static json_t *settings_for(const planner *self, const td_dials *dials, json_t *zones, double min_weight)
{
    const td_plan_request *request = self->planning.request;
    json_t *seeding = td_cuts_for(request->detector, &request->goal, self->zones.hits, dials);
    if (json_object_update_new(seeding, json_pack("{so so}", "layers",
                                                  td_seeding_layers(request->detector, &request->goal),
                                                  "middle_zones", zones)) != 0) {
        json_decref(seeding);
        return NULL;
    }
    return self->follows ? json_pack("{so so}", "seeding", seeding, "following",
                                     td_following_for(request->detector, dials, min_weight))
                         : json_pack("{so}", "seeding", seeding);
}

static json_t *plan_for(const planner *self, const td_dials *dials, double min_weight)
{
    return settings_for(self, dials, json_incref(self->covers[dials->notches[TD_ZONE_PRICE]].middle_zones),
                        min_weight);
}

static void show_progress(const planner *self, int done)
{
    if (self->planning.request->progress)
        self->planning.request->progress(done, PREPARATION + MAX_TRIALS);
}

static td_code try_dials(planner *self, const td_dials *dials, td_plan_score *score)
{
    show_progress(self, PREPARATION + self->trials++);
    td_cover *cover = &self->covers[dials->notches[TD_ZONE_PRICE]];
    if (!cover->middle_zones)
        TD_TRY(td_cover_targets(&self->widest.seeder, &self->zones, td_dial_value(dials, TD_ZONE_PRICE),
                                INFINITY, cover, self->error));
    const td_plan_request *request = self->planning.request;
    td_finder finder = {0};
    td_code code = open_finder(self, plan_for(self, dials, TD_LEAST_TRIAL_WEIGHT), &finder);
    if (code == TD_OK)
        code = td_try_finder(&finder, &self->sample, &request->goal, score, self->error);
    score->cost += cover->overhead;
    if (self->follows)
        score->cost += SEED_COST * score->seeds + TRACK_COST * score->tracks;
    td_finder_close(&finder);
    self->spent += score->cost * self->sample.event_count;
    if (!self->follows)
        score->cost += (GIVEN_SEED_COST + GIVEN_FAKE_COST * score->fakes) * score->seeds;
    return code;
}

/* How many of `targets` must be found here, for the efficiency on other events to be `efficiency`. It adds
 * two standard deviations of a binomial count. */
static double needed_of(int64_t targets, double efficiency)
{
    const double count = (double)targets;
    return count * efficiency + 2 * sqrt(count * efficiency * (1 - efficiency));
}

/* How many more given and prompt targets a trial would have to find to show the efficiency. */
static double shortfall_of(const planner *self, const td_plan_score *score)
{
    double missing = 0;
    for (int type = 0; type <= TD_PROMPT_TARGETS; type++)
        missing +=
            fmax(needed_of(score->targets[type], self->efficiencies[type]) - (double)score->found[type], 0);
    return missing;
}

/* Some particles stop after a few hits, and no cuts tell all of their tracks from fakes. So tracks may never
 * reach the efficiency, and what they lack of it is weighed against time. This is the worth of a change of
 * cuts, as a share of the targets. */
static double worth_of(const planner *self, const td_plan_score *from, const td_plan_score *to)
{
    const double price = 0.55; /* the share of the goal's inefficiency that is worth a factor e in time */
    const double targets = (double)(from->targets[TD_GIVEN_TARGETS] + from->targets[TD_PROMPT_TARGETS]);
    return (shortfall_of(self, from) - shortfall_of(self, to)) / fmax(targets, 1) -
           price * (1 - self->planning.request->goal.efficiency) * log(to->cost / from->cost);
}

/* Whether the seeds of the given and prompt targets have the goal's efficiency. */
static bool is_reached(const planner *self, const td_plan_score *score)
{
    bool reaches = true;
    for (int type = 0; type <= TD_PROMPT_TARGETS; type++)
        reaches &= (double)score->seeded[type] >=
                   (double)score->targets[type] * self->planning.request->goal.efficiency;
    return reaches;
}

static bool may_try(const planner *self)
{
    return self->trials < MAX_TRIALS && self->spent < MAX_COST;
}

/* While the goal is missed, opens each dial, and keeps that if it helps. For seeds it opens fully. Following
 * makes that slow, so for tracks it opens by a notch. It may not, since more fakes push true seeds out. It
 * goes from the last dial to the first, because the last cost least, and some of the first help only once
 * those are open. */
static td_code loosen(planner *self, td_dials *dials, td_plan_score *score)
{
    const bool follows = self->follows;
    const int sweeps = follows ? 1 : 2;
    for (int turn = 0; turn < sweeps * self->dial_count && shortfall_of(self, score) > 0 && may_try(self);
         turn++) {
        const int dial = self->dial_count - 1 - turn % self->dial_count;
        td_dials opened = *dials;
        opened.notches[dial] = follows ? dials->notches[dial] - 1 : 0;
        td_plan_score tried = *score;
        if (dials->notches[dial] > 0)
            TD_TRY(try_dials(self, &opened, &tried));
        if (shortfall_of(self, &tried) < shortfall_of(self, score) &&
            (!follows || !is_reached(self, score) || worth_of(self, score, &tried) > 0)) {
            *dials = opened;
            *score = tried;
        }
    }
    return TD_OK;
}

/* Sets the fewest targets of each type that a tighter plan must find. Where the starting cuts already miss
 * the goal, almost none more may be lost. */
static void set_floors(const planner *self, const td_plan_score *start, double floors[TD_TARGET_TYPES])
{
    const double efficiency = self->planning.request->goal.efficiency,
                 least_margin = 0.01; /* shares of the targets */
    const double negligible = self->follows ? 0.003 : 0.001;
    for (int type = 0; type < TD_TARGET_TYPES; type++) {
        const double targets = (double)start->targets[type], found = (double)start->found[type];
        /* Harder targets may lose one point, and twice what the goal lets prompt ones lose. */
        floors[type] = type <= TD_PROMPT_TARGETS
                           ? fmin(needed_of(start->targets[type], self->efficiencies[type]),
                                  found - negligible * targets)
                           : found - (least_margin + 2 * (1 - efficiency)) * targets;
    }
}

/* The time saved for each target lost; or 0 if nothing is saved, or a floor is broken. */
static double merit_of(const planner *self, const td_plan_score *from, const td_plan_score *to,
                       const double floors[TD_TARGET_TYPES])
{
    const double hard_weight = 0.25; /* of a damaged, jet or displaced target, against a prompt one */
    const double doubt = 1; /* in targets: a step that lost none here may still lose some elsewhere */
    if (self->follows && (worth_of(self, from, to) < 0 || is_reached(self, from) > is_reached(self, to)))
        return 0;
    const double most_fake_seeds = 0.3; /* a saving in time does not make up for more */
    if (!self->follows && to->fakes > fmax(from->fakes, most_fake_seeds))
        return 0;
    double lost = 0;
    for (int type = 0; type < TD_TARGET_TYPES; type++) {
        if ((double)to->found[type] < floors[type])
            return 0;
        lost += (double)(from->found[type] - to->found[type]) * (type <= TD_PROMPT_TARGETS ? 1 : hard_weight);
    }
    return fmax(from->cost - to->cost, 0) / (fmax(lost, 0) + doubt);
}

/* Keeps turning the dial of greatest merit by one notch. A dial's merit seldom rises when another is turned,
 * so old merits serve as bounds, and only the leader is tried again. */
static td_code tighten(planner *self, td_dials *dials, td_plan_score *score)
{
    double floors[TD_TARGET_TYPES], merits[TD_DIALS];
    set_floors(self, score, floors);
    for (int dial = 0; dial < TD_DIALS; dial++)
        merits[dial] =
            dial < self->dial_count && dials->notches[dial] + 1 < td_dial_notches(dial) ? INFINITY : 0;
    td_plan_score tried[TD_DIALS];
    bool is_fresh[TD_DIALS] = {0};
    for (;;) {
        int leader = 0;
        for (int dial = 1; dial < TD_DIALS; dial++)
            leader = merits[dial] > merits[leader] ? dial : leader;
        if (merits[leader] == 0 || (!is_fresh[leader] && !may_try(self)))
            return TD_OK;
        td_dials turned = *dials;
        turned.notches[leader]++;
        if (!is_fresh[leader]) {
            TD_TRY(try_dials(self, &turned, &tried[leader]));
            merits[leader] = merit_of(self, score, &tried[leader], floors);
            is_fresh[leader] = true;
            continue;
        }
        *dials = turned;
        *score = tried[leader];
        memset(is_fresh, 0, sizeof is_fresh);
        if (turned.notches[leader] + 1 == td_dial_notches(leader))
            merits[leader] = 0;
    }
}

/* Real particles are harder to find than simulated ones, and than the tracks that label an event with no
 * truth. So a plan for real events lets those lose only a part of what the goal allows. */
static void set_efficiencies(planner *self)
{
    const td_plan_request *request = self->planning.request;
    const double easy_share = 0.3, wanted = request->goal.efficiency, strict = 1 - easy_share * (1 - wanted);
    self->efficiencies[TD_PROMPT_TARGETS] = request->event_count > 0 ? strict : wanted;
    self->efficiencies[TD_GIVEN_TARGETS] = request->has_found_labels ? strict : wanted;
}

static td_code make_plan(planner *self, td_plan *plan)
{
    const td_plan_request *request = self->planning.request;
    td_dials dials = td_usual_dials(self->follows);
    show_progress(self, 0);
    TD_TRY(td_workbench_open(&self->bench, self->error));
    TD_TRY(open_finder(self, settings_for(self, &dials, json_array(), 0), &self->widest));
    self->dial_count = self->follows ? TD_DIALS : TD_SEEDING_DIALS;
    self->planning.selection = self->follows ? &self->widest.fitter.cuts : NULL;
    self->planning.seeds_in_strips =
        self->follows || json_object_get(json_object_get(request->overrides, "seeding"), "layers");
    TD_TRY(td_sample_make(&self->planning, &self->sample, self->error));
    show_progress(self, PREPARATION / 2);
    TD_TRY(td_zones_make(&self->planning, &self->sample, TARGETS_FOR_A_ZONE, &self->zones, self->error));
    TD_TRY(td_zones_count_hits(&self->widest.seeder, &self->sample, &self->zones, self->error));
    if (self->zones.target_count == 0)
        return td_fail(self->error, TD_INVALID_ARGUMENT,
                       "no track within the goal crosses three of the seeder's layers");
    TD_TRY(try_dials(self, &dials, &plan->score));
    if (plan->score.refusal.code)
        return (*self->error = plan->score.refusal).code;
    set_efficiencies(self);
    TD_TRY(loosen(self, &dials, &plan->score));
    TD_TRY(tighten(self, &dials, &plan->score));
    show_progress(self, PREPARATION + MAX_TRIALS);

    for (int i = 0; i < request->event_count; i++)
        plan->truth_has_no_target |= request->events[i].particle_id && !request->has_found_labels &&
                                     plan->score.targets[TD_GIVEN_TARGETS] == 0;
    plan->is_reached = is_reached(self, &plan->score);
    plan->settings = plan_for(self, &dials, plan->score.min_weight);
    return plan->settings ? TD_OK : td_fail_memory(self->error);
}

td_code td_make_plan(const td_plan_request *request, td_plan *plan, td_error *error)
{
    *plan = (td_plan){0};
    if (request->kind == TD_PLANNED_PASSES)
        return td_plan_passes(request, plan, NULL, error);
    planner self = {{request, &self.widest.seeder}, request->kind == TD_PLANNED_TRACKS, .error = error};
    const td_code code = make_plan(&self, plan);
    for (int i = 0; i < MAX_PRICES; i++)
        json_decref(self.covers[i].middle_zones);
    td_zones_release(&self.zones);
    td_sample_release(&self.sample);
    td_finder_close(&self.widest);
    td_workbench_close(&self.bench);
    return code;
}
