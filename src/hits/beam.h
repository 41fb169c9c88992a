/* The beam line that an event is searched about. A request may give it. Otherwise it starts as the
 * detector's, and if the event's tracks show it elsewhere, the event is searched again about that line. */
#ifndef TD_SRC_HITS_BEAM_H
#define TD_SRC_HITS_BEAM_H

#include "kernels/sighting.h"
#include "src/core/model.h"

/* A finder's last output. */
extern const td_tensor_spec td_beam_output;

/* For finders, while loading: takes "find_beam" out of a model's settings. */
td_code td_beam_load(td_model *model, json_t *settings, bool finds_by_default, td_error *error);

/* Before the first search of a checked event. */
void td_beam_begin(const td_model *model, td_event *event);

/* For finders, at the end of a search, if the event's beam `is_sought`. */
void td_beam_measure(td_event *event, const td_sighting *tracks, int64_t count);

/* After a search that succeeded. Either moves the beam, drops the outputs and returns true, so that the
 * caller searches again; or completes the answer. */
bool td_beam_moves(const td_model *model, td_event *event);

#endif
