#include "src/hits/notice.h"

#include <stdio.h>

#include "src/detector/detector.h"
#include "src/hits/beam.h"
#include "src/hits/columns.h"

/* Counts an event's hits or cells in the layers where the model starts tracks, up to `enough`. */
static int64_t count_used(const td_model *model, const td_event *event, int64_t enough)
{
    const td_tensor *volumes = td_model_input(model, event, "volume_id"),
                    *layers = td_model_input(model, event, "layer_id");
    const td_detector *detector = model->detector;
    if (!model->layer_index)
        return TD_MIN(volumes->shape[0], enough);
    int64_t used = 0;
    for (int64_t row = 0; row < volumes->shape[0] && used < enough; row++) {
        const int32_t volume = ((const int32_t *)volumes->data)[row],
                      layer = ((const int32_t *)layers->data)[row];
        used += td_detector_find_layer(detector, volume, layer) >= 0 &&
                model->layer_index[volume * detector->layer_limit + layer] >= 0;
    }
    return used;
}

bool td_is_passed_over(const td_model *model, const td_event *event)
{
    enum { TRACK_HITS = 3 };
    return model->layer_index && count_used(model, event, TRACK_HITS) <
                                     TD_MIN(TRACK_HITS, td_model_input(model, event, "volume_id")->shape[0]);
}

bool td_is_crowded(const td_model *model, const td_event *event)
{
    const int64_t most = model->crowded_hits;
    return model->crowded && !model->cells && td_hit_count(event) > most &&
           count_used(model, event, most + 1) > most;
}

td_notice td_hits_notice(const td_model *model, const td_event *event)
{
    td_notice notice = {""};
    if (event->is_passed_over)
        return (td_notice){"nothing was found, since all or nearly all hits are in layers that the model "
                           "does not use for seeding"};
    if (event->is_crowded)
        snprintf(notice.text, sizeof notice.text,
                 "the event has over %d hits in the model's layers, so its 'crowded' settings were used",
                 model->crowded_hits);
    if (!model->is_finder || td_model_input(model, event, "beam_spot"))
        return notice;
    const float *used = td_tensor_find(event->outputs, event->output_count, td_beam_output.name)->data,
                *usual = model->detector->beam_spot;
    if (used[0] != usual[0] || used[1] != usual[1])
        snprintf(notice.text, sizeof notice.text,
                 "the tracks show the beam at x = %g, y = %g mm, not at the detector's %g, %g; they were "
                 "found about that line%s",
                 used[0], used[1], usual[0], usual[1],
                 event->is_crowded ? ", with the 'crowded' settings" : "");
    return notice;
}
