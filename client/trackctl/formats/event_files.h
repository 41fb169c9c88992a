/* Tells an event's files from results, so that no result takes the place of one. */
#ifndef TD_CLIENT_TRACKCTL_FORMATS_EVENT_FILES_H
#define TD_CLIENT_TRACKCTL_FORMATS_EVENT_FILES_H

#include <stddef.h>

#include "common/error.h"

/* The length of EVENT in a name such as EVENT-truth.csv.gz, or 0 if no event's file is named so. */
size_t event_prefix_length(const char *name);

/* Fails if `path`, what it links to, or its twin with or without .gz, holds a part of an event, even a
 * damaged one; or if a new file there would be taken for a part of the event beside it. */
td_code refuse_to_replace_event(const char *path, td_error *error);
/* Fails if `path`, which may be NULL, is one of the inputs. */
td_code refuse_to_replace_input(const char *path, char *const *inputs, int input_count, td_error *error);

#endif
