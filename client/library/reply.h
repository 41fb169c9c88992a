/* What the public handles to answers hold. */
#ifndef TD_CLIENT_LIBRARY_REPLY_H
#define TD_CLIENT_LIBRARY_REPLY_H

#include <limits.h>

#include "client/library/trackd.h"
#include "proto/codec.h"

#define TD_EMPTY_HEAP ((td_heap){.budget = INT_MAX}) /* as much as one message can hold */

typedef struct {
    trackd_tensor *items;
    size_t count;
} td_public_tensors;

struct trackd_reply {
    td_heap heap;
    const char *model, *model_hash; /* as asked for */
    int64_t hit_count;              /* the length of the input "x", or 0 */
    td_infer_reply decoded;
    td_public_tensors outputs;
    td_parameter own[3]; /* the library's parameters */
};

/* The result lives in `heap`, and borrows from `tensors`. */
td_code td_export_tensors(const td_tensor *tensors, size_t count, td_heap *heap, td_public_tensors *list,
                          td_error *error);
td_code td_check_model_name(const char *asked, const char *answered, td_error *error);

#endif
