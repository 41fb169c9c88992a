/* The beam line that an event is searched about. A request may give it. Otherwise it starts as the
 * detector's, and if the event's tracks show it elsewhere, the event is searched again about that line. */
#ifndef TD_SRC_HITS_BEAM_H
#define TD_SRC_HITS_BEAM_H

#include "kernels/sighting.h"
#include "src/core/model.h"

/* `beam_spot_used`, which is the last output of every finder of seeds or tracks. */
extern const td_tensor_spec td_beam_output;

/* Makes a model a finder, and takes "find_beam" out of its settings. Call it from the kind's `load`. */
td_code td_beam_load(td_model *model, json_t *settings, bool finds_by_default, td_error *error);

/* Sets an event's beam to the one that it gives, or else to the detector's, before its first search. */
void td_beam_begin(const td_model *model, td_event *event);

/* Fits the beam line to an event's tracks. A finder calls it at the end of a search, if the event's beam
 * `is_sought`. */
void td_beam_measure(td_event *event, const td_sighting *tracks, int64_t count);

/* Judges a search that succeeded. If the beam should be elsewhere, this moves it, drops the outputs and
 * returns true, and the caller searches again. Otherwise it adds `beam_spot_used` to the outputs. */
bool td_beam_moves(const td_model *model, td_event *event);

#endif
