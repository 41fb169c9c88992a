#include "common/public.h"

#include <stdio.h>
#include <string.h>

_Static_assert((int)TRACKD_FP64 == (int)TD_FP64 && (int)TRACKD_MAX_RANK == (int)TD_MAX_RANK,
               "the public types mirror common/tensor.h");

trackd_tensor td_tensor_to_public(const td_tensor *tensor)
{
    trackd_tensor converted = {tensor->name, (trackd_dtype)tensor->dtype, tensor->rank, .data = tensor->data};
    memcpy(converted.shape, tensor->shape, sizeof tensor->shape);
    return converted;
}

td_tensor td_tensor_from_public(const trackd_tensor *tensor)
{
    td_tensor converted = {tensor->name, (td_dtype)tensor->dtype, tensor->rank, .data = tensor->data};
    memcpy(converted.shape, tensor->shape, sizeof tensor->shape);
    return converted;
}

/* NULL if it has none. */
static const char *flaw_of(const trackd_tensor *given)
{
    if (given->dtype <= TRACKD_NO_TYPE || given->dtype > TRACKD_FP64)
        return "it has no known type";
    if (given->rank < 0 || given->rank > TRACKD_MAX_RANK)
        return "its rank is negative, or above 4";
    const td_tensor tensor = td_tensor_from_public(given);
    const int64_t elements = td_tensor_elements(&tensor);
    if (elements < 0)
        return "a size is negative, or they are too large together";
    if (elements > 0 && !tensor.data)
        return "its data is NULL";
    return elements > 0 && (uintptr_t)tensor.data % td_dtype_size(tensor.dtype)
               ? "its data is not aligned for its type"
               : NULL;
}

td_code td_check_public_tensor(const trackd_tensor *tensor, td_error *error)
{
    if (!tensor->name)
        return td_fail(error, TD_INVALID_ARGUMENT, "an input has no name");
    const char *flaw = flaw_of(tensor);
    return flaw ? td_fail_at(error, tensor->name, TD_NO_ROW, "input '%.100s': %s", tensor->name, flaw)
                : TD_OK;
}

trackd_status td_fault_to_public(td_code code, const td_error *error, trackd_fault *fault)
{
    if (!fault)
        return (trackd_status)code;
    *fault = (trackd_fault){{(trackd_status)code}, .row = TD_NO_ROW};
    if (code != TD_OK) {
        snprintf(fault->error.message, sizeof fault->error.message, "%s", error->message);
        snprintf(fault->tensor, sizeof fault->tensor, "%s", error->tensor);
        fault->row = error->tensor[0] ? error->row : TD_NO_ROW;
    }
    return (trackd_status)code;
}

td_code td_fault_from_public(trackd_status status, const trackd_fault *fault, td_error *error)
{
    if (status == TRACKD_OK)
        return TD_OK;
    td_error_set(error, (td_code)status, "%s", fault->error.message);
    td_error_place(error, fault->tensor, fault->row);
    return (td_code)status;
}
