#include "src/hits/notice.h"

#include <stdio.h>

#include "src/detector/detector.h"
#include "src/hits/beam.h"

bool td_is_passed_over(const td_model *model, const td_event *event)
{
    if (!model->layer_index)
        return false;
    const td_tensor *volumes = td_model_input(model, event, "volume_id"),
                    *layers = td_model_input(model, event, "layer_id");
    const td_detector *detector = model->detector;
    enum { TRACK_HITS = 3 };
    int64_t used = 0;
    for (int64_t row = 0; row < volumes->shape[0] && used < TRACK_HITS; row++) {
        const int32_t volume = ((const int32_t *)volumes->data)[row],
                      layer = ((const int32_t *)layers->data)[row];
        used += td_detector_find_layer(detector, volume, layer) >= 0 &&
                model->layer_index[volume * detector->layer_limit + layer] >= 0;
    }
    return used < TRACK_HITS && used < volumes->shape[0];
}

td_notice td_hits_notice(const td_model *model, const td_event *event)
{
    td_notice notice = {""};
    if (event->is_passed_over)
        return (td_notice){"nothing was found, since all or nearly all hits are in layers that the model "
                           "does not use for seeding"};
    if (!model->is_finder || td_model_input(model, event, "beam_spot"))
        return notice;
    const float *used = td_tensor_find(event->outputs, event->output_count, td_beam_output.name)->data,
                *usual = model->detector->beam_spot;
    if (used[0] != usual[0] || used[1] != usual[1])
        snprintf(notice.text, sizeof notice.text,
                 "the tracks show the beam at x = %g, y = %g mm, not at the detector's %g, %g; they were "
                 "found about "
                 "that line",
                 used[0], used[1], usual[0], usual[1]);
    return notice;
}
