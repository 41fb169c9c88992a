#include "src/analysis/planning/trial.h"

#include <math.h>

#include "common/array.h"
#include "src/analysis/planning/cover.h"
#include "src/analysis/scoring/score.h"

/* Tracks are counted in steps of weight, from TD_LEAST_TRIAL_WEIGHT up. The last step has all heavier ones.
 */
enum { STEPS_PER_WEIGHT = 4, WEIGHT_STEPS = 18 * STEPS_PER_WEIGHT + 1 };

typedef struct {
    const td_sample *sample;
    td_plan_score *score;
    bool *has_seed;
    int8_t *best_steps; /* by target: the step of its heaviest track plus 1, or 0 */
    double tracks[WEIGHT_STEPS];
    /* Of the original tracks and seeds, in the events that show fakes. */
    double judged[WEIGHT_STEPS], fakes[WEIGHT_STEPS], judged_seeds, fake_seeds;
} tally;

int32_t td_find_majority(const td_trial_event *event, const int32_t *rows, int count)
{
    for (int i = 0; 2 * i < count; i++) {
        const uint64_t id = event->particle_id[rows[i]];
        int votes = 0;
        for (int j = i; j < count; j++)
            votes += event->particle_id[rows[j]] == id &&
                     (rows[j] < event->own_count) == (rows[i] < event->own_count);
        if (id != 0 && 2 * votes > count)
            return rows[i];
    }
    return -1;
}

static void count_seeds(tally *sum, const td_trial_event *event, const td_findings *found)
{
    const uint64_t *ids = event->particle_id;
    for (const int32_t *rows = found->seeds; rows < found->seeds + 3 * found->seed_count; rows += 3) {
        const int32_t owner = event->owners[rows[0]];
        if (owner >= 0 && event->owners[rows[1]] == owner && event->owners[rows[2]] == owner)
            sum->has_seed[owner] = true;
        if (rows[1] >= event->own_count)
            continue;
        sum->score->seeds++;
        sum->judged_seeds += event->shows_fakes;
        sum->fake_seeds += event->shows_fakes && (ids[rows[1]] == 0 || ids[rows[0]] != ids[rows[1]] ||
                                                  ids[rows[2]] != ids[rows[1]]);
    }
}

/* The number of layers on which a track has hits of one target. */
static int count_layers(const td_trial_event *event, const int32_t *rows, int count, int32_t target)
{
    int layers = 0;
    for (int32_t i = 0, last = -1; i < count; i++)
        if (event->owners[rows[i]] == target) {
            layers += last < 0 || event->volume_id[last] != event->volume_id[rows[i]] ||
                      event->layer_id[last] != event->layer_id[rows[i]];
            last = rows[i];
        }
    return layers;
}

static void count_tracks(tally *sum, const td_trial_event *event, const td_tensor *outputs)
{
    const int32_t *offsets = outputs[TD_TRACK_OFFSETS].data, *all_rows = outputs[TD_TRACK_HITS].data;
    const td_tensor *weights = &outputs[TD_TRACK_OUTPUTS + TD_TRACK_WEIGHT];
    for (int64_t i = 0; i < weights->shape[0]; i++) {
        const double above = ((const float *)weights->data)[i] - TD_LEAST_TRIAL_WEIGHT;
        const int step = (int)fmin(fmax(above * STEPS_PER_WEIGHT, 0), WEIGHT_STEPS - 1);
        const int32_t *rows = all_rows + offsets[i], count = offsets[i + 1] - offsets[i];
        const int32_t row = td_find_majority(event, rows, count), target = row < 0 ? -1 : event->owners[row];
        if (target >= 0 && count_layers(event, rows, count, target) >= TD_TARGET_LAYERS)
            sum->best_steps[target] = (int8_t)TD_MAX(sum->best_steps[target], step + 1);
        if ((row < 0 ? rows[count / 2] : row) >= event->own_count)
            continue;
        sum->tracks[step]++;
        sum->judged[step] += event->shows_fakes;
        sum->fakes[step] += event->shows_fakes && row < 0;
    }
}

static td_code try_event(tally *sum, const td_finder *finder, const td_trial_event *event, td_error *error)
{
    const td_hit_columns hits = td_trial_hits(event);
    td_findings found;
    const td_code code = td_finder_run(finder, &hits, event->beam_spot, &found, error);
    sum->score->cost += TD_WORK_COST * found.work;
    if (found.event.error.code)
        sum->score->refusal = found.event.error;
    else if (code == TD_OK) {
        count_seeds(sum, event, &found);
        if (finder->placed_fitter)
            count_tracks(sum, event, found.event.outputs);
    }
    td_event_release(&found.event);
    return code;
}

