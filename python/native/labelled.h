/* Passes an event's hits and truth between Python's columns and a td_labelled_event. */
#ifndef TD_PYTHON_NATIVE_LABELLED_H
#define TD_PYTHON_NATIVE_LABELLED_H

#include "python/native/call.h"
#include "src/datasets/labelled.h"

/* Sets "columns" in `object`, and "particles" if the event has its whole truth. Returns the former. */
json_t *td_python_give_event(td_python_call *call, json_t *object, const td_labelled_event *event);

/* Views the inputs as an event, with its truth if they have "particle_id", and settles its beam spot. The
 * `detector` may be NULL. The caller frees only `event->particles`, even on failure. */
td_code td_python_view_event(const td_python_call *call, const td_detector *detector,
                             td_labelled_event *event, td_error *error);

#endif
