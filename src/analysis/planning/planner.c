/* The planner starts from cuts that are loose enough. It then keeps turning the dial that saves the most time
 * for each target that it loses, for as long as the goal still holds. */
#include "src/analysis/planning/planner.h"

#include <string.h>

#include "src/analysis/planning/cover.h"
#include "src/analysis/planning/cuts.h"
#include "src/analysis/planning/occupancy.h"
#include "src/analysis/planning/trial.h"
#include "src/device/cpu.h"
#include "src/seeds/settings.h"

enum { MAX_PRICES = 10 }; /* the notches of the dial TD_ZONE_PRICE */

/* The search ends after this many trials, or when they have cost this many estimated ns: about a minute. */
enum { MAX_TRIALS = 100 };
#define MAX_COST 60e9

/* The estimated ns to follow one seed. Charging for it is what keeps a plan's fake seeds few. */
#define SEED_COST 6000.0

enum { PREPARATION = 10 }; /* the progress that comes before the first trial, counted in trials */

typedef struct {
    td_planning planning;
    td_seeder widest;
    td_sample sample;
    td_zones zones;
    td_cover covers[MAX_PRICES]; /* by notch of the price; each is made when it is first needed */
    td_device *device;
    td_lane *lane;
    double efficiency; /* what the trials must show, which may be above the goal's */
    int trials;
    double spent; /* the estimated ns of the trials so far */
    td_error *error;
} planner;

/* Loads a seeder from `planned` with the request's overrides. It releases `planned`, and takes NULL there to
 * mean that memory ran out. Call td_seeder_release afterwards. */
static td_code load_seeder(const planner *self, json_t *planned, td_seeder *seeder)
{
    const td_plan_request *request = self->planning.request;
    json_t *overrides = request->overrides;
    const td_code code = planned && (!overrides || json_object_update_recursive(planned, overrides) == 0)
                             ? td_seeder_load(seeder, request->detector, planned, self->error)
                             : td_fail_memory(self->error);
    json_decref(planned);
    return code;
}

/* A plan's settings at these dials, which take over the reference to `zones`. Returns NULL if memory runs
 * out. */
static json_t *settings_for(const planner *self, const td_dials *dials, json_t *zones)
{
    const td_plan_request *request = self->planning.request;
    json_t *settings = td_cuts_for(request->detector, &request->goal, self->zones.hits, dials);
    if (json_object_set_new(settings, "middle_zones", zones) == 0)
        return settings;
    json_decref(settings);
    return NULL;
}

