/* Formats a simulated event as TrackML's CSV files. Each function appends one whole file, with its header, to
 * `text`, and marks the buffer as failed if memory runs out. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_EVENT_TEXT_H
#define TD_CLIENT_TRACKCTL_FORMATS_EVENT_TEXT_H

#include "common/buffer.h"
#include "src/datasets/cells.h"
#include "src/datasets/labelled.h"
#include "src/detector/modules.h"

void write_hits(td_buffer *text, const td_labelled_event *event);
void write_truth(td_buffer *text, const td_labelled_event *event);
void write_particles(td_buffer *text, const td_labelled_event *event);
void write_cells(td_buffer *text, const td_cells *cells);
void write_modules(td_buffer *text, const td_detector *detector, const td_module_table *table);

#endif
