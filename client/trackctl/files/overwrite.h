/* Protects a user's events from being overwritten by a result, as a slip in the order of arguments would
 * do. */
#ifndef TD_CLIENT_TRACKCTL_FILES_OVERWRITE_H
#define TD_CLIENT_TRACKCTL_FILES_OVERWRITE_H

#include "common/error.h"

/* Fails if writing to `path` would harm an event. That is so if the file, the target of its link, or its twin
 * with or without .gz holds a part of an event, even a damaged one; or if a new file of that name would be
 * taken for a part of the event beside it. */
td_code refuse_to_replace_event(const char *path, td_error *error);
/* Fails if `path` is the same file as one of the inputs. A NULL path is standard output, and passes. */
td_code refuse_to_replace_input(const char *path, char *const *inputs, int input_count, td_error *error);

#endif