static json_t *plan_for(const planner *self, const td_dials *dials)
{
    return settings_for(self, dials, json_incref(self->covers[dials->notches[TD_ZONE_PRICE]].middle_zones));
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
        TD_TRY(td_cover_targets(&self->widest, &self->zones, td_dial_value(dials, TD_ZONE_PRICE), cover,
                                self->error));
    td_seeder seeder = {0};
    td_code code = load_seeder(self, plan_for(self, dials), &seeder);
    if (code == TD_OK)
        code = td_try_seeder(&seeder, &self->sample, self->lane, score, self->error);
    td_seeder_release(&seeder);
    self->spent += (score->cost + cover->overhead) * self->sample.event_count;
    score->cost += cover->overhead + SEED_COST * score->seeds;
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
static double shortfall_of(const td_plan_score *score, double efficiency)
{
    double missing = 0;
    for (int type = 0; type <= TD_PROMPT_TARGETS; type++)
        missing += fmax(needed_of(score->targets[type], efficiency) - (double)score->found[type], 0);
    return missing;
}

static bool may_try(const planner *self)
{
    return self->trials < MAX_TRIALS && self->spent < MAX_COST;
}

/* While the goal is missed, opens each dial fully, and keeps that if it helps. It may not, since more fakes
 * push true seeds out. It goes from the last dial to the first, because the last cost least, and some of the
 * first help only once those are open. */
static td_code loosen(planner *self, td_dials *dials, td_plan_score *score)
{
    enum { SWEEPS = 2 };
    const double efficiency = self->efficiency;
    for (int turn = 0; turn < SWEEPS * TD_DIALS && shortfall_of(score, efficiency) > 0 && may_try(self);
         turn++) {
        const int dial = TD_DIALS - 1 - turn % TD_DIALS;
        td_dials opened = *dials;
        opened.notches[dial] = 0;
        td_plan_score tried = *score;
        if (dials->notches[dial] > 0)
            TD_TRY(try_dials(self, &opened, &tried));
        if (shortfall_of(&tried, efficiency) < shortfall_of(score, efficiency)) {
            *dials = opened;
            *score = tried;
        }
    }
    return TD_OK;
}

/* Sets the fewest targets of each type that a tighter plan must find. Where the starting cuts already miss
 * the goal, almost none more may be lost. */
static void set_floors(const td_plan_score *start, double efficiency, double floors[TD_TARGET_TYPES])
{
    const double negligible = 0.001, least_margin = 0.01; /* shares of the targets */
    for (int type = 0; type < TD_TARGET_TYPES; type++) {
        const double targets = (double)start->targets[type], found = (double)start->found[type];
        /* Harder targets may lose one point, and twice what the goal lets prompt ones lose. */
        floors[type] = type <= TD_PROMPT_TARGETS
                           ? fmin(needed_of(start->targets[type], efficiency), found - negligible * targets)
                           : found - (least_margin + 2 * (1 - efficiency)) * targets;
    }
}

/* The time saved for each target lost; or 0 if nothing is saved, or a floor is broken. */
static double merit_of(const td_plan_score *from, const td_plan_score *to,
                       const double floors[TD_TARGET_TYPES])
{
    const double hard_weight = 0.25; /* of a damaged, jet or displaced target, against a prompt one */
    const double doubt = 1; /* in targets: a step that lost none here may still lose some elsewhere */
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
    set_floors(score, self->efficiency, floors);
    for (int dial = 0; dial < TD_DIALS; dial++)
        merits[dial] = INFINITY;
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
            merits[leader] = merit_of(score, &tried[leader], floors);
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

static td_code make_plan(planner *self, td_plan *plan)
{
    const td_plan_request *request = self->planning.request;
    td_dials dials = td_usual_dials();
    show_progress(self, 0);
    TD_TRY(load_seeder(self, settings_for(self, &dials, json_array()), &self->widest));
    TD_TRY(td_sample_make(&self->planning, &self->sample, self->error));
    show_progress(self, PREPARATION / 2);
    TD_TRY(td_zones_make(&self->planning, &self->sample, &self->zones, self->error));
    TD_TRY(td_zones_count_hits(&self->widest, &self->sample, &self->zones, self->error));
    if (self->zones.target_count == 0)
        return td_fail(self->error, TD_INVALID_ARGUMENT,
                       "no track within the goal crosses three of the seeder's layers");
    TD_TRY(td_cpu_open(NULL, 0, &self->device, self->error));
    TD_TRY(td_lane_open(self->device, &self->lane, self->error));
    TD_TRY(try_dials(self, &dials, &plan->score));
    if (plan->score.refusal.code)
        return (*self->error = plan->score.refusal).code;
    /* Real events without truth cannot show what the simulation leaves out. So simulated targets may then
     * lose only this share of what the goal allows, and the rest is kept in reserve. */
    const double unchecked_share = 0.3;
    const bool is_unchecked = request->event_count > 0 && plan->score.targets[TD_GIVEN_TARGETS] == 0;
    self->efficiency =
        is_unchecked ? 1 - unchecked_share * (1 - request->goal.efficiency) : request->goal.efficiency;
    TD_TRY(loosen(self, &dials, &plan->score));
    TD_TRY(tighten(self, &dials, &plan->score));
    show_progress(self, PREPARATION + MAX_TRIALS);

    for (int i = 0; i < request->event_count; i++)
        plan->truth_has_no_target |=
            request->events[i].particle_id && plan->score.targets[TD_GIVEN_TARGETS] == 0;
    plan->is_reached = true;
    for (int type = 0; type <= TD_PROMPT_TARGETS; type++)
        plan->is_reached &=
            (double)plan->score.found[type] >= (double)plan->score.targets[type] * request->goal.efficiency;
    plan->seeding = plan_for(self, &dials);
    return plan->seeding ? TD_OK : td_fail_memory(self->error);
}

td_code td_plan_seeding(const td_plan_request *request, td_plan *plan, td_error *error)
{
    *plan = (td_plan){0};
    planner self = {{request, &self.widest}, .error = error};
    const td_code code = make_plan(&self, plan);
    td_lane_close(self.lane);
    if (self.device)
        self.device->ops->close(self.device);
    for (int i = 0; i < MAX_PRICES; i++)
        json_decref(self.covers[i].middle_zones);
    td_zones_release(&self.zones);
    td_sample_release(&self.sample);
    td_seeder_release(&self.widest);
    return code;
}
