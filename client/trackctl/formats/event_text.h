/* A simulated event's files, in TrackML's columns. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_EVENT_TEXT_H
#define TD_CLIENT_TRACKCTL_FORMATS_EVENT_TEXT_H

#include "client/trackctl/formats/text.h"
#include "src/datasets/cells.h"
#include "src/datasets/labelled.h"
#include "src/detector/modules.h"

void write_hits(text_buffer *text, const td_labelled_event *event);
void write_truth(text_buffer *text, const td_labelled_event *event);
void write_particles(text_buffer *text, const td_labelled_event *event);
void write_cells(text_buffer *text, const td_cells *cells);
void write_modules(text_buffer *text, const td_detector *detector, const td_module_table *table);

#endif
