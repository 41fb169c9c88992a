/* What a model says that it takes. trackctl goes by this alone, and never by a model's or a tensor's name. */
#ifndef TD_CLIENT_TRACKCTL_BASE_MODEL_NEEDS_H
#define TD_CLIENT_TRACKCTL_BASE_MODEL_NEEDS_H

#include "client/trackctl/base/tensor_list.h"
#include "src/core/model.h"

/* Stands for a sort of event that a server did not give, or that this trackctl has not heard of. */
#define UNKNOWN_EVENT_SORT TD_EVENT_SORTS

/* The strings and tensors are borrowed from the model or its metadata. */
typedef struct {
    td_event_sort takes;  /* hits, cells, tracks and so on; or UNKNOWN_EVENT_SORT */
    const char *detector; /* the name of the model's detector file, without folder or suffix; or NULL */
    tensor_list inputs;   /* names, types and shapes, with no data; a size that varies by event is negative */
} model_needs;

/* The needs of a model that is loaded in this process. */
model_needs needs_of_model(const td_model *model);
/* Converts a model's property "takes", which may be NULL. */
td_event_sort event_sort_named(const char *name);
/* Fails, and says what the user can do, if the model takes UNKNOWN_EVENT_SORT. */
td_code check_sort_is_known(const model_needs *needs, td_error *error);

#endif
