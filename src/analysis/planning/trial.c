#include "src/analysis/planning/trial.h"

#include <string.h>

#include "common/array.h"
#include "src/analysis/planning/cover.h"

/* Marks the targets that have a seed, and counts the seeds whose middle hit is the original event's. It reads
 * device memory, which only a CPU's lane allows. */
static void count_seeds(const td_trial_event *event, const td_found_seeds *seeds, bool *is_found,
                        td_plan_score *score)
{
    for (int64_t i = 0; i < seeds->tallies[1].first_seed; i++) {
        const int32_t *rows = seeds->hits + 3 * i, owner = event->owners[rows[0]];
        if (owner >= 0 && event->owners[rows[1]] == owner && event->owners[rows[2]] == owner)
            is_found[owner] = true;
        score->seeds += rows[1] < event->own_count;
    }
}

static td_code try_event(const td_seeder *seeder, const void *resident, const td_trial_event *trial,
                         td_lane *lane, bool *is_found, td_plan_score *score)
{
    const td_hit_columns columns = td_trial_hits(trial);
    td_tensor inputs[TD_HIT_TENSORS];
    td_hit_tensors(&columns, inputs);
    td_event event = {inputs, TD_COUNT(inputs)}, *batch[] = {&event};
    memcpy(event.beam.spot, trial->beam_spot, sizeof event.beam.spot);
    if (td_event_bind(&event, td_hit_inputs, TD_HIT_INPUTS) != TD_OK)
        return (lane->error = event.error).code;
    td_hit_batch hits;
    td_found_seeds seeds;
    TD_TRY(td_hits_send(lane, batch, 1, &hits));
    TD_TRY(td_seeder_run(seeder, resident, lane, batch, &hits, TD_NO_ROI, &seeds));
    const uint64_t limit = td_seeder_work_limit(seeder, &event);
    /* The event's tally of work started at max_work less its own limit. A refused event is charged that
     * limit. */
    score->cost +=
        TD_WORK_COST *
        (double)(event.error.code ? limit : seeds.tallies[0].work - (seeder->cuts.max_work - limit));
    if (event.error.code)
        score->refusal = event.error;
    else
        count_seeds(trial, &seeds, is_found, score);
    return TD_OK;
}

td_code td_try_seeder(const td_seeder *seeder, const td_sample *sample, td_lane *lane, td_plan_score *score,
                      td_error *error)
{
    *score = (td_plan_score){0};
    bool *is_found = td_new_array(sample->target_count, sizeof *is_found);
    if (!is_found)
        return td_fail_memory(error);
    void *resident = NULL;
    td_code code = td_seeder_place(seeder, lane->device, &resident, error);
    for (int i = 0; code == TD_OK && i < sample->event_count; i++) {
        code = try_event(seeder, resident, &sample->events[i], lane, is_found, score);
        if (code != TD_OK)
            *error = lane->error;
        lane->device->ops->reset(lane);
    }
    for (int32_t i = 0; i < sample->target_count; i++) {
        score->targets[sample->types[i]]++;
        score->found[sample->types[i]] += is_found[i];
    }
    score->seeds /= sample->event_count;
    score->cost = score->cost / sample->event_count;
    if (resident)
        td_seeder_evict(lane->device, resident);
    free(is_found);
    return code;
}
