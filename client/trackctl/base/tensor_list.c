#include "client/trackctl/base/tensor_list.h"

#include "common/public.h"

void tensor_list_to_public(const tensor_list *list, trackd_tensor tensors[TD_MAX_TENSORS])
{
    for (size_t i = 0; i < list->count; i++)
        tensors[i] = td_tensor_to_public(&list->items[i]);
}

td_code tensor_list_from_public(const trackd_tensor *tensors, size_t count, tensor_list *list,
                                td_error *error)
{
    if (count > TD_MAX_TENSORS)
        return td_fail(error, TD_RESOURCE_EXHAUSTED, "the server sent more than %d tensors", TD_MAX_TENSORS);
    list->count = count;
    for (size_t i = 0; i < count; i++)
        list->items[i] = td_tensor_from_public(&tensors[i]);
    return TD_OK;
}
