#include "client/library/handles.h"

#include <stdio.h>
#include <string.h>

#include "common/public.h"
#include "proto/text.h"

trackd_status td_report(td_code code, const td_error *failure, trackd_error *error)
{
    if (error) {
        error->status = (trackd_status)code;
        snprintf(error->message, sizeof error->message, "%s", code == TD_OK ? "" : failure->message);
        td_text_clean(error->message);
    }
    return (trackd_status)code;
}

td_code td_export_tensors(const td_tensor *tensors, size_t count, td_heap *heap, td_public_tensors *list,
                          td_error *error)
{
    TD_HEAP_TRY(heap, list->items, count, error);
    list->count = count;
    for (size_t i = 0; i < count; i++)
        list->items[i] = td_tensor_to_public(&tensors[i]);
    return TD_OK;
}

td_code td_check_model_name(const char *asked, const char *answered, td_error *error)
{
    if (strcmp(asked ? asked : "", answered) != 0)
        return td_fail(error, TD_INTERNAL, "the reply is for model '%.100s', which was not asked for",
                       answered);
    return TD_OK;
}
