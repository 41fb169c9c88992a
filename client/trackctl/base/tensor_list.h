/* An event's inputs or outputs, in the form in which trackctl passes them around. */
#ifndef TD_CLIENT_TRACKCTL_BASE_TENSOR_LIST_H
#define TD_CLIENT_TRACKCTL_BASE_TENSOR_LIST_H

#include "common/trackd-types.h"
#include "src/core/model.h"

/* The tensors are views: the list owns neither their names nor their data. */
typedef struct {
    td_tensor items[TD_MAX_TENSORS];
    size_t count;
} tensor_list;

/* Copies the views into the type that libtrackd and libtrackd-engine take. */
void tensor_list_to_public(const tensor_list *list, trackd_tensor tensors[TD_MAX_TENSORS]);
/* Copies views from either library. Fails if there are more than a list holds. */
td_code tensor_list_from_public(const trackd_tensor *tensors, size_t count, tensor_list *list,
                                td_error *error);

#endif
