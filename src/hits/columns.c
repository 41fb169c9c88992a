#include "src/hits/columns.h"

#include <inttypes.h>
#include <string.h>

#include "src/core/transfer.h"

const td_tensor_spec td_hit_inputs[TD_HIT_INPUTS] = {
    TD_HIT_COLUMN_SPECS(true, TD_INT64),
    [TD_HIT_BEAM_SPOT] = {"beam_spot", TD_FP32, 1, {3}, .optional = true},
};

static const void *column(const td_event *event, int slot)
{
    return event->bound[slot] ? event->bound[slot]->data : NULL;
}

enum { BLOCK = 64 }; /* a fixed length without early exits, so that the compiler vectorises it */

static bool has_negative(const float values[BLOCK])
{
    int found = 0;
    for (int i = 0; i < BLOCK; i++)
        found |= values[i] < 0;
    return found;
}

td_code td_check_not_negative(const td_tensor *input, td_error *error)
{
    const float *values = input ? input->data : NULL;
    int64_t row = 0;
    while (values && row + BLOCK <= input->shape[0] && !has_negative(values + row))
        row += BLOCK;
    for (; values && row < input->shape[0]; row++)
        if (values[row] < 0)
            return td_fail_at(error, input->name, row, "input '%s' is negative in row %" PRId64, input->name,
                              row);
    return TD_OK;
}

td_code td_hits_check(const td_detector *detector, int max_hits, td_event *event)
{
    const td_hit_columns hits = {column(event, TD_HIT_X),        column(event, TD_HIT_Y),
                                 column(event, TD_HIT_Z),        column(event, TD_HIT_VOLUME_ID),
                                 column(event, TD_HIT_LAYER_ID), td_hit_count(event)};
    if (hits.count > max_hits)
        return td_fail(&event->error, TD_RESOURCE_EXHAUSTED,
                       "the event has %" PRId64 " hits, but the model's max_hits is %d", hits.count,
                       max_hits);
    if (hits.x && hits.y && hits.z && hits.volume_id && hits.layer_id) /* or the clusterer vouches for them */
        TD_TRY(td_detector_check_hits(detector, &hits, &event->error));
    for (int slot = TD_HIT_CLUSTER_WIDTH; slot <= TD_HIT_VAR_Z; slot++)
        TD_TRY(td_check_not_negative(event->bound[slot], &event->error));
    const float *beam = event->beam.spot;
    if (!td_detector_surrounds(detector, beam))
        return td_fail(&event->error, TD_INVALID_ARGUMENT,
                       "%s 'beam_spot' (%g, %g) mm lies outside the innermost layer",
                       event->bound[TD_HIT_BEAM_SPOT] ? "input" : "the detector's", beam[0], beam[1]);
    return TD_OK;
}

/* Where the event's part of a joined column starts. */
static int32_t advance(int32_t *cursors, const td_event *event, int slot)
{
    if (!event->bound[slot])
        return TD_NO_COLUMN;
    cursors[slot] += (int32_t)td_hit_count(event);
    return cursors[slot] - (int32_t)td_hit_count(event);
}

td_code td_hits_send(td_lane *lane, td_event *const *events, size_t count, td_hit_batch *batch)
{
    const td_hit_batch *sent = count > 0 ? events[0]->sent_hits : NULL;
    if (sent && (size_t)sent->event_count == count) {
        *batch = *sent;
        return lane->error.code;
    }
    td_hit_event *described = NULL;
    if (!TD_HOST_SCRATCH(lane, described, count + 1))
        return lane->error.code;
    int32_t cursors[TD_HIT_INPUTS] = {0};
    for (size_t i = 0; i < count; i++) {
        described[i].first_hit = advance(cursors, events[i], TD_HIT_X);
        described[i].first_width = advance(cursors, events[i], TD_HIT_CLUSTER_WIDTH);
        described[i].first_var_r = advance(cursors, events[i], TD_HIT_VAR_R);
        described[i].first_var_z = advance(cursors, events[i], TD_HIT_VAR_Z);
        memcpy(described[i].beam, events[i]->beam.spot, sizeof described[i].beam);
    }
    described[count] = (td_hit_event){.first_hit = cursors[TD_HIT_X]};
    *batch = (td_hit_batch){TD_SEND(lane, described, count + 1), (int32_t)count, cursors[TD_HIT_X]};
    batch->x = td_send_column(lane, events, count, TD_HIT_X);
    batch->y = td_send_column(lane, events, count, TD_HIT_Y);
    batch->z = td_send_column(lane, events, count, TD_HIT_Z);
    batch->volume_id = td_send_column(lane, events, count, TD_HIT_VOLUME_ID);
    batch->layer_id = td_send_column(lane, events, count, TD_HIT_LAYER_ID);
    batch->cluster_width = td_send_column(lane, events, count, TD_HIT_CLUSTER_WIDTH);
    batch->var_r = td_send_column(lane, events, count, TD_HIT_VAR_R);
    batch->var_z = td_send_column(lane, events, count, TD_HIT_VAR_Z);
    return lane->error.code;
}
