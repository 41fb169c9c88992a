/* Converts between the types of the installed headers and those that are used inside. */
#ifndef TD_COMMON_PUBLIC_H
#define TD_COMMON_PUBLIC_H

#include "common/error.h"
#include "common/tensor.h"
#include "common/trackd-types.h"

/* These two copy a view field by field, and check nothing. */
trackd_tensor td_tensor_to_public(const td_tensor *tensor);
td_tensor td_tensor_from_public(const trackd_tensor *tensor);
/* Checks an input that a library's user gave. Fails unless it has a name, a type, a valid shape and aligned
 * data. */
td_code td_check_public_tensor(const trackd_tensor *tensor, td_error *error);

/* Fills in `fault`, unless it is NULL, and returns the code. `error` is read only after a failure. */
trackd_status td_fault_to_public(td_code code, const td_error *error, trackd_fault *fault);
/* Returns `status` as a td_code, and copies `fault` to `error` if it is a failure. */
td_code td_fault_from_public(trackd_status status, const trackd_fault *fault, td_error *error);

#endif
