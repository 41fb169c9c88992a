/* The output LABELS, which is how the GNN tool of ATLAS's Athena reads tracks: the rows of each track's hits
 * in turn, with -1 after each track. Despite its name, it is not a label for each hit. */
#ifndef TD_SRC_INTAKE_LABELS_H
#define TD_SRC_INTAKE_LABELS_H

#include "src/core/event.h"

extern const td_tensor_spec td_labels_output;

/* Appends LABELS to an event that has the track columns. A failure is left in the event. */
td_code td_labels_add(td_event *event);

#endif
