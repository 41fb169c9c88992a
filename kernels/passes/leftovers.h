/* Copies the hits that no track has into a batch of their own, in the order of their rows. */
#ifndef TD_KERNELS_PASSES_LEFTOVERS_H
#define TD_KERNELS_PASSES_LEFTOVERS_H

#include "kernels/hit_lookup.h"
#include "kernels/passes/args.h"

TD_INLINE void td_flag_leftover(const td_pass_args *args, int64_t row)
{
    args->places[row] = row < args->batch.hit_count && !args->is_taken[row];
}

/* Among the leftovers, an optional column has a value for every hit, so it starts where the event does. */
TD_INLINE void td_describe_leftovers(const td_pass_args *args, int64_t number)
{
    td_hit_event event = args->batch.events[number];
    event.first_hit = args->places[event.first_hit];
    event.first_width = event.first_width == TD_NO_COLUMN ? TD_NO_COLUMN : event.first_hit;
    event.first_var_r = event.first_var_r == TD_NO_COLUMN ? TD_NO_COLUMN : event.first_hit;
    event.first_var_z = event.first_var_z == TD_NO_COLUMN ? TD_NO_COLUMN : event.first_hit;
    args->left.events[number] = event;
}

TD_INLINE void td_list_leftover(const td_pass_args *args, int64_t row)
{
    /* The taken rows are listed too, after the rest, since a CPU could not predict a branch here. */
    const int32_t place = args->places[row],
                  taken_place = args->places[args->batch.hit_count] + (int32_t)row - place;
    args->left.rows[place + args->is_taken[row] * (taken_place - place)] = (int32_t)row;
}

/* An item is a leftover. The first event_count + 1 items also describe an event each, which saves a launch.
 */
TD_INLINE void td_copy_leftover(const td_pass_args *args, int64_t place)
{
    const td_hit_batch *batch = &args->batch;
    const td_leftovers *left = &args->left;
    if (place <= batch->event_count)
        td_describe_leftovers(args, place);
    if (place >= args->places[batch->hit_count])
        return;
    const int32_t row = left->rows[place];
    left->x[place] = batch->x[row];
    left->y[place] = batch->y[row];
    left->z[place] = batch->z[row];
    left->volume_id[place] = batch->volume_id[row];
    left->layer_id[place] = batch->layer_id[row];
    const td_hit_event *event = &batch->events[td_event_of_row(batch, row)];
    const int64_t own_row = row - event->first_hit;
    if (event->first_width != TD_NO_COLUMN)
        left->cluster_width[place] = batch->cluster_width[event->first_width + own_row];
    if (event->first_var_r != TD_NO_COLUMN)
        left->var_r[place] = batch->var_r[event->first_var_r + own_row];
    if (event->first_var_z != TD_NO_COLUMN)
        left->var_z[place] = batch->var_z[event->first_var_z + own_row];
}

#endif