/* Real particles, if there are enough of them to judge by; or else simulated ones. */
static td_target_type judging_type(const td_sample *sample)
{
    enum { ENOUGH = 500 };
    int given = 0;
    for (int32_t i = 0; i < sample->target_count; i++)
        given += sample->types[i] == TD_GIVEN_TARGETS;
    return given >= ENOUGH && sample->events[0].shows_fakes ? TD_GIVEN_TARGETS : TD_PROMPT_TARGETS;
}

/* The heaviest step from which all but `share` of the targets have a track; or else 0. */
static int step_that_loses(const tally *sum, double share)
{
    double counts[WEIGHT_STEPS + 1] = {0}, targets = 0;
    const td_target_type type = judging_type(sum->sample);
    for (int32_t i = 0; i < sum->sample->target_count; i++)
        if (sum->sample->types[i] == type) {
            counts[sum->best_steps[i]]++;
            targets++;
        }
    int step = 0;
    for (double lost = counts[0]; step < WEIGHT_STEPS - 1 && (lost += counts[step + 1]) <= share * targets;)
        step++;
    return step;
}

/* The lightest step to keep. The fakes are then surely within the limit, unless that would lose far more than
 * the goal's efficiency allows: in a coarse detector, three hits are often a fake however well they fit.
 * Steps that are nearly all fakes are never kept. */
static int choose_step(const tally *sum, const td_goal *goal)
{
    const double sigmas = 1.5, least_purity = 0.15;
    const double affordable =
        1.5 * fmax(1 - goal->efficiency, 0.01); /* the share of targets that may be lost */
    double judged = 0, fakes = 0, best_worth = -INFINITY;
    int within = WEIGHT_STEPS - 1, loosest = within;
    for (int step = WEIGHT_STEPS - 1; step >= 0; step--) {
        judged += sum->judged[step];
        fakes += sum->fakes[step];
        if (fakes + sigmas * sqrt(fakes) <= goal->max_fakes * judged)
            within = step;
        const double worth = (1 - least_purity) * judged - fakes;
        if (worth >= best_worth) {
            best_worth = worth;
            loosest = step;
        }
    }
    return TD_MAX(TD_MIN(within, step_that_loses(sum, affordable)), loosest);
}

static void finish(const tally *sum, bool has_tracks, int least_step)
{
    const td_sample *sample = sum->sample;
    td_plan_score *score = sum->score;
    double judged = 0, fakes = 0;
    for (int step = least_step; step < WEIGHT_STEPS; step++) {
        score->tracks += sum->tracks[step] / sample->event_count;
        judged += sum->judged[step];
        fakes += sum->fakes[step];
    }
    for (int32_t i = 0; i < sample->target_count; i++) {
        score->targets[sample->types[i]]++;
        score->seeded[sample->types[i]] += sum->has_seed[i];
        score->found[sample->types[i]] += has_tracks ? sum->best_steps[i] > least_step : sum->has_seed[i];
    }
    score->fakes = has_tracks ? fakes / fmax(judged, 1) : sum->fake_seeds / fmax(sum->judged_seeds, 1);
    score->min_weight = TD_LEAST_TRIAL_WEIGHT + (double)least_step / STEPS_PER_WEIGHT;
    score->seeds /= sample->event_count;
    score->cost /= sample->event_count;
}

td_code td_try_finder(const td_finder *finder, const td_sample *sample, const td_goal *goal,
                      td_plan_score *score, td_error *error)
{
    *score = (td_plan_score){0};
    tally sum = {sample, score, td_new_array(sample->target_count, sizeof *sum.has_seed),
                 td_new_array(sample->target_count, sizeof *sum.best_steps)};
    td_code code = sum.has_seed && sum.best_steps ? TD_OK : td_fail_memory(error);
    for (int i = 0; code == TD_OK && i < sample->event_count; i++)
        code = try_event(&sum, finder, &sample->events[i], error);
    const bool is_overridden = finder->follower.cuts.contest.min_weight != TD_LEAST_TRIAL_WEIGHT;
    if (code == TD_OK)
        finish(&sum, finder->placed_fitter, is_overridden ? 0 : choose_step(&sum, goal));
    free(sum.has_seed);
    free(sum.best_steps);
    return code;
}
