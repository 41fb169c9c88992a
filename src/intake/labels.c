#include "src/intake/labels.h"

#include "src/fit/fitter.h"

enum { END_OF_TRACK = -1 };

const td_tensor_spec td_labels_output = {"LABELS", TD_INT64, 1, {TD_DIM('L')}};

td_code td_labels_add(td_event *event)
{
    const int64_t tracks = event->outputs[TD_TRACK_CHI2].shape[0],
                  size = event->outputs[TD_TRACK_HITS].shape[0] + tracks;
    if (!td_event_wants(event, &td_labels_output)) {
        td_event_skip_output(event, &td_labels_output, size);
        return TD_OK;
    }
    const int32_t *offsets = event->outputs[TD_TRACK_OFFSETS].data,
                  *hits = event->outputs[TD_TRACK_HITS].data;
    int64_t *label = td_event_add_output(event, &td_labels_output, size);
    for (int64_t track = 0; label && track < tracks; track++) {
        for (int32_t at = offsets[track]; at < offsets[track + 1]; at++)
            *label++ = hits[at];
        *label++ = END_OF_TRACK;
    }
    return event->error.code;
}
